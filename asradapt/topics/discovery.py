"""Unsupervised topic discovery in unlabeled documents."""

from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
import scipy
from numpy.typing import NDArray

from asradapt.text.spoken import Sentences
from asradapt.topics.calibration import Floats
from asradapt.topics.clustering import cluster_rows
from asradapt.topics.keywords import rank_discriminative_terms
from asradapt.topics.terms import FIRST_TERM, TermVocabulary
from asradapt.topics.text_batch import Indices, TextBatch, sum_rows_by_group
from asradapt.topics.unigram import compute_log_ratios

MIN_WORDS = 2000  # below this, per-topic models would be worse than a single model
MIN_CHUNK_WORDS = 100
MAX_CHUNK_WORDS = 300
TARGET_CHUNK_COUNT = 200
LONG_DOCUMENT_CHUNKS = 3  # a longer document may contain several topics
CHANGE_COST = 0.1  # log-likelihood penalty of a topic change, in nats per word of a chunk
NAME_WORDS = 3
DEFAULT_TOPIC_NAME = "topic"


def discover_topics(documents: Sequence[Sentences], lang: str) -> dict[str, list[Sentences]]:
    """Sort documents of spoken sentences into named topics, the largest first.

    A long document may be split among topics at sentence boundaries. No sentence is lost.
    """
    documents = [document for document in documents if document]
    if not documents:
        return {}
    spoken = list(chain.from_iterable(documents))
    terms, ids = TermVocabulary.learn_terms(spoken, lang)
    sentences = TextBatch.from_ids(ids, spoken)
    starts = np.cumsum([0, *map(len, documents)])
    groups = _group_sentences(sentences, starts, len(terms))
    names = _generate_topic_names(
        sum_rows_by_group(
            _count_content_terms(sentences, len(terms)), groups, int(groups.max()) + 1
        ),
        terms,
    )

    sizes = np.bincount(groups, sentences.lengths)
    topics: dict[str, list[Sentences]] = {names[g]: [] for g in np.argsort(-sizes, kind="stable")}
    for start, end in pairwise(np.union1d(starts, np.flatnonzero(np.diff(groups)) + 1)):
        topics[names[groups[start]]].append(spoken[start:end])
    return topics


def _count_content_terms(texts: TextBatch, vocabulary_size: int) -> scipy.sparse.csr_array:
    return texts.filter_ids(texts.ids >= FIRST_TERM).count_terms(vocabulary_size)


def _group_sentences(sentences: TextBatch, starts: Indices, vocabulary_size: int) -> Indices:
    """Return each sentence's topic. `starts` has the documents' sentence offsets.

    Topics come from clustering chunks of equal length. A long document is then segmented again at
    sentence level, by Viterbi decoding.
    """
    if len(sentences.ids) < MIN_WORDS:
        return np.zeros(len(sentences), np.int64)
    chunk_words = int(
        np.clip(len(sentences.ids) // TARGET_CHUNK_COUNT, MIN_CHUNK_WORDS, MAX_CHUNK_WORDS)
    )
    documents = TextBatch(sentences.ids, np.add.reduceat(sentences.lengths, starts[:-1]))
    is_long = documents.lengths > LONG_DOCUMENT_CHUNKS * chunk_words
    chunks, source = documents.split_chunks(
        np.where(is_long, chunk_words, LONG_DOCUMENT_CHUNKS * chunk_words)
    )
    term_counts = _count_content_terms(chunks, vocabulary_size)
    chunk_groups = cluster_rows(term_counts)
    document_groups = np.zeros(len(documents), np.int64)
    document_groups[source] = chunk_groups
    groups = np.repeat(document_groups, np.diff(starts))
    if chunk_groups.any():
        ratios = compute_log_ratios(
            sum_rows_by_group(term_counts, chunk_groups, int(chunk_groups.max()) + 1)
        )
        scores = _count_content_terms(sentences, vocabulary_size) @ ratios
        for start, end in zip(starts[:-1][is_long], starts[1:][is_long], strict=True):
            groups[start:end] = _find_viterbi_path(scores[start:end], CHANGE_COST * chunk_words)
    return np.unique(groups, return_inverse=True)[1]


def _find_viterbi_path(scores: Floats, change_cost: float) -> Indices:
    """Viterbi's algorithm on log likelihoods [sentence, topic], with one cost for any change."""
    totals = scores.astype(np.float64)
    for before, now in pairwise(totals):
        now += np.maximum(before, before.max() - change_cost)
    best_states = totals.argmax(axis=1)
    keeps_state = totals >= totals.max(axis=1, keepdims=True) - change_cost
    path = best_states.copy()
    for index in reversed(range(len(path) - 1)):
        if keeps_state[index, path[index + 1]]:
            path[index] = path[index + 1]
    return path


def _generate_topic_names(counts: NDArray[np.float32], terms: TermVocabulary) -> list[str]:
    """A distinct name for each column of counts, such as "film-awards-star"."""
    names: list[str] = []
    for topic in range(counts.shape[1]):
        keywords = [terms.spellings[term] for term in rank_discriminative_terms(counts, topic)[:50]]
        # Spelled-out letters and elided forms ("l'état") make poor names.
        readable = [word for word in keywords if 2 < len(word) < 25 and word.isalpha()]
        name = "-".join((readable or keywords)[:NAME_WORDS])[:80] or DEFAULT_TOPIC_NAME
        names.append(f"{name}-{topic + 1}" if name in names else name)
    return names
