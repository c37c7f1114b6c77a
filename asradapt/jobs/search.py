"""`search`: find passages in documents and transcripts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np

from asradapt.analysis.passages import Passage, split_passage
from asradapt.analysis.retrieval.bm25 import Bm25Index, Ranking, select_top_indices
from asradapt.analysis.retrieval.query_expansion import get_expansion_method
from asradapt.errors import AsradaptError
from asradapt.jobs.document_batches import read_archive
from asradapt.system.paths import StrPath
from asradapt.text.languages.rules import parse_language_code
from asradapt.text.readers.files import read_json_lines

EXCERPT_CHARS = 300


@dataclass(frozen=True)
class Hit:
    id: str  # of the document
    source: str
    score: float
    passage: str
    start_s: float | None
    end_s: float | None


@dataclass(frozen=True)
class SearchResult:
    query: str
    added_terms: list[str]
    hits: list[Hit]


class Archive:
    """Documents, read and indexed once for any number of queries."""

    def __init__(
        self, sources: StrPath | Iterable[StrPath], *, expand: str = "kld", lang: str | None = None
    ) -> None:
        method = get_expansion_method(expand)
        self._index = Bm25Index(read_archive(sources), parse_language_code(lang or "en"), method)
        ids = [passage.document.id for passage in self._index.passages]
        self._ids, self._id_of_passage = np.unique(np.array(ids, object), return_inverse=True)

    def search(self, query: str, top: int = 10) -> SearchResult:
        """The best passages. A long document or a transcript can give several."""
        ranking = self._rank_passages(query, top)
        hits = []
        for index in select_top_indices(ranking.scores, top):
            excerpt = self._select_excerpt(self._index.passages[index], ranking)
            document, score = excerpt.document, float(ranking.scores[index])
            hits.append(
                Hit(
                    document.id,
                    document.source,
                    score,
                    excerpt.text,
                    excerpt.start_s,
                    excerpt.end_s,
                )
            )
        return SearchResult(query, ranking.added_words, hits)

    def rank_documents(self, query: str, top: int = 1000) -> list[tuple[str, float]]:
        """Document ids, best first, each with the score of its best passage."""
        scores = np.zeros(len(self._ids))
        np.maximum.at(scores, self._id_of_passage, self._rank_passages(query, top).scores)
        best = select_top_indices(scores, top)
        return list(zip(self._ids[best].tolist(), scores[best].tolist(), strict=True))

    def _rank_passages(self, query: str, top: int) -> Ranking:
        if top < 1:
            raise AsradaptError(f"top is {top}. Use a value of 1 or more.")
        return self._index.rank_passages(_validate_query(query))

    def _select_excerpt(self, passage: Passage, ranking: Ranking) -> Passage:
        """The sentence that matches best, and those after it in its paragraph that fit."""
        sentences = split_passage(passage, self._index.lang) or [passage]
        sentence_scores = [
            sum(
                ranking.weights.get(term, 0)
                for term in set(self._index.encode_text(sentence.text).tolist())
            )
            for sentence in sentences
        ]
        first, *rest = sentences[int(np.argmax(sentence_scores)) :]
        limit = first.start + EXCERPT_CHARS
        paragraph_end = passage.document.text.find("\n\n", first.end, limit)
        fitting = [
            sentence
            for sentence in rest
            if sentence.end <= (limit if paragraph_end < 0 else paragraph_end)
        ]
        return first.extend_to(fitting[-1]) if fitting else first


def search(
    sources: StrPath | Iterable[StrPath],
    query: str,
    *,
    top: int = 10,
    expand: str = "kld",
    lang: str | None = None,
) -> SearchResult:
    """The passages that best answer one query. For several queries, keep an `Archive`."""
    _validate_query(query)
    return Archive(sources, expand=expand, lang=lang).search(query, top)


def read_queries(path: StrPath) -> dict[str, str]:
    """Query texts by id, from JSON Lines. The id defaults to the line's number."""
    queries: dict[str, str] = {}
    for line, record in read_json_lines(Path(path)):
        name, text = str(record.get("id", line)), record.get("text", record.get("query"))
        if not isinstance(text, str) or not text.strip():
            raise AsradaptError(f'{path}: line {line} has no query. Put one in its "text" field.')
        if not name or name in queries:
            raise AsradaptError(f"{path}: line {line} has no unique id. Give each query one.")
        queries[name] = text
    if not queries:
        raise AsradaptError(f'{path}: no queries. Write one a line, as {{"text": "..."}}.')
    return queries


def format_trec_run(archive: Archive, queries: Mapping[str, str], top: int = 1000) -> Iterator[str]:
    """The lines of a run that trec_eval reads."""
    for name, query in queries.items():
        for rank, (document, score) in enumerate(archive.rank_documents(query, top), 1):
            yield f"{_escape_field(name)} Q0 {_escape_field(document)} {rank} {score:.7g} asradapt"


def _escape_field(text: str) -> str:
    """Percent-encode whitespace, which separates the columns of a TREC run."""
    if text.isalnum():
        return text
    return "".join(quote(character) if character.isspace() else character for character in text)


def _validate_query(query: str) -> str:
    if not query.strip():
        raise AsradaptError("the query is empty. Give some words to search for.")
    return query
