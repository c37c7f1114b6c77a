"""Comparing new sources with a profile's stored training data: merging, and detecting loss."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from asradapt.profile.store import Profile, StoredDocument
from asradapt.profile.training_data import TrainingData, get_file_identity
from asradapt.text.documents import decode_file_name
from asradapt.text.word_list import Hotword

# The similarity, from 0 to 1, at which one text counts as a version of another:
MIN_SAME_PATH_SIMILARITY = 0.3  # if they came from the same path
MIN_SAME_ID_SIMILARITY = 0.7  # if only their relative paths are known to be equal
UNRELATED_EDIT_SIMILARITY = 0.5  # what unrelated sentences reach, from their shared letters
MAX_EDIT_DISTANCE_CHARS = 2000

_WORD = re.compile(r"\w+")


def merge_training_data(
    stored: TrainingData, new: TrainingData, *, only_topic: str | None = None
) -> tuple[TrainingData, list[str]]:
    """Return both together, and the paths of the files whose stored version was replaced.

    With `only_topic`, the new documents are excerpts, and replace documents of that topic only.
    """
    documents = _locate_documents(stored.documents, new.documents)
    is_superseded = _mark_superseded(documents, new.documents)
    new_texts = {document.text for document in new.documents}
    kept_documents, replaced_paths = [], []
    for document, superseded in zip(documents, is_superseded, strict=True):
        if not superseded or (only_topic and document.topic != only_topic):
            kept_documents.append(document)
        elif document.text not in new_texts:
            replaced_paths.append(document.path or document.id)

    word_lists = stored.word_lists | new.word_lists
    kept_hotwords = _drop_deleted_hotwords(stored.hotwords, stored.word_lists, word_lists)
    if len(kept_hotwords) < len(stored.hotwords):
        replaced_paths += new.word_lists
    merged = TrainingData(
        documents=kept_documents + new.documents,
        prebuilt_models=stored.prebuilt_models | new.prebuilt_models,
        hotwords=list({word.spoken: word for word in kept_hotwords + new.hotwords}.values()),
        word_lists=word_lists,
        general_model=new.general_model or stored.general_model,
        general_name=new.general_name or stored.general_name,
        source_names=list(dict.fromkeys(stored.source_names + new.source_names)),
    )
    return merged, list(dict.fromkeys(replaced_paths))


def detach_reused_files(
    stored: Sequence[StoredDocument], new: Sequence[StoredDocument], sources: Iterable[Path]
) -> list[StoredDocument]:
    """Protect stored documents from a file in `sources` that now has unrelated text.

    Such a file is a scratch file, as for each day's corrections, and not a new version.
    """
    stored = _locate_documents(stored, new)
    named_paths = {get_file_identity(source) for source in sources} - {None}
    old_texts: defaultdict[str | None, list[str]] = defaultdict(list)
    new_texts: defaultdict[str | None, list[str]] = defaultdict(list)
    for texts, documents in ((old_texts, stored), (new_texts, new)):
        for document in documents:
            if document.path in named_paths and not document.is_detached:
                texts[document.path].append(document.text)
    reused_paths = {
        path
        for path in old_texts.keys() & new_texts.keys()
        if _compute_similarity("\n".join(old_texts[path]), "\n".join(new_texts[path]))
        < MIN_SAME_PATH_SIMILARITY
    }
    return [
        replace(document, is_detached=True) if document.path in reused_paths else document
        for document in stored
    ]


def describe_losses(profile: Profile, new: TrainingData) -> list[str]:
    """Describe what `profile` contains that a profile trained on `new` alone would lack."""
    manifest = profile.manifest
    documents = _locate_documents(list(profile.read_stored_documents()), new.documents)
    is_superseded = _mark_superseded(documents, new.documents, across_topics=True)
    word_lists = manifest.word_lists | new.word_lists
    hotwords = _drop_deleted_hotwords(manifest.hotwords, manifest.word_lists, word_lists)
    new_spoken_forms = {hotword.spoken for hotword in new.hotwords}
    names_by_type = {
        "document": [
            document.id
            for document, superseded in zip(documents, is_superseded, strict=True)
            if not superseded
        ],
        "listed word": [word.written for word in hotwords if word.spoken not in new_spoken_forms],
        "ARPA topic": [
            topic.name
            for topic in manifest.topics
            if topic.ready_made and topic.name not in new.prebuilt_models
        ],
        "general model": list(filter(None, {manifest.general} - {new.general_name})),
        "tuned weights of": list(manifest.weights),
    }
    return [
        f"the {item_type} {names[0]!r}" + (f" and {len(names) - 1:,} more" if names[1:] else "")
        for item_type, names in names_by_type.items()
        if names
    ]


def inherit_topics(
    stored: Sequence[StoredDocument], new: Sequence[StoredDocument], sources: Iterable[Path]
) -> list[StoredDocument]:
    """Return `new` with the topics that its files or directories already have in `stored`."""
    stored = _locate_documents(stored, new)
    topic_names = {
        document.topic.casefold(): document.topic for document in stored if document.topic
    }
    topics_by_text = {document.text: document.topic for document in stored if document.topic}
    topics_by_path: defaultdict[Path, set[str | None]] = defaultdict(set)  # at or below each path
    stored_parents = set()
    for path_name, topic in {(get_document_path(document), document.topic) for document in stored}:
        path = Path(path_name)
        stored_parents.add(path.parent)
        for ancestor in (path, *path.parents):
            topics_by_path[ancestor].add(topic)
    topic_roots = {
        path.parent
        for path, topics in topics_by_path.items()
        if topic_names.get(path.name.casefold(), "") in topics
    }
    source_directories = {
        Path(decode_file_name(str(source.resolve()))) for source in sources if source.is_dir()
    }

    @cache
    def find_stored_topic(path_name: str) -> str | None:
        """Return the only topic of the file, or of the nearest directory with stored documents."""
        path = Path(path_name)
        nearest = next((item for item in (path, *path.parents) if item in topics_by_path), None)
        if nearest is None or len(topics_by_path[nearest]) > 1:
            return None
        [topic] = topics_by_path[nearest]
        is_in_source = not source_directories.isdisjoint([nearest, *nearest.parents])
        is_topic_directory = topic_names.get(nearest.name.casefold()) == topic or (
            is_in_source and nearest in stored_parents
        )
        return topic if nearest == path or is_topic_directory else None

    def find_directory_topic(directory: Path) -> str | None:
        """Return the name of `directory` if it is a topic's, or it is new among topic ones."""
        is_new_source = directory in source_directories and directory not in topics_by_path
        is_topic = directory.name.casefold() in topic_names or (
            is_new_source and directory.parent in topic_roots
        )
        return directory.name if is_topic else None

    def select_topic(document: StoredDocument) -> str | None:
        topic = document.topic
        if document.path:
            path_parts = f"{document.path}/{document.id}".casefold().replace(os.sep, "/").split("/")
            if topic is None or topic.casefold() in path_parts:  # not a record's own `topic` field
                topic = find_stored_topic(document.path) or topic
            topic = topic or find_directory_topic(Path(document.path).parent)
        topic = topic or topics_by_text.get(document.text)
        return topic and topic_names.get(topic.casefold(), topic)

    return [replace(document, topic=select_topic(document)) for document in new]


def get_document_path(document: StoredDocument) -> str:
    """Return the file identity, or else the id as a path from the current directory."""
    return document.path or _to_absolute_id(document)


def _to_absolute_id(document: StoredDocument) -> str:
    return os.path.abspath(document.id)  # noqa: PTH100 (an id need not be a valid path)


def _locate_documents(
    stored: Sequence[StoredDocument], new: Sequence[StoredDocument]
) -> list[StoredDocument]:
    """Give a stored document the path of its new version, if its own is unknown or gone.

    Release 0.3 stored no paths, and a directory of documents may have been moved. Equal relative
    ids may then be two files, so their texts must be similar too.
    """
    new_by_id = {_to_absolute_id(document): document for document in new if document.path}
    new_paths = {document.path for document in new}
    is_current = cache(lambda path: path in new_paths or Path(path).exists())
    located = []
    for document in stored:
        candidate = new_by_id.get(_to_absolute_id(document))
        if candidate and not (document.path and is_current(document.path)):
            is_absolute = Path(document.id).is_absolute()
            if is_absolute or (
                _compute_similarity(document.text, candidate.text) >= MIN_SAME_ID_SIMILARITY
            ):
                document = replace(document, path=candidate.path)
        located.append(document)
    return located


def _compute_similarity(old_text: str, new_text: str) -> float:
    """Return the fraction of the shorter text's word bigrams that the other has.

    One corrected word changes many of a short text's bigrams, so edit distance counts there too.
    """
    from rapidfuzz.distance import Indel

    if old_text.strip() in new_text or new_text.strip() in old_text:
        return 1
    old_bigrams, new_bigrams = (
        {hash(pair) for pair in pairwise(match[0] for match in _WORD.finditer(text.casefold()))}
        for text in (old_text, new_text)
    )
    similarity = len(old_bigrams & new_bigrams) / max(min(len(old_bigrams), len(new_bigrams)), 1)
    if max(len(old_text), len(new_text)) > MAX_EDIT_DISTANCE_CHARS:
        return similarity
    excess = Indel.normalized_similarity(old_text, new_text) - UNRELATED_EDIT_SIMILARITY
    return max(similarity, excess / (1 - UNRELATED_EDIT_SIMILARITY))


def _mark_superseded(
    stored: Sequence[StoredDocument], new: Sequence[StoredDocument], *, across_topics: bool = False
) -> list[bool]:
    """Mark each stored document whose file or text is among the new documents.

    Unless `across_topics` is set, a text's copy in another topic stays while its file exists.
    """
    new_paths = {document.path for document in new if document.path}
    new_topics_by_text = defaultdict(set)
    for document in new:
        new_topics_by_text[document.text].add(document.topic)

    def is_superseded(document: StoredDocument) -> bool:
        if document.path in new_paths and not document.is_detached:
            return True
        if not (new_topics := new_topics_by_text.get(document.text)):
            return False
        is_same_topic = document.topic is None or document.topic in new_topics
        return across_topics or is_same_topic or not Path(get_document_path(document)).exists()

    return list(map(is_superseded, stored))


def _drop_deleted_hotwords(
    hotwords: list[Hotword], old_lists: dict[str, list[str]], new_lists: dict[str, list[str]]
) -> list[Hotword]:
    """Drop the hotwords that were in an old word list and are in none of the current ones."""
    deleted = set().union(*old_lists.values()).difference(*new_lists.values())
    return [hotword for hotword in hotwords if " ".join(hotword.spoken) not in deleted]
