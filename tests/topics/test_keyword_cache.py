import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from asradapt.topics import keyword_cache
from asradapt.topics.keyword_cache import KeywordCache


def compute_full_distances(counts, cached, keywords_per_topic, floor):
    """Equations III.3 to III.6 as printed, summed over the whole vocabulary."""
    in_cache = np.bincount(cached, minlength=len(counts))
    c = np.where(in_cache > 0, 0.9 * in_cache / max(len(cached), 1), floor)
    distances = []
    for column in counts.T:
        unigram = column / column.sum()
        keywords = [w for w in np.argsort(-column, kind="stable")[:keywords_per_topic] if column[w]]
        mass = unigram[keywords].sum()
        t = np.full(len(counts), floor)
        t[keywords] = unigram[keywords] * (0.9 + 0.1 * mass) / mass
        distances.append(((c - t) * np.log(c / t)).sum() / ((floor - t) * np.log(floor / t)).sum())
    return distances


@given(seed=st.integers(0, 10**6), length=st.integers(0, 400), terms=st.integers(2, 60))
def test_incremental_distance_equals_full_sum(seed, length, terms):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 50, (terms, 3)) * (rng.random((terms, 3)) < 0.6)
    counts[0] += 1
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(keyword_cache, "KEYWORDS_PER_TOPIC", 12)
        cache = KeywordCache(counts)
    ids = rng.integers(0, terms, length)
    running, sizes = cache.compute_running_distances(ids)
    assert running.shape == (length, 3)
    for end in range(length, 0, -13):
        cached = cache.filter_keywords(ids[:end])[-100:]
        expected = compute_full_distances(counts, cached, 12, 1e-6)
        term_counts = sparse.csr_array(np.bincount(cached, minlength=terms)[None])
        assert sizes[end - 1] == len(cached)
        np.testing.assert_allclose(running[end - 1], expected, atol=1e-9)
        np.testing.assert_allclose(cache.compute_distances(term_counts)[0], expected, atol=1e-9)


def test_floor_is_below_lowest_keyword_probability():
    cache = KeywordCache(np.array([[10**8], [1]]))
    assert cache.floor < cache.topic_probs.min() < 1e-7
