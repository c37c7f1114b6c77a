"""`perplexity`: how well a profile, or a single ARPA file, predicts some text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.components import Components
from asradapt.adapt.mixture import Mixture
from asradapt.adapt.ngram_batch import NgramBatch
from asradapt.errors import AsradaptError
from asradapt.evaluation.lambda_sweep import LambdaSweep
from asradapt.jobs.document_batches import map_batches
from asradapt.ngram.arpa import read_arpa
from asradapt.ngram.batches import split_batches
from asradapt.ngram.model import UNK
from asradapt.profile.store import Profile, to_profile
from asradapt.system.paths import StrPath, to_paths
from asradapt.text.documents import Document, SkippedFile, read_documents
from asradapt.text.languages.rules import parse_language_code
from asradapt.text.spoken import Sentences, spoken_sentences

TASK_CHARACTERS = 30_000  # per worker task
BATCH_SENTENCES = 500


@dataclass(frozen=True)
class Perplexity:
    """Every model scores the same tokens: the words that the profile knows, and sentence ends."""

    tokens: int
    oov: int  # words that are excluded, because no model has them
    general: float
    topic: float
    adapted: float


@dataclass(frozen=True)
class PerplexityReport(Perplexity):
    topics: dict[str, Perplexity] = field(default_factory=dict)  # by the documents' own labels
    documents: list[tuple[str, Perplexity]] = field(default_factory=list)
    sweep: dict[str, list[float]] = field(default_factory=dict)  # for each of LAMBDAS
    left_out: list[SkippedFile] = field(default_factory=list)


def perplexity(
    sources: StrPath | Sequence[StrPath],
    profile: Profile | StrPath,
    *,
    lang: str | None = None,
    tokenized: bool = False,
    sweep: bool = False,
    morphology: bool = False,
) -> PerplexityReport:
    """Score each document from a fresh state. `profile` may also be an ARPA file.

    With `tokenized`, each line is a sentence that is split at spaces and not normalized.
    `morphology` adds the morphological LM to all three perplexities.
    """
    paths = to_paths(sources)
    left_out: list[SkippedFile] = []
    scorer: _ArpaScorer | _ProfileScorer
    if not isinstance(profile, Profile) and Path(profile).is_file():
        if sweep:
            raise AsradaptError(f"{profile}: --sweep needs topics. Give a profile directory.")
        scorer = _ArpaScorer(Path(profile), parse_language_code(lang or "en"))
    else:
        scorer = _ProfileScorer(Components(to_profile(profile), morphology=morphology), sweep)

    def score_batch(batch: list[Document]) -> list[_DocumentScore]:
        texts = (
            (document, _split_sentences(document, scorer.lang, tokenized)) for document in batch
        )
        return [
            scorer.score_document(document, sentences) for document, sentences in texts if sentences
        ]

    documents: list[tuple[str, Perplexity]] = []
    topics: defaultdict[str | None, NDArray] = defaultdict(lambda: np.zeros(5))
    sweeps = LambdaSweep()
    input_documents = read_documents(paths, left_out=left_out, keep_duplicates=True)
    for result in map_batches(score_batch, input_documents, TASK_CHARACTERS):
        documents.append((result.id, _compute_perplexity(result.sums)))
        topics[result.topic] += result.sums
        sweeps.merge_sums(result.sweep)
    if not documents:
        raise AsradaptError(f"{', '.join(map(str, paths))}: no words to score. Give a text file.")
    return PerplexityReport(
        **vars(_compute_perplexity(np.sum(list(topics.values()), axis=0))),
        topics={name: _compute_perplexity(topics[name]) for name in sorted(filter(None, topics))},
        documents=documents,
        sweep=sweeps.compute_perplexities(),
        left_out=left_out,
    )


class _DocumentScore(NamedTuple):
    id: str
    topic: str | None
    sums: NDArray[np.float64]  # tokens, unknown words, and the three log likelihoods
    sweep: LambdaSweep


class _ProfileScorer:
    def __init__(self, components: Components, sweep: bool) -> None:
        self.lang = components.profile.lang
        self._components, self._runs_sweep = components, sweep

    def score_document(self, document: Document, sentences: Sentences) -> _DocumentScore:
        mixture = Mixture(self._components)
        sums = np.zeros(5)
        parts = [sentences[batch] for batch in split_batches(len(sentences), BATCH_SENTENCES)]
        for scores in map(mixture.observe_sentences, parts):
            sums += _sum_log_probs(
                np.log([scores.general, scores.topic, scores.adapted]), scores.is_known
            )
        sweep = LambdaSweep()
        if self._runs_sweep:
            has_known_label = document.topic in self._components.profile.topics
            topic = document.topic if has_known_label else mixture.tracker.topic
            for part in parts:
                sweep.add_sentences(self._components, part, topic)
        return _DocumentScore(document.id, document.topic, sums, sweep)


class _ArpaScorer:
    """One static model, so the three perplexities are equal."""

    def __init__(self, path: Path, lang: str) -> None:
        self.lang = lang
        self._model = read_arpa(path)

    def score_document(self, document: Document, sentences: Sentences) -> _DocumentScore:
        tokens = NgramBatch.from_sentences(sentences, self._model.word_ids, self._model.order)
        log_probs = self._model.log10_probs(tokens.ngrams) * np.log(10)
        sums = _sum_log_probs(np.tile(log_probs, (3, 1)), tokens.words != UNK)
        return _DocumentScore(document.id, document.topic, sums, LambdaSweep())


def _split_sentences(document: Document, lang: str, tokenized: bool) -> Sentences:
    if tokenized:
        return list(filter(None, map(str.split, document.text.splitlines())))
    return spoken_sentences(document.text, lang)


def _sum_log_probs(log_probs: NDArray, is_known: NDArray) -> NDArray[np.float64]:
    return np.array([is_known.sum(), (~is_known).sum(), *log_probs[:, is_known].sum(axis=1)])


def _compute_perplexity(sums: NDArray) -> Perplexity:
    return Perplexity(int(sums[0]), int(sums[1]), *np.exp(-sums[2:] / sums[0]).tolist())
