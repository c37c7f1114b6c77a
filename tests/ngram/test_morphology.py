import random
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asradapt.errors import AsradaptError
from asradapt.ngram.affixes import analyze_words
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.model import BOS, NO_WORD, UNK
from asradapt.ngram.morphology import MorphologicalModel
from asradapt.ngram.morphology_classes import RuleClassModel

WORDS = ["كتاب", "الكتاب", "وكتابه", "بالكتاب", "قلم", "القلم", "يكتب", "تكتب", "في", "<unk>"]


def generate_agreeing_phrases(sentences, seed):
    """Synthetic Arabic nouns, each with its own adjective, which agrees with it."""
    letters, rng = random.Random(0), random.Random(seed)
    stems = ["".join(letters.choices("جحخدذرزشصضطظعغ", k=4)) for _ in range(600)]
    forms = [("", "", ""), ("ال", "ال", ""), ("وال", "ال", "ة"), ("", "", "ة"), ("بال", "ال", "ات")]
    for _ in range(sentences):
        noun, (first, second, ending) = rng.randrange(300), rng.choice(forms)
        yield [first + stems[noun] + ending, second + stems[noun + 300] + ending]


@pytest.fixture(scope="module")
def corpus():
    return Corpus.from_sentences(generate_agreeing_phrases(2500, seed=1))


@pytest.fixture(scope="module")
def model(corpus):
    return MorphologicalModel.train_if_useful(corpus, "ar")


def test_arabic_affixes_and_spellings():
    words = ["كتاب", "والكتاب", "كتابها", "للكتاب", "الكِتَـــاب", "الكتابات"]
    rules = ["-", "وال-", "-ها", "لل-", "ال-", "ال-ات"]
    assert analyze_words(words, "ar") == [("كتاب", rule) for rule in rules]
    assert len(set(analyze_words(["أحمد", "احمد"], "ar-EG"))) == 1
    assert analyze_words(["في", "ولد"], "ar") == [("في", "-"), ("ولد", "-")]


def test_a_verb_prefix_is_taken_only_from_a_verb():
    assert analyze_words(["يكتب", "سيكتب", "تكتب", "تقرير"], "ar") == [
        ("كتب", "ي-"),
        ("كتب", "سي-"),
        ("كتب", "ت-"),
        ("تقرير", "-"),
    ]


def test_a_letter_that_follows_the_article_is_no_prefix():
    assert analyze_words(["وزارة", "الوزارة", "بوزارة"], "ar") == [
        ("وزار", rule) for rule in ("-ة", "ال-ة", "ب-ة")
    ]


def test_other_languages_use_their_stemmer_or_whole_words():
    assert analyze_words(["walked", "walks"], "en") == [("walk", "-ed"), ("walk", "-s")]
    assert analyze_words(["chantons"], "xx") == [("chantons", "-")]


@pytest.mark.parametrize(
    "train",
    [
        MorphologicalModel.train,
        partial(MorphologicalModel.train, has_extended_chains=True),
        RuleClassModel,
    ],
)
@given(text=st.lists(st.lists(st.sampled_from(WORDS), max_size=8), max_size=15))
def test_probabilities_sum_to_one_over_the_vocabulary(train, text):
    corpus = Corpus.from_sentences(text)
    model = train(corpus, "ar")
    assert model.words == estimate_model(corpus).words
    all_word_ids = np.arange(len(model.words))
    for history in [(NO_WORD, BOS), (UNK, UNK), all_word_ids[-2:], *corpus.ngrams(3)[:5, :2]]:
        probs = model.compute_probs(np.c_[np.tile(history, (len(all_word_ids), 1)), all_word_ids])
        assert probs.sum() == pytest.approx(1, abs=1e-5)
        assert np.delete(probs, BOS).min() > 0


def test_perplexity_falls_on_text_with_agreement(corpus, model):
    word_model = estimate_model(corpus)
    test = Corpus.from_sentences(generate_agreeing_phrases(300, seed=2))
    ngrams = test.in_vocabulary(word_model.word_ids).ngrams(3)
    ngrams = ngrams[ngrams[:, -1] != UNK]
    baseline_probs = 10 ** word_model.log10_probs(ngrams)
    mixed = model.weight * model.compute_probs(ngrams) + (1 - model.weight) * baseline_probs
    assert np.exp(np.log(baseline_probs / mixed).mean()) < 0.85


def test_model_is_omitted_without_perplexity_reduction():
    rng = random.Random(0)
    noise = Corpus.from_sentences(rng.choices("abcd", k=9) for _ in range(2000))
    for text in (noise, Corpus.from_sentences([["tiny"]]), Corpus.from_sentences([])):
        assert MorphologicalModel.train_if_useful(text, "en") is None


def test_order_two_uses_one_context_word(corpus):
    model, ngrams = MorphologicalModel.train(corpus, "ar", 2), corpus.ngrams(3)[:200]
    assert np.array_equal(
        model.compute_probs(ngrams), model.compute_probs(np.c_[ngrams[::-1, 0], ngrams[:, 1:]])
    )


def test_saving_and_loading(corpus, model, tmp_path):
    path, ngrams = tmp_path / "morphology.npz", corpus.ngrams(3)[:200]
    model.save(path)
    loaded = MorphologicalModel.load(path)
    assert (loaded.words, loaded.weight) == (model.words, model.weight)
    assert np.array_equal(loaded.compute_probs(ngrams), model.compute_probs(ngrams))
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(AsradaptError, match="morphology.npz"):
        MorphologicalModel.load(path)
