"""Converting documents to spoken-form word ids, grouped by topic.

Words are held as strings for one chunk of text at a time, so memory follows the token count
whatever the length of the documents and sentences.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.ngram.batches import group_by_size
from asradapt.ngram.corpus import Corpus, create_vocabulary, encode_words
from asradapt.ngram.model import BOS, EOS, SPECIAL_WORDS
from asradapt.ngram.sorting import mark_run_starts
from asradapt.profile.store import StoredDocument
from asradapt.system.parallel import map_in_processes
from asradapt.text.spoken import spoken_sentences

MAX_VOCABULARY = 1_500_000  # with a recognizer's words, three ids still pack into 63 bits
CHUNK_CHARS = 1_000_000
MAX_DISCOVERY_UNITS = 500_000  # past this many sentences, adjacent ones are clustered as one unit


class Segment(NamedTuple):
    """Consecutive sentences of one document that have the same topic."""

    document_index: int
    ids: NDArray[np.int32]  # each sentence as BOS w1 ... wn EOS


@dataclass(frozen=True)
class TopicCorpus:
    words: list[str]
    segments: dict[str, list[Segment]]  # by topic

    def decode_segments(self, segments: Sequence[Segment]) -> list[list[str]]:
        """Return the words of each segment, without sentence delimiters."""
        words = np.array(self.words, object)
        return [words[ids[ids > EOS]].tolist() for _, ids in segments]

    def concatenate_segments(self) -> Corpus:
        """Return the text in order of topic name, with words numbered by first occurrence.

        The numbering makes the profile independent of the order in which topics were added.
        """
        parts = [ids for topic in sorted(self.segments) for _, ids in self.segments[topic]]
        ids = np.concatenate([np.empty(0, np.int32), *parts])
        first_positions = np.full(len(self.words), len(ids), np.int32)
        np.minimum.at(first_positions, ids, np.arange(len(ids), dtype=np.int32))
        first_positions[: len(SPECIAL_WORDS)] = -1
        old_ids = np.argsort(first_positions, kind="stable")
        new_ids = np.argsort(old_ids).astype(np.int32)
        return Corpus([self.words[index] for index in old_ids.tolist()], new_ids[ids])


def build_topic_corpus(documents: Sequence[StoredDocument], lang: str) -> TopicCorpus:
    """Verbalize `documents`, and discover topics for those that have none."""
    corpus, token_counts = _verbalize_documents(documents, lang)
    topic_corpus = TopicCorpus(corpus.words, defaultdict(list))
    unlabeled: list[Segment] = []
    for index, (start, end) in enumerate(pairwise([0, *np.cumsum(token_counts).tolist()])):
        if end > start:
            topic = documents[index].topic
            segments = topic_corpus.segments[topic] if topic else unlabeled
            segments.append(Segment(index, corpus.ids[start:end]))
    if unlabeled:
        for topic, segment in _discover_segments(topic_corpus, unlabeled, lang):
            topic_corpus.segments[topic].append(segment)
    return TopicCorpus(corpus.words, dict(topic_corpus.segments))


def split_chunks(text: str) -> Iterator[str]:
    """Split `text` into chunks of at most CHUNK_CHARS, between paragraphs where possible."""
    start = 0
    while len(text) - start > CHUNK_CHARS:
        limit = start + CHUNK_CHARS
        offsets = (
            offset + len(separator)
            for separator in ("\n\n", ".\n", "\n", ". ", " ")
            if (offset := text.rfind(separator, start + CHUNK_CHARS // 2, limit)) >= 0
        )
        end = next(offsets, limit)
        yield text[start:end]
        start = end
    yield text[start:]


def _verbalize_documents(
    documents: Sequence[StoredDocument], lang: str
) -> tuple[Corpus, list[int]]:
    """Return the documents as one corpus, and the token count of each."""
    chunks = (
        (index, chunk)
        for index, document in enumerate(documents)
        for chunk in split_chunks(document.text)
    )
    batches = map(list, group_by_size(chunks, lambda chunk: len(chunk[1]), CHUNK_CHARS))
    vocabulary, parts = create_vocabulary(), [np.empty(0, np.int32)]
    token_counts = [0] * len(documents)
    for corpus, chunk_sizes in map_in_processes(partial(_verbalize_chunks, lang=lang), batches):
        parts.append(encode_words(vocabulary, corpus.words)[corpus.ids])
        for index, token_count in chunk_sizes:
            token_counts[index] += token_count
        validate_vocabulary_size(len(vocabulary), documents[chunk_sizes[-1][0]].id)
    return Corpus(list(vocabulary), np.concatenate(parts)), token_counts


def validate_vocabulary_size(vocabulary_size: int, source_name: str) -> None:
    if vocabulary_size > MAX_VOCABULARY:
        raise AsradaptError(
            f"{source_name}: the vocabulary exceeds the limit of {MAX_VOCABULARY:,} distinct "
            "words. Train on fewer sources."
        )


def _verbalize_chunks(
    chunks: list[tuple[int, str]], lang: str
) -> tuple[Corpus, list[tuple[int, int]]]:
    """Return the corpus of `chunks`, and the document index and token count of each chunk."""
    sentences, chunk_sizes = [], []
    for index, text in chunks:
        chunk_sentences = spoken_sentences(text, lang)
        sentences += chunk_sentences
        chunk_sizes.append((index, sum(map(len, chunk_sentences)) + 2 * len(chunk_sentences)))
    return Corpus.from_sentences(sentences), chunk_sizes


def _discover_segments(
    corpus: TopicCorpus, documents: Sequence[Segment], lang: str
) -> Iterator[tuple[str, Segment]]:
    """Yield each discovered topic with a segment of `documents`, until all are covered."""
    from asradapt.topics.discovery import discover_topics

    all_starts = [np.flatnonzero(ids == BOS) for _, ids in documents]
    tokens_per_unit = 1
    if sum(map(len, all_starts)) > MAX_DISCOVERY_UNITS:
        tokens_per_unit = sum(len(ids) for _, ids in documents) // MAX_DISCOVERY_UNITS + 1
    units, unit_counts = [], [0]
    for (index, ids), starts in zip(documents, all_starts, strict=True):
        offsets = starts[mark_run_starts(starts // tokens_per_unit)].tolist()
        units += [Segment(index, ids[start:end]) for start, end in pairwise([*offsets, len(ids)])]
        unit_counts.append(len(units))

    texts = corpus.decode_segments(units)
    # `discover_topics` returns slices of its input, so a unit is recognized by identity.
    unit_indices = {id(text): index for index, text in enumerate(texts)}
    topics = discover_topics([texts[start:end] for start, end in pairwise(unit_counts)], lang)
    for topic, runs in topics.items():
        for run in runs:
            start = unit_indices[id(run[0])]
            ids = np.concatenate([unit.ids for unit in units[start : start + len(run)]])
            yield topic, Segment(units[start].document_index, ids)
