"""Sentences as one array of word ids."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, repeat

import numpy as np
from numpy.typing import NDArray

from asradapt.ngram.batches import split_batches
from asradapt.ngram.model import BOS, EOS, NO_WORD, SPECIAL_WORDS, UNK
from asradapt.ngram.sorting import mark_run_starts

PASSAGE_TOKENS = 500  # text is held out in runs, since neighbouring sentences resemble each other


def create_vocabulary() -> defaultdict[str, int]:
    """Return a mapping that assigns the next free id to each new word on lookup."""
    return defaultdict(count(len(SPECIAL_WORDS)).__next__, zip(SPECIAL_WORDS, count()))


def encode_words(vocabulary: dict[str, int], words: Iterable[str]) -> NDArray[np.int32]:
    return np.fromiter(map(vocabulary.__getitem__, words), np.int32)


def count_ids(ids: NDArray[np.int32], vocabulary_size: int) -> NDArray[np.int64]:
    counts = np.zeros(vocabulary_size, np.int64)
    for batch in split_batches(len(ids), 1 << 22):  # bincount copies its input to 64 bits
        counts += np.bincount(ids[batch], minlength=vocabulary_size)
    return counts


@dataclass(frozen=True)
class Corpus:
    """`words` begins with `SPECIAL_WORDS`. `ids` holds each sentence as BOS w1 ... wn EOS."""

    words: list[str]
    ids: NDArray[np.int32]

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[str]]) -> Corpus:
        vocabulary = create_vocabulary()
        start, end = [SPECIAL_WORDS[BOS]], [SPECIAL_WORDS[EOS]]
        parts = chain.from_iterable((start, sentence, end) for sentence in sentences)
        ids = encode_words(vocabulary, chain.from_iterable(parts))
        return cls(list(vocabulary), ids)

    @classmethod
    def concatenate(cls, corpora: Iterable[Corpus]) -> Corpus:
        vocabulary = create_vocabulary()
        parts = [encode_words(vocabulary, corpus.words)[corpus.ids] for corpus in corpora]
        return cls(list(vocabulary), np.concatenate([np.empty(0, np.int32), *parts]))

    def count_words(self) -> NDArray[np.int64]:
        return count_ids(self.ids, len(self.words))

    def filter_vocabulary(self, kept: NDArray[np.bool_]) -> Corpus:
        """Return the corpus with the words outside the mask `kept` mapped to <unk>."""
        kept = kept | (np.arange(len(kept)) < len(SPECIAL_WORDS))
        if kept.all():
            return self
        new_ids = np.where(kept, np.cumsum(kept) - 1, UNK).astype(np.int32)
        return Corpus([self.words[i] for i in np.flatnonzero(kept).tolist()], new_ids[self.ids])

    def drop_unused_words(self) -> Corpus:
        """Return the corpus without the vocabulary entries that never occur in it."""
        return self.filter_vocabulary(self.count_words() > 0)

    def in_vocabulary(self, word_ids: dict[str, int]) -> Corpus:
        """Return the corpus in the ids of `word_ids`. Out-of-vocabulary words become <unk>."""
        new_ids = np.fromiter(map(word_ids.get, self.words, repeat(UNK)), np.int32)
        return Corpus(list(word_ids), new_ids[self.ids])

    def split_held_out(self, max_tokens: int) -> tuple[Corpus, Corpus]:
        """Return a 90/10 training and held-out split of an even sample of about `max_tokens`."""
        starts = np.flatnonzero(self.ids == BOS)
        passages = np.cumsum(mark_run_starts(starts // PASSAGE_TOKENS))
        sample_fraction = min(1, max_tokens / max(len(self.ids), 1))
        sample_indices = (passages * sample_fraction).astype(np.int64)
        sampled = sample_indices > ((passages - 1) * sample_fraction).astype(np.int64)
        lengths = np.diff(starts, append=len(self.ids))
        is_training = np.repeat(sampled & (sample_indices % 10 != 5), lengths)
        is_held_out = np.repeat(sampled & (sample_indices % 10 == 5), lengths)
        return Corpus(self.words, self.ids[is_training]), Corpus(self.words, self.ids[is_held_out])

    def ngrams(self, order: int) -> NDArray[np.int32]:
        """Return a row per word and sentence end: its history, padded with NO_WORD, then itself."""
        positions = np.flatnonzero(self.ids != BOS)
        result = np.full((len(positions), order), NO_WORD, np.int32)
        rows = np.arange(len(positions))
        for column in reversed(range(order)):
            words = self.ids[positions]
            result[rows, column] = words
            rows, positions = rows[words != BOS], positions[words != BOS] - 1
        return result
