"""OOV word selection, hotword boosting and the first-pass LM."""

from dataclasses import replace

import numpy as np
import pytest
from graph.graph_fixtures import build_domain_language, build_lm
from hypothesis import given
from hypothesis import strategies as st

from asradapt.graph.adaptation import adapt_language_model
from asradapt.graph.first_pass_lm import build_first_pass_lm, compute_domain_weight
from asradapt.graph.language import Recipe
from asradapt.graph.oov_words import select_lexicon_additions
from asradapt.ngram.mixing import interpolate
from asradapt.ngram.model import LOG10_ZERO, UNK
from asradapt.text.word_list import Hotword

SMALL_BASELINE = build_lm("we ran the test. the test ran. we saw the pod. they saw a big red car.")
SMALL_BASELINE.tables[0].log10_prob[UNK] = LOG10_ZERO  # as in a recognizer's own model
SMALL_BASELINE = interpolate([SMALL_BASELINE], [1])


def get_variants(pronouncer, text):
    """Return the pronunciation variants of the in-vocabulary words in `text`."""
    return set(pronouncer.pronounce_phrase(text.split()))


def get_prob(model, text):
    return 10 ** model.log10_probs(np.array([[model.word_ids[word] for word in text.split()]]))[0]


def test_oov_filter_keeps_terms_and_drops_typos(pronouncer, baseline_lm):
    jargon = ["metoprolol", "kubelet", "gratings", "ckd", "zorblatt's", "readtimeout"]
    typos = ["shuold", "hosptal", "stoping", "metorpolol", "thatt"]
    invalid_tokens = [
        "xkcdq",
        "zzzzzz",
        "lolololo",
        "sdfkjh",
        "qxzv",
        "xlvii",
        "привет",
        "a" + "bo" * 20,
    ]
    assert not any(word in pronouncer.lexicon for word in typos + invalid_tokens)
    text = " ".join(jargon + typos + invalid_tokens + ["metoprolol"] * 30)
    language = build_domain_language(text, forms=["CKD", "Zorblatt's", "ReadTimeout"])
    added = select_lexicon_additions(language, pronouncer, baseline_lm)
    assert set(added.pronunciations) == {word for word in jargon if word not in pronouncer.lexicon}
    assert len(added.pronunciations) >= 5 and set(added.respellings) == set(added.pronunciations)


def test_known_word_written_as_acronym_gets_letter_names(pronouncer, baseline_lm):
    added = select_lexicon_additions(
        build_domain_language("idle it", forms=["IDLE", "IT"]), pronouncer, baseline_lm
    )
    assert set(added.pronunciations) == {"idle"}
    assert get_variants(pronouncer, "i d l e") & set(added.pronunciations["idle"])


def test_hotwords_bypass_filter_and_use_sounds_like(pronouncer, baseline_lm):
    hotwords = [
        Hotword("hosptal", ("hosptal",)),
        Hotword("nginx", ("nginx",), ("engine", "x")),
        Hotword("SQL Server", ("sql", "server"), ("sequel", "server")),
        Hotword("W3C", ("w", "three", "c"), ("web", "people")),
        Hotword("東京", ("東京",)),
    ]
    model, added = adapt_language_model(
        SMALL_BASELINE, pronouncer, build_domain_language("", hotwords), Recipe()
    )
    assert set(added.pronunciations) == {"hosptal", "nginx", "sql", "w three c"}
    assert added.respellings["nginx"] == "engine x"
    assert get_variants(pronouncer, "engine x") <= set(added.pronunciations["nginx"])
    assert get_variants(pronouncer, "sequel") <= set(added.pronunciations["sql"])
    assert set(added.pronunciations) <= set(model.words)
    assert len(added.notes) == 1 and "東京" in added.notes[0]


entries = st.builds(
    lambda words, boost: Hotword(" ".join(words), tuple(words), (), boost),
    st.lists(st.sampled_from(["the", "pod", "kubelet", "etcd"]), min_size=1, max_size=5),
    st.sampled_from([0.01, 1.0, 5.0, 1000.0]),
)


@given(st.lists(entries, max_size=4), st.sampled_from(["", "the kubelet ran. we saw etcd."]))
def test_first_pass_lm_is_normalized(hotwords, text):
    model = build_first_pass_lm(SMALL_BASELINE, build_domain_language(text), hotwords, Recipe())
    vocabulary_size = len(model.words)
    ngrams = np.indices((vocabulary_size,) * 3).reshape(3, -1).T
    totals = (10 ** model.log10_probs(ngrams)).reshape(-1, vocabulary_size).sum(axis=1)
    assert totals == pytest.approx(1, abs=1e-4)


def test_boosting_changes_only_hotword_probabilities():
    phrase = Hotword("Helm chart", ("helm", "chart"))
    etcd, car = Hotword("etcd", ("etcd",)), Hotword("car", ("car",), (), 0.1)

    def build_lm_with_hotwords(*hotwords):
        return build_first_pass_lm(SMALL_BASELINE, build_domain_language(""), hotwords, Recipe())

    unboosted, boosted = (
        build_lm_with_hotwords(phrase, etcd),
        build_lm_with_hotwords(replace(etcd, boost=10), phrase, car),
    )
    assert get_prob(unboosted, "helm chart") > 5 * get_prob(unboosted, "etcd chart")
    assert get_prob(boosted, "etcd") == pytest.approx(10 * get_prob(unboosted, "etcd"), rel=0.1)
    assert get_prob(boosted, "big red car") < 0.5 * get_prob(unboosted, "big red car")
    assert get_prob(unboosted, "ran the test") == pytest.approx(
        get_prob(SMALL_BASELINE, "ran the test"), 0.01
    )


def test_domain_weight_grows_with_word_count_and_is_lower_in_export():
    weights = [compute_domain_weight(words, Recipe()) for words in (0, 2000, 100_000, 10_000_000)]
    assert 0 < weights[0] < weights[1] < weights[2] < weights[3] < 0.5
    assert compute_domain_weight(100_000, Recipe(rescored=False)) < weights[2]


def test_domain_lm_is_pruned_to_max_ngrams():
    words = np.random.default_rng(0).choice([f"w{number}" for number in range(50)], (3, 2000))
    topics = [build_lm(" ".join(row)) for row in words]
    general = build_lm(".".join(map(" ".join, words)))
    language = replace(
        build_domain_language(""), load_models=lambda: (general, topics), topic_sizes=[2000] * 3
    )
    model = build_first_pass_lm(SMALL_BASELINE, language, [], Recipe(max_user_ngrams=500))
    assert 400 < sum(model.counts) <= 500 + sum(SMALL_BASELINE.counts)
