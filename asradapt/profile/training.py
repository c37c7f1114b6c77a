"""`train`: from documents to a profile."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from asradapt.errors import AsradaptError
from asradapt.ngram.arpa import is_arpa, read_arpa
from asradapt.ngram.corpus_reader import read_corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.model import MAX_ORDER, NgramModel
from asradapt.profile.manifest import FORMAT_VERSION, MANIFEST, Manifest
from asradapt.profile.removal import remove_items
from asradapt.profile.store import PROFILE_FILE_PATTERN, Profile, report_corruption
from asradapt.profile.topic_corpus import build_topic_corpus
from asradapt.profile.training_data import (
    TrainingData,
    enforce_size_limits,
    get_file_identity,
    load_training_data,
    read_sources,
    to_stored_documents,
)
from asradapt.profile.updating import (
    describe_losses,
    detach_reused_files,
    inherit_topics,
    merge_training_data,
)
from asradapt.profile.writer import compute_checksums, write_profile_files
from asradapt.system.atomic import (
    is_atomic_write_path,
    recover_directory,
    write_directory_atomically,
)
from asradapt.system.cache import delete_profile_entries
from asradapt.system.paths import StrPath, to_path_strings, to_paths
from asradapt.text.documents import Document, SkippedFile, decode_file_name
from asradapt.text.languages.rules import parse_language_code
from asradapt.text.word_list import read_word_list

DEFAULT_ORDER = 3
MAX_TOPICS = 200


@dataclass(frozen=True)
class Training:
    profile: Profile
    documents: int  # the number that the profile now stores
    left_out: list[SkippedFile]
    replaced: list[str]  # the files whose stored version an update replaced
    removed: list[str]  # a description of each item that `remove` matched


def train(
    sources: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    lang: str | None = None,
    order: int | None = None,
    general: StrPath | None = None,
    words: StrPath | None = None,
    about: str | None = None,
    topic: str | None = None,
    update: bool = False,
    overwrite: bool = False,
    remove: StrPath | Sequence[StrPath] = (),
) -> Training:
    """Train a profile in `output`, which is replaced atomically.

    `update` adds to the existing profile. `remove` names documents, topics or listed words to
    delete from it, and implies `update`. Otherwise the profile is replaced only if the sources
    cover all that it contains, or if `overwrite` is set.
    """
    paths, directory, names_to_remove = to_paths(sources), Path(output), to_path_strings(remove)
    has_input = bool(paths or words or general)
    update = update or bool(names_to_remove)
    if order is not None and not 1 <= order <= MAX_ORDER:
        raise AsradaptError(f"order {order} is out of range. Give 1 to {MAX_ORDER}.")
    if update and overwrite:
        raise AsradaptError("--overwrite conflicts with --update and --remove. Give only one.")
    if not (has_input or names_to_remove):
        raise AsradaptError(
            "nothing to train on. Name some documents, or a word list with --words."
        )
    _validate_output_directory(directory)
    skipped_files: list[SkippedFile] = []
    replaced: list[str] = []
    removed: list[str] = []
    # The old profile is read under the lock, so that concurrent updates are serialized.
    with write_directory_atomically(directory, is_private=True) as staging_directory:
        old = Profile.load(directory) if update else None
        lang = _select_language(lang, old)
        order = order or (old.order if old else DEFAULT_ORDER)
        documents, data = _read_inputs(paths, words, general, lang, order, skipped_files)
        if has_input and not (documents or data.has_models_or_hotwords):
            raise _create_no_text_error(paths or [Path(words or "")], skipped_files)
        if not (update or overwrite):
            _check_nothing_is_lost(
                directory, replace(data, documents=to_stored_documents(documents))
            )
        if about:
            documents = _filter_by_query(documents, about, lang)
        data.documents = to_stored_documents(documents, topic or about)
        if old:
            stored = load_training_data(old)
            if names_to_remove:
                stored, removed = remove_items(old, stored, names_to_remove)
            stored.documents = detach_reused_files(stored.documents, data.documents, paths)
            if not (topic or about):
                data.documents = inherit_topics(stored.documents, data.documents, paths)
            data, replaced = merge_training_data(
                stored, data, only_topic=about and (topic or about)
            )
            data.documents = list(enforce_size_limits(data.documents))

        _validate_topic_count(data)
        corpus = build_topic_corpus(data.documents, lang)
        used = {index for segments in corpus.segments.values() for index, _ in segments}
        skipped_files += [
            SkippedFile(document.id, "no words")
            for index, document in enumerate(data.documents)
            if index not in used
        ]
        if has_input and not (used or data.has_models_or_hotwords):
            raise _create_no_text_error(paths, skipped_files)
        topics = write_profile_files(staging_directory, data, corpus, lang, order)
        files, key = compute_checksums(staging_directory, (lang, data.hotwords))
        previous_keys = _read_cache_keys(directory)
        if names_to_remove:  # before the swap, so that a failed removal can be run again
            delete_profile_entries(previous_keys)
        Manifest(
            format_version=FORMAT_VERSION,
            language=lang,
            order=order,
            topics=topics,
            sources=data.source_names,
            general=data.general_name,
            hotwords=data.hotwords,
            files=files,
            key=key,
            weights=old.manifest.weights if old else {},
            word_lists=data.word_lists,
            previous_keys=[previous for previous in previous_keys if previous != key],
        ).write_json(staging_directory / MANIFEST)
    left_out = [file for file in skipped_files if not _is_output_path(file.path, directory)]
    return Training(Profile.load(directory), len(data.documents), left_out, replaced, removed)


def _is_output_path(name: str, directory: Path) -> bool:
    with suppress(ValueError):  # a record's id need not be a valid path
        return is_atomic_write_path(Path(name), directory)
    return False


def _select_language(requested: str | None, old: Profile | None) -> str:
    lang = parse_language_code(requested or (old.lang if old else "en"))
    if old and lang != old.lang:
        raise AsradaptError(
            f"{old.path}: its language is {old.lang}, not {lang}. "
            "Omit --lang, or train a new profile."
        )
    return lang


def _read_inputs(
    paths: Sequence[Path],
    words: StrPath | None,
    general: StrPath | None,
    lang: str,
    order: int,
    skipped_files: list[SkippedFile],
) -> tuple[list[Document], TrainingData]:
    """Return the documents, and the rest of the training data."""
    names = [decode_file_name(path.resolve().name) for path in paths]
    data = TrainingData(source_names=list(dict.fromkeys(names)))
    if words:
        data.hotwords = read_word_list(words, lang)
        if identity := get_file_identity(Path(words)):
            data.word_lists = {identity: [" ".join(hotword.spoken) for hotword in data.hotwords]}
    documents, data.prebuilt_models = read_sources(paths, skipped_files)
    if general:
        data.general_model = _load_general_model(Path(general), lang, order)
        data.general_name = decode_file_name(Path(general).resolve().name)
    return documents, data


def _validate_output_directory(directory: Path) -> None:
    """Raise unless `directory` is new, empty or only a profile, because training replaces it."""
    recover_directory(directory)
    if not directory.exists():
        return
    if not directory.is_dir() or (
        any(directory.iterdir()) and not (directory / MANIFEST).is_file()
    ):
        raise AsradaptError(f"{directory}: exists and is not a profile. Give -o a new directory.")
    if directory.samefile(Path.cwd()):
        raise AsradaptError(f"{directory}: is the current directory. Give -o a new subdirectory.")
    for path in directory.rglob("*"):
        if not PROFILE_FILE_PATTERN.fullmatch(path.relative_to(directory).as_posix()):
            raise AsradaptError(
                f"{path}: is not part of the profile, and training would delete it. "
                "Move it out, or give -o a new directory."
            )


def _check_nothing_is_lost(directory: Path, data: TrainingData) -> None:
    if not (directory / MANIFEST).is_file():
        return
    if losses := describe_losses(Profile.load(directory), data):
        raise AsradaptError(
            f"{directory}: replacing this profile would lose {'; '.join(losses)}. "
            "Give --update to add to it, or --overwrite to replace it."
        )


def _read_cache_keys(directory: Path) -> list[str]:
    """Return the keys of the existing profile and its earlier versions, if it is readable."""
    with suppress(AsradaptError), report_corruption(directory / MANIFEST) as path:
        manifest = Manifest.read_json(path)
        return [*manifest.previous_keys, manifest.key]
    return []


def _validate_topic_count(data: TrainingData) -> None:
    topics = {document.topic for document in data.documents if document.topic}
    if (topic_count := len(topics | data.prebuilt_models.keys())) > MAX_TOPICS:
        raise AsradaptError(
            f"{topic_count} topics exceed the limit of {MAX_TOPICS}. "
            "Merge some subdirectories or `topic` values, or put the documents in one directory."
        )


def _create_no_text_error(paths: Sequence[Path], skipped: list[SkippedFile]) -> AsradaptError:
    cause = "".join(f" ({file.path}: {file.reason})" for file in skipped[:1])
    return AsradaptError(
        f"{', '.join(map(str, paths))}: no words to train on{cause}. "
        "Name documents that contain text."
    )


def _filter_by_query(documents: list[Document], query: str, lang: str) -> list[Document]:
    from asradapt.analysis.retrieval.bm25 import select_relevant_documents

    if not (relevant_documents := select_relevant_documents(documents, query, lang)):
        raise AsradaptError(f"no document is about {query!r}. Try other words after --about.")
    return relevant_documents


def _load_general_model(source: Path, lang: str, order: int) -> NgramModel:
    if source.is_file() and is_arpa(source):
        return read_arpa(source)
    return estimate_model(read_corpus([source], tokenized=False, lang=lang), order)
