"""`classify`: which of a profile's topics each document is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asradapt.errors import AsradaptError
from asradapt.jobs.document_batches import map_batches
from asradapt.profile.store import Profile, to_profile
from asradapt.system.paths import StrPath, to_paths
from asradapt.text.documents import Document, SkippedFile, read_documents
from asradapt.text.spoken import verbalize_text
from asradapt.topics.classifier import classify_words, validate_method
from asradapt.topics.model import TopicModel
from asradapt.topics.tracker import TopicTracker

CLOSE_RATIO = 0.25  # a second topic is named at this fraction of the first's probability
BATCH_CHARS = 1_000_000
TRACKED_WORDS = 5000  # at a time


@dataclass(frozen=True, slots=True)
class WordTopic:
    """The tracker's prediction just after a word."""

    word: str
    topic: str | None
    probability: float


@dataclass(frozen=True)
class DocumentTopic:
    id: str
    topic: str | None  # None when no topic fits
    second: str | None  # the runner-up, when it is close
    scores: dict[str, float]  # probabilities, best first, given that one of the topics is right
    label: str | None  # the annotated topic, from its directory or record; never used to decide
    words: tuple[WordTopic, ...] = ()


@dataclass(frozen=True)
class Classification:
    documents: list[DocumentTopic]
    left_out: list[SkippedFile]
    labeled_count: int  # documents whose label is one of the profile's topics
    correct_count: int  # of those


def classify(
    sources: StrPath | Sequence[StrPath],
    profile: Profile | StrPath,
    *,
    method: str = "best",
    by_word: bool = False,
) -> Classification:
    """Name each document's topic, by the "best" method or the thesis's "unigram", "cache", "rule".

    With `by_word`, also follow the topic through each document as dictation does.
    """
    validate_method(method)
    profile = to_profile(profile)
    if not profile.topics:
        raise AsradaptError(f"{profile.path}: has no topics. Train a profile on some documents.")
    paths, model = to_paths(sources), profile.topic_model
    left_out: list[SkippedFile] = []
    documents = read_documents(paths, left_out=left_out, keep_duplicates=True)
    classify_batch = partial(_classify_batch, model=model, method=method, by_word=by_word)
    results = map_batches(classify_batch, documents, BATCH_CHARS)
    if not results:
        raise AsradaptError(f"{', '.join(map(str, paths))}: no documents. Name a text file.")
    labeled_count = [result for result in results if result.label in result.scores]
    correct_count = sum(result.topic == result.label for result in labeled_count)
    return Classification(results, left_out, len(labeled_count), correct_count)


def _classify_batch(
    batch: list[Document], model: TopicModel, method: str, by_word: bool
) -> list[DocumentTopic]:
    texts = [verbalize_text(document.text, model.terms.lang) for document in batch]
    predictions = classify_words(model, texts, method)
    results = []
    rows = zip(batch, texts, predictions.probabilities.tolist(), predictions.has_topic, strict=True)
    for document, words, probabilities, has_topic in rows:
        result = _build_document_topic(
            document, dict(zip(model.topics, probabilities, strict=True)), has_topic
        )
        if by_word:
            result = replace(result, words=tuple(_track_topics(words, model, method)))
        results.append(result)
    return results


def _build_document_topic(
    document: Document, scores: dict[str, float], has_topic: bool
) -> DocumentTopic:
    scores = dict(sorted(scores.items(), key=lambda item: -item[1]))
    best, *others = scores
    is_close = has_topic and bool(others) and scores[others[0]] >= CLOSE_RATIO * scores[best]
    return DocumentTopic(
        document.id,
        best if has_topic else None,
        others[0] if is_close else None,
        scores,
        document.topic,
    )


def _track_topics(words: Sequence[str], model: TopicModel, method: str) -> Iterator[WordTopic]:
    tracker = TopicTracker(model, method)
    start = 0
    while start < len(words):
        # One word at a time until the tracker first has a topic, to locate that word.
        chunk = words[start : start + (TRACKED_WORDS if tracker.topic else 1)]
        start += len(chunk)
        after = np.vstack([tracker.advance(chunk)[1:], tracker.probabilities])
        choices = zip(chunk, after.argmax(axis=1).tolist(), after.max(axis=1).tolist(), strict=True)
        has_topic_estimate = tracker.topic is not None
        for word, best, probability in choices:
            yield WordTopic(word, model.topics[best] if has_topic_estimate else None, probability)
