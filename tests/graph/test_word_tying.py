"""Selecting confusable words, and tying them in a language model."""

import numpy as np
import pytest
from graph.graph_fixtures import build_domain_language, build_lm
from hypothesis import given
from hypothesis import strategies as st

from asradapt.graph.confusable_words import find_partners
from asradapt.graph.first_pass_lm import build_first_pass_lm
from asradapt.graph.language import Recipe
from asradapt.graph.word_tying import tie_words
from asradapt.ngram.model import BOS, EOS
from asradapt.pronunciation.lexicon import Lexicon
from asradapt.text.word_list import Hotword

sentences = st.lists(st.sampled_from("abcd"), min_size=1, max_size=6).map(" ".join)
texts = st.lists(sentences, min_size=1, max_size=8).map(lambda items: ".".join([*items, "a b c d"]))
partner_tables = st.dictionaries(
    st.sampled_from("ab"), st.dictionaries(st.sampled_from("cdx"), st.floats(0.01, 1), min_size=1)
)


def score_sentence(model, sentence):
    ids = [BOS, *map(model.word_ids.get, sentence.split()), EOS]
    return sum(model.log10_probs(np.array([ids[:end]]))[0] for end in range(2, len(ids) + 1))


@given(texts, partner_tables)
def test_tied_lm_is_normalized(text, partners):
    model = tie_words(build_lm(text), partners)
    vocabulary_size = len(model.words)
    ngrams = np.indices((vocabulary_size,) * 3).reshape(3, -1).T
    totals = (10 ** model.log10_probs(ngrams)).reshape(-1, vocabulary_size).sum(axis=1)
    assert totals == pytest.approx(1, abs=1e-4)


@given(texts, sentences, st.floats(0.01, 1))
def test_unseen_partner_has_its_odds_in_every_context(text, sentence, odds):
    source = build_lm(text)
    model = tie_words(source, {"a": {"x": odds}})
    count = sentence.split().count("a")
    expected = score_sentence(source, sentence) + count * np.log10(odds / (1 + odds))
    assert score_sentence(model, sentence.replace("a", "x")) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("word", "partner"),
    [
        ("ninety", "nineteen"),
        ("million", "billion"),
        ("milliliters", "microliters"),
        ("can", "can't"),
        ("hypertonic", "hypotonic"),
        ("typical", "atypical"),
        ("grantor", "grantee"),
        ("sulfate", "sulfite"),
    ],
)
def test_confusable_word_is_a_partner(word, partner):
    baseline_probs = {word: 1e-5, partner: 2e-6, "table": 1e-4}
    partners = find_partners({word: 1e-2}, baseline_probs, None, "en")
    assert partners == {word: {partner: pytest.approx(0.2)}}


def test_favoured_negation_is_tied_to_similar_sounding_words():
    entries = [("not", (1, 2, 3)), ("note", (1, 4, 3)), ("knot", (1, 2, 3)), ("hot", (5, 2, 3))]
    baseline_probs = {word: 1e-4 for word, _ in entries}
    partners = find_partners({"not": 1e-2}, baseline_probs, Lexicon.from_entries(entries), "en")
    assert partners == {"not": {"note": 1.0}}


def test_homophones_and_inflections_are_not_tied():
    lexicon = Lexicon.from_entries([("ileum", (1, 2)), ("ilium", (1, 2))])
    baseline_probs = dict.fromkeys(["ileum", "ilium", "catheter", "catheters"], 1e-6)
    assert not find_partners({"ileum": 1e-2, "catheter": 1e-2}, baseline_probs, lexicon, "en")


@pytest.mark.parametrize("is_hotword", [False, True])
def test_first_pass_lm_does_not_favour_the_profiles_member_of_a_pair(is_hotword):
    filler = " ".join(f"w{index}" for index in range(20_000))
    baseline_lm = build_lm(f"{filler}. an import. an export. tariff. the")
    text = "" if is_hotword else "the import tariff." * 20
    hotwords = [Hotword("import tariff", ("import", "tariff"), (), 100)] if is_hotword else []

    def compute_log10_odds(recipe):
        model = build_first_pass_lm(baseline_lm, build_domain_language(text), hotwords, recipe)
        scores = [score_sentence(model, f"the {word} tariff") for word in ("import", "export")]
        return scores[0] - scores[1]

    assert compute_log10_odds(Recipe(tied_words=False)) > 1
    assert compute_log10_odds(Recipe()) == pytest.approx(0, abs=0.05)
