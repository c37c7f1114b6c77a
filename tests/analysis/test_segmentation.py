import itertools
import json
from collections import Counter

import numpy as np
import pytest
import topic_texts
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import asradapt
from asradapt.analysis.segmentation import baselines
from asradapt.analysis.segmentation.cohesion import PolyaUrn
from asradapt.analysis.segmentation.crf import (
    compute_length_priors,
    iterate_windows,
    run_forward_backward,
    segment_sentences,
)
from asradapt.errors import AsradaptError


def generate_passage(subject, sentences, rng):
    words = [subject + letter * 2 for letter in "bcdfghjkmnpq"]
    return [" ".join(rng.choice(words, 6)) + " of the" for _ in range(sentences)]


@given(st.lists(st.sets(st.sampled_from("abcde")), min_size=1, max_size=8))
def test_urn_scores_equal_sequential_draws(sentence_items):
    counts = Counter(item for items in sentence_items for item in items)
    table = PolyaUrn(concentration=3, unseen_mass=2).score_spans(sentence_items)
    for first, last in itertools.combinations_with_replacement(range(len(sentence_items)), 2):
        drawn, expected = Counter(), 0
        for item in itertools.chain(*sentence_items[first : last + 1]):
            base_prob = counts[item] / (counts.total() + 2)
            expected += np.log((drawn[item] + 3 * base_prob) / (drawn.total() + 3) / base_prob)
            drawn[item] += 1
        assert table[first, last] == pytest.approx(expected, abs=1e-9)


def test_forward_backward_equals_segmentation_enumeration():
    size = 7
    scores = np.random.default_rng(0).normal(size=(size, size))
    weights = np.zeros(size + 1)
    for is_boundary in itertools.product([False, True], repeat=size - 1):
        cuts = np.flatnonzero([True, *is_boundary, True])
        lengths = logsumexp(compute_length_priors()[:, np.diff(cuts) - 1].sum(axis=1))
        weights[cuts] += np.exp(scores[cuts[:-1], cuts[1:] - 1].sum() + lengths)
    assert np.exp(sum(run_forward_backward(scores))).sum(axis=0) == pytest.approx(weights)


@given(st.integers(0, 1000))
def test_windows_cover_each_sentence_once(size):
    indices = np.arange(size)
    assert [p for window, kept in iterate_windows(size) for p in indices[window][kept]] == list(
        indices
    )


@pytest.mark.parametrize("sizes", [[12], [5, 9, 4], [30, 25], [7, 13, 10, 21] * 8])
def test_segment_count_is_inferred(sizes):
    rng = np.random.default_rng(1)
    subjects = ("".join(pair) for pair in itertools.product("bcdfghjk", repeat=2))
    sentences = [
        sentence for size in sizes for sentence in generate_passage(next(subjects), size, rng)
    ]
    assert segment_sentences(sentences, "en") == sizes


@given(
    st.lists(st.text(max_size=30), max_size=12), st.integers(0, 20), st.sampled_from(["en", "ar"])
)
def test_any_text_is_covered_by_segments_that_are_long_enough(sentences, min_words, lang):
    sizes = segment_sentences(sentences, lang, min_words=min_words)
    assert sum(sizes) == len(sentences) and 0 not in sizes
    words = np.cumsum([0, *(len(sentence.split()) for sentence in sentences)])
    assert len(sizes) < 2 or np.diff(words[np.cumsum([0, *sizes])]).min() >= min_words


def test_a_transcript_keeps_its_times_and_gets_topics(cli, transcript, example_profile):
    result = cli("segment", transcript, "-p", example_profile, "--min-words", 200, "--json")
    record = json.loads(result.stdout)
    assert record["sizes"] == [24] * 4
    assert [(part["topic"], part["start"], part["end"]) for part in record["segments"]] == [
        ("medicine", 0, 119),
        ("law", 120, 239),
        ("software", 240, 359),
        ("finance", 360, 479),
    ]


def test_lines_are_counted_as_given(tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text("One. Two. Three.\n\nand a second\n***\n", "utf-8")
    assert sum(asradapt.segment(path, lines=True)[0].sizes) == 3
    assert sum(asradapt.segment(path)[0].sizes) > 3


def test_unpunctuated_text_is_segmented(tmp_path):
    rng = np.random.default_rng(2)
    path = tmp_path / "spoken.txt"
    path.write_text(
        " ".join(generate_passage("ab", 40, rng) + generate_passage("cd", 40, rng)), "utf-8"
    )
    first, second = asradapt.segment(path)[0].segments
    assert first.keywords[0].startswith("ab") and second.keywords[0].startswith("cd")


def test_embeddings_separate_topics_without_shared_words(tmp_path):
    cooking = "Chop the onions finely. Melt some butter in a pan. Season with salt and pepper. "
    cooking += "Simmer the broth gently. Bake the pastry until golden. Serve with fresh parsley. "
    space = "The rocket reached orbit. Astronauts boarded the capsule. A telescope imaged Saturn. "
    space += "The probe landed on Mars. Comets circle the sun. A satellite tracks asteroids."
    path = tmp_path / "mixed.txt"
    path.write_text(cooking + space, "utf-8")
    assert asradapt.segment(path, neural=True)[0].sizes == [6, 6]


@pytest.fixture(scope="module")
def model():
    return topic_texts.train_model(["art", "law"], documents=10)


class TestBaselines:
    def generate_sentences(self, model, topic, count, seed=0):
        rng = np.random.default_rng(seed)
        return [
            model.terms.encode_terms(topic_texts.generate_text(topic, 30, rng, 1))
            for _ in range(count)
        ]

    def test_the_cache_distance_rises_at_a_change(self, model):
        text = self.generate_sentences(model, "art", 10) + self.generate_sentences(model, "law", 10)
        actual = baselines.find_cache_candidates(text, model)
        assert 10 in actual and len(actual) < 10

    def test_distance_bigrams_detect_unseen_word_pairs(self, model):
        art, law = (self.generate_sentences(model, topic, 300) for topic in ("art", "law"))
        bigrams = baselines.DistanceBigrams([np.concatenate(art), np.concatenate(law)], model)
        assert bigrams.find_candidates(art[:10] + law[:10])[0] == 10

    def test_both_selectors_keep_only_the_true_candidate(self, model):
        text = self.generate_sentences(model, "art", 15) + self.generate_sentences(model, "law", 15)
        candidates = baselines.find_periodic_candidates(text)
        assert candidates == [5, 10, 15, 20, 25]
        assert baselines.select_by_topic(text, candidates, model) == [15]
        assert baselines.select_by_history(text, candidates) == [15]

    @pytest.mark.parametrize("finder", ["cache", "bigrams", "periodic"])
    @pytest.mark.parametrize("selector", ["topics", "history", "all"])
    def test_every_pair_covers_the_text(self, finder, selector, transcript, example_profile):
        wordless = transcript.with_name("wordless.txt")
        wordless.write_text("The. Of. And. To. In. It. A.", "utf-8")
        results = asradapt.segment(
            [transcript, wordless], example_profile, candidates=finder, select=selector
        )
        assert sum(results[0].sizes) == 96
        assert selector != "all" or len(results[0].sizes) > 1
        assert all(size > 0 for result in results for size in result.sizes)

    def test_topic_based_method_requires_profile(self, transcript):
        with pytest.raises(AsradaptError, match="-p"):
            asradapt.segment(transcript, candidates="cache")
