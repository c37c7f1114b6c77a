"""A model of words as a stem and an affix rule, to mix with a model of whole words.

    P(word | history) = P(stem | history) x P(word | stem, history)

Both factors learn from every form of a word at once, and from the class of the previous word.
Words share a class if the same rules tend to follow them, which captures agreement.
"""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from asradapt.errors import CORRUPT_FILE_ERRORS, AsradaptError
from asradapt.ngram.affixes import compute_stem_and_rule_ids
from asradapt.ngram.backoff_weights import exp10
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.factored_lm import FEATURE_BITS, Chain, Level, compute_chain_probs, fit_chain
from asradapt.ngram.kl_kmeans import cluster_rows, count_pairs
from asradapt.ngram.mixing import fit_weights
from asradapt.ngram.model import BOS, UNK
from asradapt.system.atomic import write_file_atomically
from asradapt.system.paths import StrPath

# Chosen on a twentieth of the Arabic benchmark's training text.
CLASS_COUNT = 64
CLUSTERING_STEPS = 5
SCALING_STEPS = 3
RARE_COUNT = 5  # a word seen less often takes the class of its rule
UNSEEN_COUNT = 0.5

MIN_PERPLEXITY_REDUCTION = 0.01  # of held-out perplexity; less is not worth the time and space
EXTENDED_CHAINS_MIN_REDUCTION = 0.12  # from here on, the extended chains justify their doubled cost
MIN_HELD_OUT_TOKENS = 300
VALIDATION_SAMPLE_TOKENS = 600_000
MAX_TOKENS = 20_000_000

_ARRAYS = ("stems", "rules", "classes", "form_counts", "stem_probs", "rule_factors")

# How the stem and the form back off. "1" is the previous word and "2" the one before it.
_STEM = Chain(("stem 1", "class 1", "stem 2"), (Chain(("stem 2",)), Chain(("class 1",))))
_FORM = Chain(("stem, stem 1", "class 1"))
_EXTENDED_STEM = Chain((), (_STEM, Chain(("stem 2", "stem 1"), (Chain(("stem 1",)),), 0.25)))
_EXTENDED_FORM = Chain(
    ("stem, stem 1", "class 1", "stem 2"), (Chain(("stem, stem 2",)), Chain(("stem, class 1",)))
)


@dataclass(frozen=True)
class MorphologicalModel:
    """Sums to 1 over `words`, which are those of `estimate_model` on the same corpus."""

    words: list[str]
    order: int
    has_extended_chains: bool
    weight: float  # its mixture weight against the word model
    stems: NDArray[np.int32]  # this and the next three have an entry for each word
    rules: NDArray[np.int32]
    classes: NDArray[np.int32]
    form_counts: NDArray[np.float32]
    stem_probs: NDArray[np.float32]
    rule_factors: NDArray[np.float32]  # [rule, class]: how a class favours a rule after it
    levels: list[Level]  # of the stem's chain, then the form's

    @classmethod
    def train(
        cls, corpus: Corpus, lang: str, order: int = 3, *, has_extended_chains: bool = False
    ) -> MorphologicalModel:
        """Train on `corpus`. The context is one word if `order` is 2, and otherwise two."""
        corpus = corpus.drop_unused_words()
        if len(corpus.words) > 1 << FEATURE_BITS:
            raise AsradaptError(f"Over {1 << FEATURE_BITS:,} different words. Use less text.")
        stems, rules = compute_stem_and_rule_ids(corpus.words, lang)
        ngrams = corpus.ngrams(3)
        classes = _cluster_words(ngrams, rules)
        words = ngrams[:, -1].copy()
        features = _extract_features(ngrams, stems, classes, order)
        del ngrams

        stem_chain, form_chain = _get_chains(has_extended_chains)
        outcomes, all_tokens = stems[words], np.arange(len(words), dtype=np.int32)
        stem_levels, tokens = fit_chain(stem_chain, features, outcomes, all_tokens)
        stem_probs = _count_with_floor(outcomes[tokens], int(stems.max()) + 1)
        stem_probs[stems[BOS]] = 0
        stem_probs /= stem_probs.sum(dtype=np.float64)

        form_features = _FormFeatures(features, outcomes)
        form_levels, tokens = fit_chain(form_chain, form_features, words, all_tokens)
        form_counts = _count_with_floor(words[tokens], len(stems))
        factors = _fit_rule_factors(
            stems, rules, form_counts, words[tokens], features["class 1"][tokens]
        )
        arrays = stems, rules, classes, form_counts, stem_probs, factors
        return cls(
            corpus.words, order, has_extended_chains, 0.5, *arrays, stem_levels + form_levels
        )

    @classmethod
    def train_if_useful(
        cls, corpus: Corpus, lang: str, order: int = 3
    ) -> MorphologicalModel | None:
        """Return the model with its weight fitted, or None unless it lowers held-out perplexity."""
        if order < 2 or len(corpus.ids) > MAX_TOKENS or len(corpus.words) > 1 << FEATURE_BITS:
            return None
        training, held_out = corpus.split_held_out(VALIDATION_SAMPLE_TOKENS)
        word_model = estimate_model(training, order)
        ngrams = held_out.in_vocabulary(word_model.word_ids).ngrams(max(order, 3))
        ngrams = ngrams[ngrams[:, -1] != UNK]
        if len(ngrams) < MIN_HELD_OUT_TOKENS:
            return None
        validation_model = cls.train(training, lang, order)
        probs = np.column_stack(
            [exp10(word_model.log10_probs(ngrams)), validation_model.compute_probs(ngrams)]
        )
        weights = fit_weights(probs)
        perplexity_reduction = 1 - np.exp(np.log(probs[:, 0] / (probs @ weights)).mean())
        if perplexity_reduction < MIN_PERPLEXITY_REDUCTION:
            return None
        model = cls.train(
            corpus,
            lang,
            order,
            has_extended_chains=bool(perplexity_reduction >= EXTENDED_CHAINS_MIN_REDUCTION),
        )
        return replace(model, weight=float(weights[1]))

    def compute_probs(self, ngrams: NDArray) -> NDArray[np.float64]:
        """Return P(last word | the two before it) for each row of ids in `words`."""
        words = ngrams[:, -1]
        stems = self.stems[words]
        features = _extract_features(ngrams, self.stems, self.classes, self.order)
        classes = features["class 1"]
        form_base = self.form_counts[words] * self.rule_factors[self.rules[words], classes]
        form_base /= self._form_totals[stems, classes]
        (stem_chain, form_chain), levels = _get_chains(self.has_extended_chains), iter(self.levels)
        stem_probs = compute_chain_probs(
            stem_chain, levels, features, stems, self.stem_probs[stems]
        )
        return stem_probs * compute_chain_probs(
            form_chain, levels, _FormFeatures(features, stems), words, form_base
        )

    @cached_property
    def _form_totals(self) -> NDArray[np.float32]:
        """[stem, class]: the sum over the forms that the stem really has."""
        # Not a sparse product: importing scipy would take longer than scoring most texts.
        form_weights = (self.form_counts * factors[self.rules] for factors in self.rule_factors.T)
        return np.array(
            [np.bincount(self.stems, weights) for weights in form_weights], np.float32
        ).T

    def save(self, path: StrPath) -> None:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        header = [self.words, self.order, self.has_extended_chains, self.weight, len(self.levels)]
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        for index, level in enumerate(self.levels):
            arrays |= {f"{key}{index}": value for key, value in level._asdict().items()}
        with write_file_atomically(Path(path)) as temp_path, temp_path.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: StrPath) -> MorphologicalModel:
        try:
            with Path(path).open("rb") as file, np.load(file) as stored:
                words, order, has_extended_chains, weight, count = json.loads(
                    stored["header"].tobytes()
                )
                levels = [
                    Level(*(stored[f"{key}{i}"] for key in Level._fields)) for i in range(count)
                ]
                arrays = {name: stored[name] for name in _ARRAYS}
                return cls(words, order, has_extended_chains, weight, levels=levels, **arrays)
        except CORRUPT_FILE_ERRORS as error:
            raise AsradaptError(
                f"{path}: the file is missing or corrupt. Train again with --overwrite."
            ) from error


def _get_chains(has_extended_chains: bool) -> tuple[Chain, Chain]:
    return (_EXTENDED_STEM, _EXTENDED_FORM) if has_extended_chains else (_STEM, _FORM)


def _extract_features(
    ngrams: NDArray, stems: NDArray[np.int32], classes: NDArray[np.int32], order: int
) -> dict[str, NDArray]:
    history = np.where(ngrams[:, -3:-1] < 0, BOS, ngrams[:, -3:-1])
    return {
        "stem 1": stems[history[:, 1]],
        "class 1": classes[history[:, 1]],
        "stem 2": stems[history[:, 0]] * (order > 2),
    }


class _FormFeatures(dict[str, NDArray]):
    """Adds the features "stem, NAME", since a form is predicted given its own stem.

    They are 64-bit, so each is computed on access and not stored.
    """

    def __init__(self, features: dict[str, NDArray], stems: NDArray[np.int32]) -> None:
        super().__init__(features)
        self._stems = stems

    def __missing__(self, name: str) -> NDArray[np.int64]:
        return self._stems.astype(np.int64) << FEATURE_BITS | self[name.removeprefix("stem, ")]


def _count_with_floor(ids: NDArray, id_count: int) -> NDArray[np.float32]:
    return np.maximum(np.bincount(ids, minlength=id_count), UNSEEN_COUNT).astype(np.float32)


def _cluster_words(ngrams: NDArray, rules: NDArray[np.int32]) -> NDArray[np.int32]:
    """Cluster words by the rules of the different words that follow them."""
    id_count, rule_count = len(rules), int(rules.max()) + 1
    frequent = np.flatnonzero(np.bincount(ngrams[:, -2], minlength=id_count) >= RARE_COUNT)
    units = rules.copy()
    units[frequent] = rule_count + np.arange(len(frequent))
    pairs = count_pairs(ngrams[:, -2], ngrams[:, -1], (id_count, id_count)).tocoo()
    counts = count_pairs(units[pairs.row], rules[pairs.col], (int(units.max()) + 1, rule_count))
    classes = cluster_rows(counts, CLASS_COUNT, CLUSTERING_STEPS)[units]
    classes[UNK] = CLASS_COUNT  # nothing is known about it
    return classes


def _fit_rule_factors(
    stems: NDArray, rules: NDArray, form_counts: NDArray, words: NDArray, classes: NDArray
) -> NDArray[np.float32]:
    """Scale each rule after each class until it is expected as often as it was seen."""
    stem_count, rule_count = stems.max() + 1, rules.max() + 1
    forms = count_pairs(stems, rules, (stem_count, rule_count), form_counts)
    observed = count_pairs(rules[words], classes, (rule_count, CLASS_COUNT + 1)).toarray()
    context_counts = count_pairs(stems[words], classes, (stem_count, CLASS_COUNT + 1)).toarray()
    factors = np.ones_like(observed)
    for _ in range(SCALING_STEPS):
        factors = (observed + 1) / (forms.T @ (context_counts / (forms @ factors)) + 1)
    return factors
