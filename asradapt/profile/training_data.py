"""Reading what a profile is trained on, from source files or from an existing profile."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from asradapt.errors import AsradaptError
from asradapt.ngram.arpa import is_arpa, read_arpa
from asradapt.ngram.model import NgramModel
from asradapt.profile.manifest import MANIFEST
from asradapt.profile.store import Profile, StoredDocument
from asradapt.text.documents import Document, SkippedFile, decode_file_name, read_documents
from asradapt.text.word_list import Hotword

MAX_WORDS = 100_000_000
MAX_LINES = 20_000_000  # a line can be a sentence, which costs as much time as several words
_STREAM_DIRECTORIES = (Path("/dev"), Path("/dev/fd"))


@dataclass
class TrainingData:
    documents: list[StoredDocument] = field(default_factory=list)
    prebuilt_models: dict[str, NgramModel] = field(default_factory=dict)  # ARPA files, by topic
    hotwords: list[Hotword] = field(default_factory=list)
    word_lists: dict[str, list[str]] = field(default_factory=dict)  # as in `Manifest`
    general_model: NgramModel | None = None
    general_name: str | None = None
    source_names: list[str] = field(default_factory=list)

    @property
    def has_models_or_hotwords(self) -> bool:
        return bool(self.prebuilt_models or self.hotwords or self.general_model)


def load_training_data(profile: Profile) -> TrainingData:
    """Return what `profile` was trained on."""
    manifest = profile.manifest
    prebuilt_topics = [topic.name for topic in manifest.topics if topic.ready_made]
    return TrainingData(
        documents=list(profile.read_stored_documents()),
        prebuilt_models={name: read_arpa(profile.topic_arpa(name)) for name in prebuilt_topics},
        hotwords=manifest.hotwords,
        word_lists=manifest.word_lists,
        general_model=read_arpa(profile.general_arpa) if manifest.general else None,
        general_name=manifest.general,
        source_names=manifest.sources,
    )


def read_sources(
    sources: Sequence[Path], skipped_files: list[SkippedFile]
) -> tuple[list[Document], dict[str, NgramModel]]:
    """Return the documents in `sources`, and the prebuilt model of each ARPA topic.

    If there are several directories, each is the topic of the files directly inside it.
    """
    arpa_topics = {path: topic for source in sources for path, topic in _find_arpa_files(source)}
    file_counts = Counter(arpa_topics.values())
    for path, topic in arpa_topics.items():
        if file_counts[topic] > 1:
            raise AsradaptError(f"{path}: another ARPA file is also topic {topic!r}. Rename one.")
    prebuilt_models = {topic: read_arpa(path) for path, topic in arpa_topics.items()}

    directory_topics = {
        Path(decode_file_name(str(source))): decode_file_name(source.resolve().name)
        for source in sources
        if source.is_dir()
    }
    text_sources = [source for source in sources if source not in arpa_topics]
    documents = []
    for document in enforce_size_limits(read_documents(text_sources, left_out=skipped_files)):
        if document.topic is None and len(directory_topics) > 1:
            document = replace(document, topic=directory_topics.get(Path(document.source).parent))
        documents.append(document)
    skipped_files[:] = [file for file in skipped_files if Path(file.path) not in arpa_topics]
    return documents, prebuilt_models


def enforce_size_limits[Item: (Document, StoredDocument)](
    documents: Iterable[Item],
) -> Iterator[Item]:
    """Yield `documents`, and raise as soon as they exceed MAX_WORDS or MAX_LINES together."""
    word_count = line_count = 0
    for document in documents:
        word_count += document.text.count(" ")
        line_count += document.text.count("\n")
        if word_count > MAX_WORDS or line_count > MAX_LINES:
            limit = f"{MAX_WORDS:,} words" if word_count > MAX_WORDS else f"{MAX_LINES:,} lines"
            raise AsradaptError(
                f"{document.id}: the documents exceed the limit of {limit}. Train on a subset."
            )
        yield document


def get_file_identity(path: Path) -> str | None:
    """Return the absolute path that identifies a source file across updates; None for a stream."""
    directory = path.parent.resolve()
    is_stream = path.parent in _STREAM_DIRECTORIES or (path.exists() and not path.is_file())
    return None if is_stream else decode_file_name(str(directory / path.name))


def to_stored_documents(
    documents: Iterable[Document], topic: str | None = None
) -> list[StoredDocument]:
    """Attach each document's file identity, and override its topic if `topic` is given."""
    get_identity = cache(lambda source: get_file_identity(Path(source)))
    return [
        StoredDocument(
            document.id, topic or document.topic, document.text, get_identity(document.source)
        )
        for document in documents
    ]


def _find_arpa_files(source: Path) -> Iterator[tuple[Path, str]]:
    """Yield each prebuilt model in `source`, and the name of its topic."""
    paths = [source]
    if source.is_dir():
        paths = sorted([*source.glob("[!.]*.arpa*"), *source.glob("[!.]*/[!.]*.arpa*")])
    for path in paths:
        is_in_profile = path != source and (path.parent / MANIFEST).exists()
        if path.is_file() and not is_in_profile and is_arpa(path):
            is_in_subdirectory = source not in (path, path.parent)
            stem = Path(path.name.removesuffix(".gz")).stem
            yield path, decode_file_name(path.parent.name if is_in_subdirectory else stem)
