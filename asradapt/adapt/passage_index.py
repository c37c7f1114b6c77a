"""A TF-IDF index of a profile's training passages, with per-word statistics."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from asradapt.ngram.model import BOS, EOS

RETRIEVED_PASSAGE_COUNT = 24
MAX_DOCUMENT_FREQUENCY = 0.15  # words in a larger fraction of passages are not indexed
MAX_SALIENT_FREQUENCY = 3e-4  # more frequent words get less weight in the unigram cache
FREQUENCY_FLOOR = 1e-5  # added to a word's frequency, to bound a rare word's factor
FACTOR_SCALE = 1e-3  # brings the factors of a passage of a few hundred words near 1


@dataclass(frozen=True)
class PassageIndex:
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    stems: NDArray[np.int32]  # each word's stem id
    log_counts: NDArray[np.float64]
    salience: NDArray[np.float64]  # how predictive a word is of its own recurrence
    successor_salience: NDArray[np.float64]  # the mean salience of a word's successors
    idf: NDArray[np.float32]
    vectors: sparse.csr_array  # [word, passage]: tf-idf, of length 1 for each passage
    unit_factors: sparse.csr_array  # a row per word, then per passage; a column per word, then stem

    @classmethod
    def from_corpus(cls, ids: NDArray, offsets: NDArray, stems: NDArray) -> PassageIndex:
        passage_count, word_count = len(offsets) - 1, len(stems)
        # Empty passages are appended, so that every search returns equally many.
        offsets = np.pad(offsets, (0, RETRIEVED_PASSAGE_COUNT), mode="edge")
        entries = np.ones(len(ids), np.float32), ids, offsets.astype(np.int32)
        term_counts = sparse.csr_array(entries, (len(offsets) - 1, word_count)).T.tocsr()
        term_counts.sum_duplicates()
        counts, document_frequencies = (
            np.bincount(ids, minlength=word_count),
            np.diff(term_counts.indptr),
        )

        recurrence = (counts - document_frequencies + 0.6) / (
            counts + 3
        )  # how often it recurs in a passage
        salience = recurrence / (1 + counts / max(MAX_SALIENT_FREQUENCY * len(ids), 20))
        salience[BOS : EOS + 1] = 0
        successor_salience = (np.bincount(ids[:-1], salience[ids[1:]], word_count) + 0.2) / (
            counts + 1
        )
        factors = _compute_unit_factors(counts, stems)
        factors = sparse.vstack([factors, term_counts.T.tocsr() @ factors], "csr")

        is_useful = (document_frequencies <= max(MAX_DOCUMENT_FREQUENCY * passage_count, 2)) & (
            salience > 0
        )
        idf = (np.log((passage_count + 1) / (document_frequencies + 0.5)) * is_useful).astype(
            np.float32
        )
        term_counts.data = (1 + np.log(term_counts.data)) * np.repeat(idf, document_frequencies)
        term_counts.eliminate_zeros()
        term_counts.data /= np.sqrt(np.bincount(term_counts.indices, term_counts.data**2))[
            term_counts.indices
        ]
        return cls(
            ids,
            offsets,
            stems,
            np.log1p(counts),
            salience,
            successor_salience,
            idf,
            term_counts,
            factors,
        )

    def find_nearest(self, words: NDArray, counts: NDArray[np.float32]) -> tuple[NDArray, NDArray]:
        """For each column of `counts` of `words`, return passages and cosines, best first."""
        indexed = np.flatnonzero(self.idf[words])
        words, counts = words[indexed], counts[indexed]
        queries = ((counts > 0) + np.log(np.maximum(counts, 1))) * self.idf[words, None]
        products = np.ascontiguousarray((self.vectors[words].T @ queries).T)
        best = np.argpartition(-products, RETRIEVED_PASSAGE_COUNT - 1)[:, :RETRIEVED_PASSAGE_COUNT]
        rows = np.arange(len(best))[:, None]
        best = best[rows, np.argsort(-products[rows, best], kind="stable")]
        lengths = np.maximum(np.linalg.norm(queries, axis=0), 1e-9)
        return best, products[rows, best] / lengths[:, None]

    def compute_scaling_factors(
        self, passages: NDArray, masses: NDArray, words: NDArray, counts: NDArray
    ) -> NDArray[np.float32]:
        """Return [word, column]: its count in `passages` and `words`, over its frequency."""
        word_count = len(self.stems)
        rows = self.unit_factors[np.concatenate([words, passages + word_count])]
        word_and_stem_factors = rows.T @ np.concatenate([counts, masses])
        result = word_and_stem_factors[word_count:].take(self.stems, axis=0)
        result += word_and_stem_factors[:word_count]
        return result


def _compute_unit_factors(counts: NDArray, stems: NDArray) -> sparse.csr_array:
    """Return what one occurrence adds to a word's factor and, in later columns, to its stem's."""
    word_count, words = len(stems), np.arange(EOS + 1, len(stems), dtype=np.int32)
    total = max(counts.sum(), 1)
    frequencies, floor = counts / total, max(FREQUENCY_FLOOR, 1 / total)
    background_probs = np.r_[frequencies[words], np.bincount(stems, frequencies)[stems[words]]]
    coordinates = np.tile(words, 2), np.r_[words, word_count + stems[words]].astype(np.int32)
    factors = (FACTOR_SCALE / (background_probs + floor)).astype(np.float32)
    return sparse.csr_array((factors, coordinates), (word_count, word_count + stems.max() + 1))
