import numpy as np
import pytest

from asradapt.adapt.prefix_mixture import PrefixMixture, PrefixModels, UnigramCache
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.general_unigram import build_general_unigram
from asradapt.ngram.model import UNK


def estimate_random_model(rng, order):
    words = ["".join(rng.choice(list("abé"), rng.integers(1, 4))) for _ in range(25)]
    sentences = [rng.choice(words, rng.integers(1, 8)).tolist() for _ in range(60)]
    return estimate_model(Corpus.from_sentences(sentences), order=order)


def sum_word_probs(model, history, words):
    ids = [model.word_ids.get(word, UNK) for word in history]
    rows = [[*ids, model.word_ids[word]] for word in words if word in model.word_ids]
    return (10 ** model.log10_probs(np.array(rows))).sum() if rows else 0.0


@pytest.mark.parametrize("seed", range(5))
def test_prefix_probability_is_the_sum_over_the_words_with_that_prefix(seed):
    rng = np.random.default_rng(seed)
    models = [estimate_random_model(rng, order) for order in (3, 4, 2, 1)]
    weights, indexed = rng.dirichlet(np.ones(len(models))), PrefixModels.from_models(models)
    mixture = PrefixMixture(indexed, weights)
    for _ in range(40):
        history = tuple(rng.choice([*models[0].words[3:], "unseen"], rng.integers(4)).tolist())
        prefix, is_complete = str(rng.choice(models[1].words[3:]))[:2], bool(rng.integers(2))
        words = [prefix] if is_complete else [w for w in indexed.words if w.startswith(prefix)]
        probs = [sum_word_probs(model, history, words) for model in models]
        actual = mixture.compute_probs(history, prefix, is_complete)
        assert actual == pytest.approx((weights @ probs, probs[-1]), abs=1e-6)


def test_cache_adds_to_the_mixture_and_not_to_the_background():
    models = PrefixModels.from_models([estimate_random_model(np.random.default_rng(0), 2)])
    cache = UnigramCache({"zeta": 1, "zebra": 2, "yak": 1})
    mixture = PrefixMixture(models, np.array([0.8]), [(0.2, cache)])
    assert mixture.compute_probs((), "ze", False) == pytest.approx((0.2 * 0.75, 0))
    assert mixture.compute_probs((), "ze", True) == (0, 0)


@pytest.mark.parametrize("lang", ["fr", "mt"])
def test_general_unigram_is_normalized(lang):
    model = build_general_unigram(lang)
    assert (10.0 ** model.tables[0].log10_prob).sum() == pytest.approx(1, abs=1e-4)
    assert ("maison" in model.word_ids) == (lang == "fr")
