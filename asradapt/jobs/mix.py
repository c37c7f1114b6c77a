"""`mix`: several ARPA models to one."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.ngram.arpa import read_arpa, validate_arpa_output, write_arpa
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.corpus_reader import read_corpus
from asradapt.ngram.mixing import fit_weights, interpolate, merge_vocabularies, normalize_weights
from asradapt.ngram.model import BOS, EOS, SPECIAL_WORDS, UNK
from asradapt.ngram.pruning import prune_entropy, validate_pruning_options
from asradapt.system.paths import StrPath, to_paths

log = logging.getLogger(__name__)

MAX_MODELS = 200
MAX_TUNING_TOKENS = 500_000  # an even sample of a longer text fits the weights as well


@dataclass(frozen=True)
class Tuning:
    """Perplexity on the tuning text. Out-of-vocabulary words are counted separately."""

    tokens: int
    oov: int
    model_perplexities: tuple[float, ...]
    perplexity: float  # of the model that was written


@dataclass(frozen=True)
class Mix:
    path: Path
    weights: tuple[float, ...]
    ngrams: tuple[int, ...]  # of each order
    tuning: Tuning | None


def mix(
    models: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    weights: Sequence[float] | None = None,
    tune: StrPath | Iterable[StrPath] | None = None,
    tokenized: bool | None = None,
    lang: str = "en",
    by_history: bool = False,
    max_ngrams: int | None = None,
    prune: float = 0.0,
) -> Mix:
    """Interpolate ARPA files into one normalized ARPA file.

    Give `weights`, or text to `tune` them on; with neither they are equal. That text is read as
    `tokenized` or in spoken form: by default, whichever way the models know more of its words.
    """
    paths, output = to_paths(models), Path(output)
    texts = [] if tune is None else to_paths(tune)
    if not 1 <= len(paths) <= MAX_MODELS:
        raise AsradaptError(f"{len(paths)} models were named. Name from 1 to {MAX_MODELS}.")
    if texts and weights is not None:
        raise AsradaptError("Both weights and text to tune them on were given. Give only one.")
    mixture_weights = normalize_weights(
        [1] * len(paths) if weights is None else weights, len(paths)
    )
    validate_pruning_options(max_ngrams, prune)
    validate_arpa_output(output, paths + texts)

    loaded = [read_arpa(path, keep_case=True) for path in paths]
    is_upper_case = all(model.is_upper_case for model in loaded)
    if not is_upper_case:
        loaded = [model.to_lower_case() if model.is_upper_case else model for model in loaded]
    if texts:
        vocabulary, members = merge_vocabularies(loaded)
        corpus = _read_tuning_corpus(texts, vocabulary, tokenized, lang, is_upper_case)
        ngrams = corpus.ngrams(max(model.order for model in loaded))
        ngrams = ngrams[ngrams[:, -1] != UNK]
        tokens, oov = len(ngrams), int(np.count_nonzero(corpus.ids == UNK))
        if tokens > MAX_TUNING_TOKENS:
            ngrams = np.random.default_rng(0).choice(ngrams, MAX_TUNING_TOKENS, replace=False)
        probs = np.column_stack([member.compute_probs(ngrams) for member in members])
        mixture_weights = fit_weights(probs)

    mixed = interpolate(loaded, mixture_weights, by_history=by_history)
    mixed = prune_entropy(mixed, max_ngrams, threshold=prune)
    write_arpa(mixed, output)
    tuning = None
    if texts:
        model_perplexities = tuple(
            _compute_perplexity(np.log10(column.clip(1e-99))) for column in probs.T
        )
        tuning = Tuning(
            tokens, oov, model_perplexities, _compute_perplexity(mixed.log10_probs(ngrams))
        )
    return Mix(output, tuple(mixture_weights.tolist()), mixed.counts, tuning)


def _compute_perplexity(log10_probs: NDArray[np.float64]) -> float:
    return float(10 ** -max(log10_probs.mean(), -99))


def _read_tuning_corpus(
    texts: list[Path],
    vocabulary: dict[str, int],
    tokenized: bool | None,
    lang: str,
    is_upper_case: bool,
) -> Corpus:
    """Return `texts` in the ids of `vocabulary`."""
    if tokenized is None and not all(text.is_file() or text.is_dir() for text in texts):
        tokenized = True  # a pipe can be read only once
    candidates = []
    for is_tokenized in (True, False) if tokenized is None else (tokenized,):
        corpus = read_corpus(texts, tokenized=is_tokenized, lang=lang)
        if is_upper_case:
            upper = [word if word in SPECIAL_WORDS else word.upper() for word in corpus.words]
            corpus = Corpus(upper, corpus.ids)
        corpus = corpus.in_vocabulary(vocabulary)
        words = corpus.ids[(corpus.ids != BOS) & (corpus.ids != EOS)]
        candidates.append((float(np.mean(words != UNK)), is_tokenized, corpus))
    coverage, is_tokenized, corpus = max(candidates, key=lambda candidate: candidate[:2])
    if not coverage:
        raise AsradaptError(f"{texts[0]}: the models know none of its words. Tune on other text.")
    mode = "as tokenized" if is_tokenized else "in spoken form"
    log.info("Tuning on the text %s; the models know %.1f%% of its words.", mode, 100 * coverage)
    return corpus
