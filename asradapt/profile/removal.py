"""`train --remove`: deleting documents, topics and hotwords from a profile's training data."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from asradapt.errors import AsradaptError
from asradapt.ngram.model import BOS
from asradapt.profile.store import Profile, StoredDocument
from asradapt.profile.topic_corpus import Segment, build_topic_corpus
from asradapt.profile.training_data import TrainingData, get_file_identity
from asradapt.profile.updating import get_document_path
from asradapt.text.documents import decode_file_name
from asradapt.text.sentences import find_sentence_spans
from asradapt.text.spoken import spoken_sentences
from asradapt.text.word_list import Hotword

_TYPE_PREFIX = re.compile(r"(document|topic|word):(.+)", re.DOTALL)
_RECORD_NUMBER = re.compile(r":\d+$")


def remove_items(
    profile: Profile, data: TrainingData, names: Sequence[str]
) -> tuple[TrainingData, list[str]]:
    """Return `data` without the named items, and a description of each item."""
    topics: set[str] = set()
    document_indices: set[int] = set()
    hotwords: set[Hotword] = set()
    descriptions = []
    for name in map(decode_file_name, names):
        topic, indices, matching_hotwords = _resolve_name(profile, data, name)
        topics.update(filter(None, [topic]))
        document_indices.update(indices)
        hotwords.update(matching_hotwords)
        descriptions += [f"topic {topic}"] if topic else []
        descriptions += [f"listed word {hotword.written}" for hotword in matching_hotwords]
        descriptions += [f"document {data.documents[index].id}" for index in indices]

    documents = _cut_discovered_topics(profile, data, topics)
    kept_documents, removed_names = [], set(topics)
    for index, document in enumerate(documents):
        if index in document_indices or document.topic in topics or not document.text.strip():
            removed_names.update(Path(_get_file_path(document)).parts)
        else:
            kept_documents.append(document)
    for path in set(map(_get_file_path, kept_documents)):
        removed_names.difference_update(Path(path).parts)
    spoken_forms = {" ".join(hotword.spoken) for hotword in hotwords}
    remaining = replace(
        data,
        documents=kept_documents,
        prebuilt_models={
            topic: model for topic, model in data.prebuilt_models.items() if topic not in topics
        },
        hotwords=[hotword for hotword in data.hotwords if hotword not in hotwords],
        word_lists={
            path: [form for form in forms if form not in spoken_forms]
            for path, forms in data.word_lists.items()
        },
        source_names=[
            name
            for name in data.source_names
            if name not in removed_names and name.partition(".arpa")[0] not in removed_names
        ],
    )
    return remaining, list(dict.fromkeys(descriptions))


def _resolve_name(
    profile: Profile, data: TrainingData, argument: str
) -> tuple[str | None, list[int], list[Hotword]]:
    """Return the topic, document indices and hotwords that `argument` names: one of the three."""
    prefix = _TYPE_PREFIX.fullmatch(argument)
    item_type, name = prefix.groups() if prefix else (None, argument)
    topic = _find_topic(profile, name) if item_type in (None, "topic") else None
    indices = _find_documents(data.documents, name) if item_type in (None, "document") else []
    hotwords = [
        hotword
        for hotword in (data.hotwords if item_type in (None, "word") else [])
        if name.casefold() in (hotword.written.casefold(), " ".join(hotword.spoken))
    ]
    if topic and all(data.documents[index].topic == topic for index in indices):
        indices = []  # the name of a topic is usually the name of its directory too
    matches = {"topic": topic, "document": indices, "word": hotwords}
    choices = [f"'{matched_type}:{name}'" for matched_type, match in matches.items() if match]
    if len(choices) > 1:
        raise AsradaptError(
            f"{profile.path}: {name!r} is ambiguous. Give --remove {' or '.join(choices)}."
        )
    if not choices:
        raise AsradaptError(
            f"{profile.path}: no document, topic or listed word matches {argument!r}. Give a "
            f"document's path, a listed word or a topic ({', '.join(profile.topics) or 'none'})."
        )
    return topic, indices, hotwords


def _find_topic(profile: Profile, name: str) -> str | None:
    matches = (topic for topic in profile.topics if topic.casefold() == name.casefold())
    return name if name in profile.topics else next(matches, None)


def _get_file_path(document: StoredDocument) -> str:
    return document.path or _RECORD_NUMBER.sub("", get_document_path(document))


def _find_documents(documents: Sequence[StoredDocument], name: str) -> list[int]:
    """Match `name` as a file or directory path, or else as an id or the end of one file's path."""
    indices_by_file = defaultdict(list)
    for index, document in enumerate(documents):
        indices_by_file[Path(_get_file_path(document))].append(index)
    target = Path(get_file_identity(Path(name)) or decode_file_name(str(Path(name).resolve())))
    files = [file for file in indices_by_file if file.is_relative_to(target)]
    if files:
        return [index for file in files for index in indices_by_file[file]]

    parts = Path(name).parts
    matches = defaultdict(list)
    for file, indices in indices_by_file.items():
        for index in indices:
            if file.parts[-len(parts) :] == parts or documents[index].id == name:
                matches[file].append(index)
    if len(matches) > 1:
        first, second, *_ = matches
        raise AsradaptError(
            f"{name}: matches {len(matches)} files, such as {first} and {second}. "
            "Give --remove the full path."
        )
    return next(iter(matches.values()), [])


def _cut_discovered_topics(
    profile: Profile, data: TrainingData, topics: set[str]
) -> list[StoredDocument]:
    """Return the documents without the sentences that topic discovery assigns to `topics`."""
    documents = list(data.documents)
    if not topics or all(document.topic for document in documents):
        return documents
    corpus = build_topic_corpus(documents, profile.lang)
    if missing := sorted(topics - corpus.segments.keys() - data.prebuilt_models.keys()):
        raise AsradaptError(
            f"{profile.path}: this release no longer discovers the topic {missing[0]!r}. "
            "Remove its documents by their paths."
        )
    removed_sentences: defaultdict[int, list[Segment]] = defaultdict(list)
    split_documents = set()  # those with text in another topic too
    for topic, segments in corpus.segments.items():
        for index, ids in segments:
            if topic not in topics:
                split_documents.add(index)
            elif not documents[index].topic:
                starts = np.flatnonzero(ids == BOS)[1:]
                removed_sentences[index] += [Segment(index, part) for part in np.split(ids, starts)]
    for index, sentences in removed_sentences.items():
        text = ""
        if index in split_documents:
            spoken_forms = set(map(tuple, corpus.decode_segments(sentences)))
            text = _cut_sentences(documents[index].text, spoken_forms, profile.lang)
        documents[index] = msgspec.structs.replace(documents[index], text=text)
    return documents


def _cut_sentences(text: str, spoken_forms: set[tuple[str, ...]], lang: str) -> str:
    """Drop the sentences in `spoken_forms`, and any code or table that follows one of them."""
    kept_sentences, is_removed = [], False
    for start, end in find_sentence_spans(text, lang):
        if sentences := spoken_sentences(text[start:end], lang):
            is_removed = tuple(word for words in sentences for word in words) in spoken_forms
        if not is_removed:
            kept_sentences.append(text[start:end])
    return "\n\n".join(kept_sentences)
