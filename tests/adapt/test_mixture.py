from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import asradapt
from asradapt.adapt import cache_lm, retrieval_lm
from asradapt.adapt.components import Components
from asradapt.adapt.mixture import Mixture
from asradapt.adapt.ngram_batch import NgramBatch
from asradapt.adapt.online_em import OnlineEm
from asradapt.adapt.passage_index import PassageIndex
from asradapt.adapt.rescoring import Weights
from asradapt.adapt.stream import Stream
from asradapt.adapt.unigram_rescaling import Histories, Rescaler, ScalingFactors
from asradapt.graph.kaldi.prepare import prepare_model
from asradapt.ngram.arpa import read_arpa, write_arpa
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.counting import count_ngrams
from asradapt.ngram.estimation import build_smoothed_model, estimate_model
from asradapt.ngram.model import BOS, EOS, SPECIAL_WORDS
from asradapt.text.spoken import spoken_sentences

TEXT = spoken_sentences(
    "The patient has atrial fibrillation and hypertension. We started the patient on metoprolol. "
    "The zyzzyva was seen. The patient has chest pain, and the patient has atrial fibrillation. "
    "The court granted summary judgment to the plaintiff. The defendant filed a motion.",
    "en",
)
word_ids = st.lists(st.integers(3, 7), min_size=1, max_size=60)


@pytest.fixture(scope="module")
def components(example_profile):
    return Components(asradapt.Profile.load(example_profile))


def list_next_words(components, history):
    words = np.delete(np.arange(len(components.word_ids)), BOS)
    start = components.encode_sentences([history]).ngrams[-1, :-1]
    ngrams = np.column_stack([np.tile(start, (len(words), 1)), words])
    return NgramBatch(ngrams, ngrams.ravel(), np.arange(len(start), ngrams.size, len(start) + 1))


def compute_all_probs(components, tokens):
    return components.compute_probs(tokens, np.ones(len(components.profile.topics), bool))


def make_corpus(ids):
    return Corpus([*SPECIAL_WORDS, *"abcdef"], np.array([BOS, 8, *ids, EOS], np.int32))


def make_model(ids, order):
    corpus = make_corpus(ids)
    return build_smoothed_model(corpus.words, count_ngrams(corpus.ids, 9, order), "kneser-ney", ())


def make_trigrams(ids):
    padded = np.array([BOS, BOS, *ids])
    return np.lib.stride_tricks.sliding_window_view(padded, 3)


@pytest.mark.parametrize("history", ["", "the", "the patient", "patient has", "the zyzzyva"])
@pytest.mark.parametrize("sentence_count", [0, 1, len(TEXT)])
def test_each_component_and_the_mixture_sum_to_one(components, history, sentence_count):
    mixture = Mixture(components)
    for sentence in TEXT[:sentence_count]:
        mixture.observe_sentences([sentence])
    tokens = list_next_words(components, history.split())
    assert compute_all_probs(components, tokens).sum(axis=0) == pytest.approx(1, abs=1e-3)
    assert mixture.predict_probs(tokens).sum() == pytest.approx(1, abs=1e-3)
    assert sum(mixture.get_weights().values()) == pytest.approx(1)


def test_mixture_sums_to_one_with_baseline_lm(example_profile, vosk_model):
    baseline = prepare_model(vosk_model, None).baseline_lm
    components = Components(asradapt.Profile.load(example_profile), baseline, baseline)
    mixture = Mixture(components)
    mixture.observe_sentences(TEXT)
    tokens = list_next_words(components, ["the", "patient"])
    assert len(tokens.words) > 150_000
    assert mixture.predict_probs(tokens).sum() == pytest.approx(1, abs=0.01)


def test_kenlm_scores_match_arpa_reader(components):
    model = read_arpa(components.profile.general_arpa)
    expected = 10 ** model.log10_probs(NgramBatch.from_sentences(TEXT, model.word_ids, 3).ngrams)
    tokens = components.encode_sentences(TEXT)
    distinct, rows = tokens.deduplicate_ngrams()
    probs = compute_all_probs(components, tokens)
    assert compute_all_probs(components, distinct)[rows] == pytest.approx(probs)
    word_only = Components(components.profile, morphology=False)
    assert compute_all_probs(word_only, word_only.encode_sentences(TEXT))[:, 0] == pytest.approx(
        expected, rel=1e-4
    )


@given(st.integers(0, 2**32 - 1), st.floats(0, 1))
def test_topic_mask_does_not_change_selected_probs(components, seed, fraction):
    tokens = components.encode_sentences(TEXT)
    shape = len(tokens.words), len(components.profile.topics)
    topic_mask = np.random.default_rng(seed).random(shape) < fraction
    expected = compute_all_probs(components, tokens)[:, 1:] * topic_mask
    assert components.compute_probs(tokens, topic_mask)[:, 1:] == pytest.approx(expected)


@given(word_ids, st.integers(1, 5), st.integers(0, 2**32 - 1))
def test_rescaling_equals_a_sum_over_every_word(ids, order, seed):
    model, rng = make_model(ids, order), np.random.default_rng(seed)
    rescaler = Rescaler.from_model(model)
    factors = rng.uniform(0.1, 5, (len(model.words), 2)).astype(np.float32)
    history = rng.choice([[BOS] * 4 + ids, rng.integers(3, 9, len(ids) + 4)])[-4:]
    words = np.arange(len(model.words))
    ngrams = np.column_stack([np.tile(history, (len(words), 1)), words])
    products = 10 ** model.log10_probs(ngrams)[:, None] * factors
    histories, weights = Histories(rescaler, order, ngrams), np.array([[0.3, 0.7]])
    expected = products / products.sum(axis=0) @ weights[0]
    assert histories.interpolate_rescaled(
        ScalingFactors.from_values(rescaler, factors), weights
    ) == pytest.approx(expected, 1e-4)
    hits, totals = histories.compute_products(factors, words % 2)
    assert hits == pytest.approx(products[words, words % 2], 1e-4)
    assert totals == pytest.approx(products.sum(axis=0)[words % 2], 1e-4)


@pytest.mark.parametrize("order", [1, 2, 5])
@pytest.mark.parametrize("prebuilt_topics", [[], ["law"], ["law", "medicine"]])
def test_mixture_sums_to_one_at_any_order_with_prebuilt_topics(tmp_path, order, prebuilt_topics):
    for topic, sentences in {"medicine": TEXT[:4], "law": TEXT[4:]}.items():
        directory = tmp_path / "docs" / topic
        directory.mkdir(parents=True)
        if topic in prebuilt_topics:
            write_arpa(estimate_model(Corpus.from_sentences(sentences)), directory / "model.arpa")
        else:
            (directory / "a.txt").write_text(
                "".join(" ".join(words) + ".\n\n" for words in sentences)
            )
    components = Components(asradapt.train(tmp_path / "docs", tmp_path / "p", order=order).profile)
    mixture = Mixture(components)
    for sentences in (TEXT[:2], TEXT[4:] * 3):
        mixture.observe_sentences(sentences)
        tokens = list_next_words(components, ["the", "patient"])
        assert mixture.predict_probs(tokens).sum() == pytest.approx(1, abs=1e-3)
        assert sum(mixture.get_weights().values()) == pytest.approx(1)


@pytest.mark.parametrize("index", [0, 3, 11, 12, 30])
def test_probs_do_not_depend_on_later_words(components, index):
    words = [word for sentence in TEXT for word in sentence]
    before = Mixture(components).observe_sentences([words]).adapted
    for other in ("plaintiff", "the"):
        changed = (
            Mixture(components).observe_sentences([[*words[:index], other, "tort", "tort"]]).adapted
        )
        assert changed[:index] == pytest.approx(before[:index])


def test_the_scores_of_all_next_words_sum_to_one(tmp_path):
    """Conditioning on the scored word itself would make this sum exceed 1."""
    for topic, text in {"pets": "cats chase mice. ", "farm": "cows eat hay. cats nap. "}.items():
        (tmp_path / "docs" / topic).mkdir(parents=True)
        (tmp_path / "docs" / topic / "a.txt").write_text(text.title() * 3)
    components = Components(asradapt.train(tmp_path / "docs", tmp_path / "profile").profile)
    context = [["cats", "chase", "mice"]] * 4
    endings = [[word] for word in components.profile.word_counts] + [["unheard"], []]
    scores = [
        Mixture(components).observe_sentences([*context, ["cats", *ending]]) for ending in endings
    ]
    for name in ("general", "topic", "adapted"):
        assert sum(getattr(result, name)[17] for result in scores) == pytest.approx(1, abs=1e-4)


def test_probs_do_not_depend_on_batching(components):
    expected = Mixture(components).observe_sentences(TEXT).adapted
    mixture = Mixture(components)
    actual = np.concatenate([mixture.observe_sentences([sentence]).adapted for sentence in TEXT])
    assert actual == pytest.approx(expected, rel=1e-4)


def test_predicting_agrees_with_observing_and_changes_nothing(components):
    mixture = Mixture(components)
    mixture.observe_sentences(TEXT[:3])
    predicted = mixture.predict_probs(components.encode_sentences(TEXT[3:4]))
    assert mixture.predict_probs(components.encode_sentences(TEXT[3:4])) == pytest.approx(predicted)
    assert mixture.observe_sentences(TEXT[3:4]).adapted[0] == pytest.approx(predicted[0])


def test_scaling_factor_is_highest_for_word_then_for_stem():
    text, stems = make_corpus([3, 4, 5]).ids, np.array([0, 1, 2, 3, 3, 4, 5, 6, 7])
    index = PassageIndex.from_corpus(text, np.array([0, len(text)]), stems)
    none, once = np.zeros((0, 1), np.float32), np.ones((1, 1), np.float32)
    factors = index.compute_scaling_factors(np.zeros(0, int), none, np.array([3]), once)[:, 0]
    assert factors[3] > factors[4] > factors[5] == 0


def test_priming_makes_a_word_more_probable(components):
    stream = Stream(components, Weights())
    tokens = components.encode_sentences([["plaintiff"]])
    before = stream.mixture.predict_probs(tokens)[0]
    stream.prime(["the", "plaintiff", "told", "the", "other", "plaintiff"])
    assert stream.mixture.predict_probs(tokens)[0] > 2 * before


def test_scores_are_equal_with_unwritable_cold_and_warm_cache(components, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    scores = []
    for cache in ("file/cannot-be-made", "cache", "cache"):
        monkeypatch.setenv("ASRADAPT_CACHE", str(tmp_path / cache))
        scores.append(
            Mixture(Components(components.profile)).observe_sentences(TEXT).adapted.tolist()
        )
    assert scores[0] == scores[1] == scores[2]
    assert len(list(tmp_path.glob("cache/*/mixture-*"))) == 1


def test_the_weights_follow_the_topic(components):
    mixture = Mixture(components)
    mixture.observe_sentences(TEXT[:4])
    medical = mixture.get_weights()
    assert medical["topic:medicine"] > max(medical["general"], 5 * medical["topic:law"])
    mixture.observe_sentences(TEXT[4:] * 3)
    assert mixture.get_weights()["topic:law"] > 5 * medical["topic:law"]


@given(word_ids, st.integers(0, 60))
def test_the_cache_equals_brute_force_counts(ids, split_index):
    ngrams = make_trigrams(ids)
    cache = cache_lm.CacheLm(np.ones(8))
    parts = [cache.observe_tokens(part) for part in (ngrams[:split_index], ngrams[split_index:])]
    hits, totals = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    for index, ngram in enumerate(ngrams):
        decay = np.exp((np.arange(index) - index) / cache_lm.DECAY_TOKENS)
        for order in (1, 2, 3):
            matches = ngrams[:index, -order:] == ngram[-order:]
            assert hits[index, order - 1] == pytest.approx(decay @ matches.all(axis=1), abs=1e-9)
            assert totals[index, order - 1] == pytest.approx(
                decay @ matches[:, :-1].all(axis=1), abs=1e-9
            )


@given(word_ids, word_ids)
def test_passage_counts_equal_brute_force_counts(passage, query_ids):
    text, rescaler = make_corpus(passage).ids, Rescaler.from_model(make_model(passage, 3))
    lm = retrieval_lm.RetrievalLm(
        PassageIndex.from_corpus(text, np.array([0, len(text)]), np.arange(9))
    )
    start = make_trigrams([8] * retrieval_lm.FIRST_SEARCH_TOKENS)
    lm.observe_tokens(Histories(rescaler, 3, start))
    counts = Counter(tuple(text[i : i + n]) for n in (1, 2, 3) for i in range(len(text) - n + 1))
    hits, totals, _ = lm.get_counts(Histories(rescaler, 3, make_trigrams(query_ids)))
    for row, ngram in enumerate(map(tuple, make_trigrams(query_ids))):
        assert hits[row, 1:] == pytest.approx([counts[ngram[1:]], counts[ngram]])
        assert totals[row, 1:] == pytest.approx([counts[ngram[1:2]], counts[ngram[:2]]])


def test_online_em_finds_the_true_weights():
    rng = np.random.default_rng(0)
    sources = np.array([[0.7, 0.29, 0.01], [0.01, 0.29, 0.7]])
    words = rng.choice(3, 6000, p=[0.8, 0.2] @ sources)
    em = OnlineEm(2, decay_tokens=2000, pseudo_count=1, steps=3)
    em.observe_tokens(np.full((len(words), 2), 0.5), sources.T[words])
    assert em.get_weights(np.full((1, 2), 0.5))[0] == pytest.approx([0.8, 0.2], abs=0.03)
