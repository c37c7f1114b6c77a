"""Ranking passages against a query by BM25, with query expansion (Bigi 2000, chapter VI)."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, groupby

import numpy as np
from scipy import sparse

from asradapt.analysis.passages import Passage, create_document_passage, split_passage
from asradapt.analysis.retrieval.query_expansion import METHODS, ExpansionMethod, FeedbackStatistics
from asradapt.ngram.batches import split_batches
from asradapt.system.parallel import map_in_processes
from asradapt.text.documents import Document
from asradapt.text.spoken import verbalize_text
from asradapt.topics.calibration import Floats
from asradapt.topics.linear import compute_tfidf_vectors
from asradapt.topics.terms import FIRST_TERM, Ids, TermVocabulary
from asradapt.topics.text_batch import Indices, TextBatch

# A long document is about many things, and a transcript is searched for a moment in it.
MAX_WHOLE_CHARS = 5000
PASSAGE_CHARS = 1000
_BATCH_PASSAGES = 500
COMPARED_PASSAGES = 200
NEIGHBOR_COUNT = 12
_SELF_SIMILARITY = 0.05  # so that a passage with no similar neighbor keeps its score
# For `select_relevant_documents`: fractions of the top matches' mean score, and of their median
# similarity to each other.
MIN_SCORE_RATIO = 0.3
MIN_SIMILARITY_RATIO = 0.35
# Paths, addresses and code are never said aloud, but people search for their parts.
_JOINERS = re.compile(r"[_/\\@`<>=]")


@dataclass(frozen=True)
class Ranking:
    scores: Floats  # [passage]; zero if it holds no term of the query
    weights: dict[int, float]  # of each term in the expanded query
    added_words: list[str]


def tokenize_for_search(text: str, lang: str) -> list[str]:
    return verbalize_text(_JOINERS.sub(" ", text), lang)


def select_top_indices(scores: Floats, limit: int) -> Indices:
    """Return the indices of the `limit` highest positive scores. Ties keep their order."""
    indices = np.flatnonzero(scores > 0)
    if len(indices) > limit:
        indices = indices[scores[indices] >= np.partition(scores[indices], -limit)[-limit]]
    return indices[np.argsort(-scores[indices], kind="stable")][:limit]


class Bm25Index:
    """Passages as counts of stems. Stop words are indexed separately, for queries of stop words."""

    def __init__(self, documents: Iterable[Document], lang: str, method: ExpansionMethod) -> None:
        self.lang, self.method = lang, method
        self.passages = [
            passage for document in documents for passage in _split_document(document, lang)
        ]
        lengths: list[int] = []

        def tokenize_batch(batch: slice) -> list[list[str]]:
            return [tokenize_for_search(passage.text, lang) for passage in self.passages[batch]]

        def iterate_words() -> Iterator[list[str]]:  # few passages' words in memory at a time
            for word_lists in map_in_processes(
                tokenize_batch, split_batches(len(self.passages), _BATCH_PASSAGES)
            ):
                lengths.extend(map(len, word_lists))
                yield from word_lists

        self._terms, forms = TermVocabulary.learn_forms(iterate_words(), lang)
        texts = TextBatch(self._map_to_columns(forms), np.array(lengths, np.int64))
        counts = texts.count_terms(len(self._terms.term_of_form))
        self._counts = counts[:, : len(self._terms)]
        self._lengths = np.maximum(self._counts.sum(axis=1, dtype=np.float64), 1)
        self._postings = self._saturate_counts(counts, self._lengths).tocsc()
        document_frequencies = np.diff(self._postings.indptr)
        # Equation VI.13, plus one inside the logarithm so that no weight is negative.
        self._idf = np.log1p(
            (len(lengths) - document_frequencies + 0.5) / (document_frequencies + 0.5)
        )
        totals = counts.sum(axis=0, dtype=np.float64)
        self._collection_probs = totals / max(self._lengths.sum(), 1)
        self._burstiness = totals / np.maximum(document_frequencies, 1)

    def encode_text(self, text: str) -> Ids:
        return self._map_to_columns(self._terms.encode_forms(tokenize_for_search(text, self.lang)))

    def rank_passages(self, query: str) -> Ranking:
        method = self.method
        terms, weights = self._weight_query_terms(query)
        scores = self._postings[:, terms] @ weights
        added_words = []
        if method.term_score and scores.any():
            added, added_weights = self._expand_query(scores)
            added_words = [self._terms.spellings[t] for t in added[~np.isin(added, terms)]]
            scores += self._postings[:, added] @ added_weights
            terms, weights = np.r_[terms, added], np.r_[weights, added_weights]
        if method.regularization_weight:
            self._regularize_scores(scores)
        by_term = dict.fromkeys(terms.tolist(), 0.0)
        for term, weight in zip(terms.tolist(), weights.tolist(), strict=True):
            by_term[term] += weight
        return Ranking(scores, by_term, added_words)

    @cached_property
    def vectors(self) -> sparse.csr_array:
        """[passage, term], of length 1."""
        weights = self._saturate_counts(self._counts, self._lengths)
        return compute_tfidf_vectors(weights, self._idf[: len(self._terms)].astype(np.float32))

    def _map_to_columns(self, forms: Ids) -> Ids:
        terms = self._terms.term_of_form[forms]
        return np.where(terms >= FIRST_TERM, terms, forms)

    def _saturate_counts(self, counts: sparse.csr_array, lengths: Floats) -> sparse.csr_array:
        """Equation VI.12."""
        k1, b = self.method.k1, self.method.b
        mean_length = self._lengths.mean() if self.passages else 1
        damping = np.repeat(k1 * (1 - b + b * lengths / mean_length), np.diff(counts.indptr))
        weights = ((k1 + 1) * counts.data / (damping + counts.data)).astype(np.float32)
        return sparse.csr_array((weights, counts.indices, counts.indptr), counts.shape)

    def _weight_query_terms(self, query: str) -> tuple[Ids, Floats]:
        """Return the query's term ids and their weights, which sum to 1."""
        ids = self.encode_text(query)
        is_content = (ids > 0) & (ids < len(self._terms))  # an unknown word is content too
        if is_content.any():
            # Number words are stop words, but someone who types digits means them.
            numbers = self.encode_text(
                " ".join(t for t in query.split() if any(map(str.isdigit, t)))
            )
            ids = ids[is_content | np.isin(ids, numbers)]
        terms, counts = np.unique(ids[ids >= FIRST_TERM], return_counts=True)
        k3 = self.method.k3
        weights = (k3 + 1) * counts / (k3 + counts) * self._idf[terms]  # equation VI.13
        weights *= self._burstiness[terms] ** self.method.burstiness_power
        return terms, weights / weights.sum()

    def _expand_query(self, scores: Floats) -> tuple[Ids, Floats]:
        """The terms to add, best first, and their weights."""
        method = self.method
        assert method.term_score
        best = select_top_indices(scores, method.documents)
        counts, lengths = self._counts[best], self._lengths[best]
        document_weights = (scores[best] / scores[best[0]]) ** method.score_power
        document_weights = document_weights if method.score_power else lengths
        terms, indices, document_frequencies = np.unique(
            counts.indices, return_inverse=True, return_counts=True
        )
        occurrence_weights = np.repeat(
            document_weights / document_weights.sum() / lengths, np.diff(counts.indptr)
        )
        feedback = FeedbackStatistics(
            weight=np.bincount(indices, self._saturate_counts(counts, lengths).data)
            * self._idf[terms],
            feedback_prob=np.bincount(indices, counts.data * occurrence_weights).astype(np.float64),
            collection_prob=self._collection_probs[terms],
        )
        needed = min(method.min_documents, len(best) / 4)
        term_scores = method.term_score(feedback) * (document_frequencies >= needed)
        selection = select_top_indices(term_scores, method.terms)
        weights = term_scores[selection] * self._idf[terms[selection]] ** method.idf_power
        return terms[selection], method.added_weight * weights / weights.sum()

    def _regularize_scores(self, scores: Floats) -> None:
        """Move each top score toward those of the most similar passages, in place.

        Similar passages tend to be relevant to the same queries (Diaz's score regularization).
        """
        best = select_top_indices(scores, COMPARED_PASSAGES)
        if len(best) < COMPARED_PASSAGES:  # too few matches for meaningful neighbors
            return
        vectors = self.vectors[best]
        similarity = (vectors @ vectors.T).toarray()
        np.fill_diagonal(similarity, 0)
        nearest = np.argpartition(-similarity, NEIGHBOR_COUNT, axis=1)[:, :NEIGHBOR_COUNT]
        neighbor_weights = np.take_along_axis(similarity, nearest, axis=1) ** 2
        gaps = scores[best][nearest] - scores[best, None]
        adjustments = (neighbor_weights * gaps).sum(axis=1) / (
            neighbor_weights.sum(axis=1) + _SELF_SIMILARITY
        )
        scores[best] += self.method.regularization_weight * adjustments


def _split_document(document: Document, lang: str) -> Iterator[Passage]:
    if len(document.text) <= (PASSAGE_CHARS if document.times else MAX_WHOLE_CHARS):
        yield create_document_passage(document)
        return
    passage_chars = len(document.text) / -(-len(document.text) // PASSAGE_CHARS)
    sentences = split_passage(create_document_passage(document), lang)
    for _, group in groupby(
        sentences, lambda sentence: (sentence.start + sentence.end) / 2 // passage_chars
    ):
        run = list(group)
        yield run[0].extend_to(run[-1])


def select_relevant_documents(
    documents: Sequence[Document], query: str, lang: str
) -> list[Document]:
    """The documents on the subject of `query`; of a long one, only the passages that are."""
    index = Bm25Index(documents, lang, METHODS["kld"])
    scores = index.rank_passages(query).scores
    if not scores.any():
        return []
    selection = scores >= MIN_SCORE_RATIO * scores[select_top_indices(scores, 10)].mean()
    # Most text on a subject never names it, so the good matches serve as examples of it.
    example_count = int(selection.sum())
    direction = index.vectors[selection].mean(axis=0) - index.vectors.mean(axis=0)
    similarity_to_examples = (
        index.vectors @ direction - selection / example_count
    )  # excludes each example's self-similarity
    median_similarity = np.median(similarity_to_examples[selection])
    if median_similarity > 0:
        selection |= similarity_to_examples >= MIN_SIMILARITY_RATIO * median_similarity

    selected = []
    for _, group in groupby(compress(index.passages, selection), lambda part: id(part.document)):
        parts = list(group)
        document = parts[0].document
        text = "\n\n".join(document.text[part.start : part.end] for part in parts)
        selected.append(replace(document, text=text, times=()))
    return selected
