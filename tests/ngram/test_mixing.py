import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asradapt.errors import AsradaptError
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.mixing import fit_weights, interpolate, merge_vocabularies
from asradapt.ngram.model import BOS, UNK
from asradapt.ngram.pruning import prune_entropy
from asradapt.ngram.smoothing import SMOOTHINGS


def estimate_from_sentences(text, *settings):
    return estimate_model(Corpus.from_sentences(text), *settings)


texts = st.lists(st.lists(st.sampled_from([*"abcdefg", "<unk>"]), max_size=7), max_size=6)
models = st.builds(estimate_from_sentences, texts, st.integers(1, 5), st.sampled_from(SMOOTHINGS))
weighted_models = st.lists(st.tuples(models, st.floats(0.01, 1)), min_size=1, max_size=3)


@given(weighted_models, st.booleans())
def test_a_mixture_sums_to_one_and_is_exact_for_what_it_lists(sum_probs, weighted, by_history):
    parts, weights = zip(*weighted, strict=True)
    mixed = interpolate(parts, weights, by_history=by_history)
    assert sum_probs(mixed, 10) == pytest.approx(1, abs=1e-5)
    _, members = merge_vocabularies(parts)
    for order in range(1, mixed.order + 1):
        ngrams = mixed.get_ngrams(order)
        ngrams = ngrams[ngrams[:, -1] != BOS]
        mixture_weights = np.tile(weights, (len(ngrams), 1)).T
        for end in range(1, order if by_history else 1):
            probs = [member.compute_probs(ngrams[:, :end]) for member in members]
            mixture_weights = mixture_weights * np.where(ngrams[:, end - 1] == BOS, 1, probs)
        expected = (mixture_weights * [member.compute_probs(ngrams) for member in members]).sum(
            0
        ) / mixture_weights.sum(0)
        assert 10 ** mixed.log10_probs(ngrams) == pytest.approx(expected, rel=1e-3)


def test_unknown_mass_is_spread_over_the_words_that_a_model_lacks(get_prob):
    small, large = estimate_from_sentences([["a"]]), estimate_from_sentences([["a", "b", "c", "d"]])
    mixed = interpolate([small, large], [3, 1])
    assert get_prob(mixed, "b") == pytest.approx(
        0.75 * get_prob(small, "<unk>") / 4 + 0.25 * get_prob(large, "b")
    )
    vocabulary, (member, _) = merge_vocabularies([small, large])
    assert member.compute_probs(
        np.array([[3, word] for word in vocabulary.values()])
    ).sum() == pytest.approx(1)


def test_by_history_follows_the_model_that_knows_the_history(get_prob):
    parts = [
        estimate_from_sentences([["court", "order"]] * 9, 2),
        estimate_from_sentences([["pizza", "topping"]] * 9, 2),
    ]
    fixed, moving = (interpolate(parts, [1, 1], by_history=by) for by in (False, True))
    assert get_prob(fixed, "court order") < 0.6 < 0.7 < get_prob(moving, "court order")


def test_a_model_that_lacks_suffixes_can_be_mixed(generate_sentences, sum_probs, load_in_kenlm):
    model = estimate_from_sentences(generate_sentences(300))
    needed = np.isin(np.arange(model.counts[1]), model.get_history_rows(3)[::2])
    incomplete = model.filter_ngrams(
        [np.ones(model.counts[0], bool), needed, needed[model.get_history_rows(3)]]
    )
    assert incomplete.find_suffix_rows()[2].min() < 0
    mixed = interpolate([incomplete], [1])
    assert sum_probs(mixed) == pytest.approx(1, abs=1e-5)
    assert mixed.find_suffix_rows()[2].min() >= 0
    assert load_in_kenlm(mixed).order == 3


@pytest.mark.parametrize("weights", [[1], [0, 0], [1, -0.1], [1, np.nan], [1, np.inf]])
def test_invalid_weights_are_rejected(weights):
    with pytest.raises(AsradaptError, match="weights"):
        interpolate([estimate_from_sentences([["a"]])] * 2, weights)


def test_em_recovers_the_weights_that_made_the_text():
    rng = np.random.default_rng(0)
    sources, true_weights = rng.dirichlet(np.full(50, 0.3), 3), np.array([0.6, 0.4, 0])
    tokens = rng.choice(50, 20_000, p=true_weights @ sources)
    assert fit_weights(sources.T[tokens]) == pytest.approx(true_weights, abs=0.02)
    assert fit_weights(np.zeros((4, 2))).tolist() == [0.5, 0.5]


@given(weighted_models, st.integers(1, 40))
def test_a_pruned_model_fits_its_limit_and_sums_to_one(sum_probs, load_in_kenlm, weighted, limit):
    mixed = interpolate(*zip(*weighted, strict=True))
    pruned = prune_entropy(mixed, limit)
    assert sum(pruned.counts) <= max(limit, len(mixed.words))
    assert sum_probs(pruned, 10) == pytest.approx(1, abs=1e-5)
    ngrams = Corpus.from_sentences(["abcab"]).in_vocabulary(pruned.word_ids).ngrams(5)
    assert load_in_kenlm(pruned).score("a b c a b") == pytest.approx(
        pruned.log10_probs(ngrams).sum()
    )


def test_pruning_preserves_most_of_the_likelihood(generate_sentences):
    model = estimate_from_sentences(generate_sentences(3000))
    ngrams = (
        Corpus.from_sentences(generate_sentences(500, seed=1))
        .in_vocabulary(model.word_ids)
        .ngrams(3)
    )
    ngrams = ngrams[ngrams[:, -1] != UNK]
    limit = sum(model.counts) // 10
    pruned = prune_entropy(model, limit)
    complete, tenth, unigram_only = (
        candidate.log10_probs(ngrams).mean()
        for candidate in (model, pruned, prune_entropy(model, 1))
    )
    assert limit * 0.98 < sum(pruned.counts) <= limit
    assert complete - tenth < (complete - unigram_only) / 10
    sizes = [sum(prune_entropy(model, threshold=x).counts) for x in (0, 1e-6, 1e-4)]
    assert sum(model.counts) == sizes[0] > sizes[1] > sizes[2] > len(model.words)
