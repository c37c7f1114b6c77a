"""A sentence-level authorship classifier on words, bigrams and punctuation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from asradapt.ngram.corpus import Corpus
from asradapt.ngram.model import BOS, UNK
from asradapt.ngram.sorting import find_keys
from asradapt.system.parallel import map_in_threads
from asradapt.topics.calibration import Calibration, Floats
from asradapt.topics.linear import LinearClassifier
from asradapt.topics.text_batch import Indices, TextBatch

Tokens = Sequence[Sequence[str]]  # of each sentence

_TOKEN = re.compile(r"\w+|[^\w\s]")
_ASCII_REPLACEMENTS = {"’": "'", "‘": "'", "“": '"', "”": '"', "…": "...", "œ": "oe"}
_TYPOGRAPHIC_CHARACTER = re.compile(f"[{''.join(_ASCII_REPLACEMENTS)}]")
_DEFAULT_CALIBRATION = Calibration(weights=[4.0, 1.0], powers=[0.3, 0.3])
# Every fifth run of sentences is held out: adjacent sentences share a topic, so a random split
# would overestimate accuracy.
_RUN_SENTENCES = 10
_RUNS = 5
_BATCH_SENTENCES = 50_000


def tokenize_for_style(sentence: str) -> list[str]:
    """Words as written, in lower case, and punctuation marks."""
    return _TOKEN.findall(
        _TYPOGRAPHIC_CHARACTER.sub(lambda match: _ASCII_REPLACEMENTS[match[0]], sentence.lower())
    )


def encode_sentences(sentences: Tokens, word_ids: dict[str, int]) -> Corpus:
    """Encode `sentences` with `word_ids`. The returned corpus has an empty word list."""
    corpus = Corpus.from_sentences(sentences)
    return Corpus(
        [], np.array([word_ids.get(word, UNK) for word in corpus.words], np.int32)[corpus.ids]
    )


@dataclass(frozen=True, eq=False)
class _FeatureExtractor:
    word_ids: dict[str, int]
    pairs: NDArray[np.int64]  # the keys of the word pairs that were seen twice, ascending

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> _FeatureExtractor:
        keys, counts = np.unique(
            _compute_bigram_keys(corpus.ids, len(corpus.words)), return_counts=True
        )
        return cls({word: number for number, word in enumerate(corpus.words)}, keys[counts > 1])

    def count_features(self, ids: NDArray[np.int32]) -> sparse.csr_array:
        """[sentence, feature], damped."""
        cuts = np.flatnonzero(ids == BOS)[_BATCH_SENTENCES::_BATCH_SENTENCES]
        return sparse.vstack(
            list(map_in_threads(self._count_batch, np.split(ids, cuts))), format="csr"
        )

    def _count_batch(self, ids: NDArray[np.int32]) -> sparse.csr_array:
        vocabulary_size = len(self.word_ids)
        pair_indices = find_keys(self.pairs, _compute_bigram_keys(ids, vocabulary_size))
        pair_ids = np.where(pair_indices >= 0, vocabulary_size + pair_indices, UNK)
        feature_ids = np.stack([ids, pair_ids], axis=1).ravel().astype(np.int32)
        texts = TextBatch(feature_ids, 2 * np.diff(np.r_[np.flatnonzero(ids == BOS), len(ids)]))
        is_feature = (feature_ids > BOS) & np.repeat(ids != BOS, 2)
        counts = texts.filter_ids(is_feature).count_terms(vocabulary_size + len(self.pairs))
        counts.data = 1 + np.log(counts.data)
        return counts


def _compute_bigram_keys(ids: NDArray[np.int32], vocabulary_size: int) -> NDArray[np.int64]:
    return np.roll(ids, 1).astype(np.int64) * vocabulary_size + ids


class StyleModel:
    """The topic model's linear classifiers on style features, calibrated for equal priors."""

    def __init__(self, sentences_by_author: Sequence[Tokens]) -> None:
        sizes = [len(sentences) for sentences in sentences_by_author]
        author_count = len(sizes)
        labels = np.repeat(np.arange(author_count), sizes)
        corpus = Corpus.from_sentences(
            sentence for sentences in sentences_by_author for sentence in sentences
        )
        self._features = _FeatureExtractor.from_corpus(corpus)
        counts = self._features.count_features(corpus.ids)
        self._classifier = LinearClassifier.train(counts, labels, author_count)

        self._score_means, self._calibration = np.zeros((1, 1, author_count)), _DEFAULT_CALIBRATION
        is_held_out = np.concatenate(
            [np.arange(n) // _RUN_SENTENCES % _RUNS == _RUNS - 1 for n in sizes]
        )
        if len(set(labels[is_held_out])) == author_count:
            validation_classifier = LinearClassifier.train(
                counts[~is_held_out], labels[~is_held_out], author_count
            )
            rows = _sample_balanced_rows(np.flatnonzero(is_held_out), labels)
            scores = validation_classifier.compute_scores(counts[rows])
            # Removes both classifiers' bias toward the author with the most text.
            self._score_means = scores.mean(axis=1, keepdims=True)
            lengths = np.diff(counts.indptr)[rows]
            self._calibration = _DEFAULT_CALIBRATION.fit_parameters(
                scores - self._score_means, lengths, labels[rows]
            )

    def compute_probabilities(self, sentences: Tokens) -> Floats:
        """[sentence, author], with each sentence scored independently."""
        counts = self._features.count_features(
            encode_sentences(sentences, self._features.word_ids).ids
        )
        scores = self._classifier.compute_scores(counts) - self._score_means
        return self._calibration.compute_probabilities(scores, np.diff(counts.indptr))


def _sample_balanced_rows(rows: Indices, labels: Indices, row_count: int = 1000) -> Indices:
    """The same number of rows for every author, spread evenly, and repeated if need be."""
    groups = [rows[labels[rows] == author] for author in np.unique(labels)]
    row_count = min(row_count, max(map(len, groups)))
    return np.concatenate(
        [group[np.arange(row_count) * len(group) // row_count] for group in groups]
    )
