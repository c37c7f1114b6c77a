"""Reading a profile's directory. docs/profiles.md describes the format."""

import gzip
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from asradapt.errors import CORRUPT_FILE_ERRORS, AsradaptError
from asradapt.graph.language import DomainLanguage
from asradapt.ngram.arpa import read_arpa
from asradapt.ngram.model import SPECIAL_WORDS
from asradapt.ngram.morphology import MorphologicalModel
from asradapt.profile.manifest import MANIFEST, FileEntry, Manifest
from asradapt.system.atomic import recover_directory, write_file_atomically
from asradapt.system.paths import StrPath
from asradapt.text.documents import Document
from asradapt.text.forms import WrittenForms
from asradapt.text.word_list import Hotword
from asradapt.topics.model import TopicModel

GENERAL = "general.arpa"
VOCABULARY = "vocabulary.tsv"
FORMS = "forms.json"
CLASSIFIER = "classifier"
DOCUMENTS = "documents.jsonl.gz"
PASSAGES = "passages.npz"
MORPHOLOGY = "morphology.npz"
_FILENAMES = (MANIFEST, GENERAL, VOCABULARY, FORMS, DOCUMENTS, PASSAGES, MORPHOLOGY)
PROFILE_FILE_PATTERN = re.compile(  # includes what file managers and killed writers leave
    rf"{'|'.join(_FILENAMES)}|topics(/\d+\.arpa)?|{CLASSIFIER}(/\w+\.(json|np[yz]))?"
    r"|(.*/)?(\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|\..*\.partial)"
)


class StoredDocument(msgspec.Struct, frozen=True):
    """One line of documents.jsonl.gz."""

    id: str
    topic: str | None
    text: str
    path: str | None = None  # the source file's absolute path; None for a stream or release 0.3
    is_detached: bool = False  # `path` has since been reused for unrelated text


def get_topic_filename(index: int) -> str:
    """Files are numbered, so that a topic's name never has to be a valid path."""
    return f"topics/{index}.arpa"


@contextmanager
def report_corruption(path: Path) -> Iterator[Path]:
    """Report any error in parsing the profile's file `path` as corruption."""
    try:
        yield path
    except CORRUPT_FILE_ERRORS as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:120]
        raise AsradaptError(
            f"{path}: this part of the profile is corrupt ({cause}). "
            "Restore it from a copy, or train the profile again with --overwrite."
        ) from error


@dataclass(frozen=True, eq=False)
class Profile:
    """A trained profile. Its files are read lazily."""

    path: Path
    manifest: Manifest

    @classmethod
    def load(cls, path: StrPath) -> Profile:
        directory = Path(path)
        recover_directory(directory)
        if directory.is_file():
            raise AsradaptError(
                f"{directory}: is a file, not a profile. Name the profile's directory."
            )
        if not (directory / MANIFEST).is_file():
            cause = f"not a profile (it has no {MANIFEST})" if directory.exists() else "not found"
            raise AsradaptError(
                f"{directory}: {cause}. Make a profile with `asradapt train DOCUMENTS -o PROFILE`."
            )
        with report_corruption(directory / MANIFEST) as file:
            manifest = Manifest.read_json(file)
        root = directory.resolve()
        for name, entry in manifest.files.items():
            with report_corruption(directory / name) as file:
                if not file.resolve().is_relative_to(root):
                    raise ValueError("it lies outside the profile")
                if (size := file.stat().st_size) != entry.byte_count:
                    raise ValueError(f"{size} bytes where {entry.byte_count} were written")
        return cls(directory, manifest)

    def get_verified_path(self, name: str) -> Path:
        """Return the path of the file `name`, after verifying its checksum."""
        with report_corruption(self.path / name) as path:
            if name not in self.manifest.files:
                raise ValueError(f"{MANIFEST} does not list it")
            if FileEntry.from_path(path) == self.manifest.files[name]:
                return path
            if Profile.load(self.path).manifest.files == self.manifest.files:
                raise ValueError("its checksum is wrong")
        raise AsradaptError(f"{self.path}: was trained again while in use. Run this again.")

    @property
    def lang(self) -> str:
        return self.manifest.language

    @property
    def order(self) -> int:
        return self.manifest.order

    @property
    def key(self) -> str:
        return self.manifest.key

    @property
    def hotwords(self) -> list[Hotword]:
        return self.manifest.hotwords

    @cached_property
    def topics(self) -> list[str]:
        return [topic.name for topic in self.manifest.topics]

    @property
    def general_arpa(self) -> Path:
        return self.get_verified_path(GENERAL)

    def topic_arpa(self, name: str) -> Path:
        return self.get_verified_path(get_topic_filename(self.get_topic_index(name)))

    def get_topic_index(self, name: str) -> int:
        if name not in self.topics:
            choices = ", ".join(self.topics) or "none"
            raise AsradaptError(f"{self.path}: no topic named {name!r}. Its topics: {choices}.")
        return self.topics.index(name)

    @cached_property
    def topic_model(self) -> TopicModel:
        with report_corruption(self.path / CLASSIFIER) as directory:
            for file in directory.iterdir():
                if file.suffix in (".json", ".npz", ".npy") and not file.name.startswith("."):
                    self.get_verified_path(f"{CLASSIFIER}/{file.name}")
            model = TopicModel.load(directory)
            if model.topics != self.topics:
                raise ValueError(f"its topics differ from those in {MANIFEST}")
            return model

    @cached_property
    def forms(self) -> WrittenForms:
        with report_corruption(self.get_verified_path(FORMS)) as file:
            return WrittenForms.from_json(json.loads(file.read_bytes())).merge_hotwords(
                self.hotwords
            )

    @cached_property
    def word_counts(self) -> dict[str, int]:
        """Every word of the profile's models, with its count in the documents."""
        with report_corruption(self.get_verified_path(VOCABULARY)) as file:
            cells = file.read_text("utf-8").replace("\t", "\n").split("\n")[:-1]
            return dict(zip(cells[::2], map(int, cells[1::2]), strict=True))

    @cached_property
    def words(self) -> list[str]:
        """The vocabulary, in order of word id."""
        return [*SPECIAL_WORDS, *self.word_counts]

    @cached_property
    def morphology(self) -> MorphologicalModel | None:
        if MORPHOLOGY not in self.manifest.files:
            return None
        with report_corruption(self.get_verified_path(MORPHOLOGY)) as file:
            return MorphologicalModel.load(file)

    def read_passages(self) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Return the concatenated training sentences as word ids, and the passage offsets."""
        with report_corruption(self.get_verified_path(PASSAGES)) as file, np.load(file) as arrays:
            ids, offsets = arrays["ids"].astype(np.int32), arrays["bounds"].astype(np.int64)
            in_range = (
                ids.ndim == offsets.ndim == 1 and ((ids >= 0) & (ids < len(self.words))).all()
            )
            if (
                not in_range
                or offsets[0]
                or offsets[-1] != len(ids)
                or (np.diff(offsets) < 1).any()
            ):
                raise ValueError("a word or passage is out of range")
            return ids, offsets

    def read_stored_documents(self) -> Iterator[StoredDocument]:
        with (
            report_corruption(self.get_verified_path(DOCUMENTS)) as file,
            gzip.open(file, "rt", encoding="utf-8") as lines,
        ):
            for record in map(json.loads, lines):  # msgspec's parser rejects lone surrogates
                yield msgspec.convert(record, StoredDocument)

    def documents(self) -> Iterator[Document]:
        """Yield the training documents. The topic is None where it was discovered."""
        for stored in self.read_stored_documents():
            yield Document(stored.id, stored.text, stored.topic, stored.path or str(self.path))

    def get_user_language(self) -> DomainLanguage:
        return DomainLanguage(
            key=self.key,
            lang=self.lang,
            load_models=lambda: (
                read_arpa(self.general_arpa),
                [read_arpa(self.topic_arpa(name)) for name in self.topics],
            ),
            load_word_counts=lambda: self.word_counts,
            load_written_forms=lambda: self.forms,
            hotwords=self.hotwords,
            topic_sizes=[topic.words for topic in self.manifest.topics],
        )

    def store_weights(self, recognizer: str, weights: dict[str, float]) -> Profile:
        """Store the tuned rescoring `weights` of `recognizer`, and return the updated profile."""
        current = Profile.load(self.path).manifest  # it may have been retrained meanwhile
        manifest = msgspec.structs.replace(
            current, weights={**current.weights, recognizer: weights}
        )
        with write_file_atomically(self.path / MANIFEST) as temp_path:
            manifest.write_json(temp_path)
        return Profile(self.path, manifest)


def to_profile(profile: Profile | StrPath) -> Profile:
    return profile if isinstance(profile, Profile) else Profile.load(profile)
