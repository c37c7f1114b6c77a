import gzip
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asradapt.errors import AsradaptError
from asradapt.ngram import counting, estimation
from asradapt.ngram.arpa import read_arpa
from asradapt.ngram.corpus import Corpus
from asradapt.ngram.estimation import estimate_model
from asradapt.ngram.model import BOS, EOS, NO_WORD, SPECIAL_WORDS, UNK
from asradapt.ngram.smoothing import SMOOTHINGS
from asradapt.ngram.sorting import find_keys, find_unique_keys

texts = st.lists(st.lists(st.sampled_from([*"abcd", "<unk>"]), max_size=9), max_size=12)


def count_reference_ngrams(sentences, order):
    padded = [("<s>", *sentence, "</s>") for sentence in sentences]
    return Counter(s[i : i + order] for s in padded for i in range(len(s) - order + 1))


def decode_ngrams(model, order):
    return [tuple(model.words[i] for i in row) for row in model.get_ngrams(order)]


@given(texts, st.integers(1, 6), st.sampled_from(SMOOTHINGS), st.integers(1, 3))
def test_any_small_text_gives_a_model_that_sums_to_one(
    sum_probs, text, order, smoothing, min_count
):
    min_counts = [min_count] if order > 1 else []
    model = estimate_model(Corpus.from_sentences(text), order, smoothing, min_counts)
    assert sum_probs(model, 10) == pytest.approx(1, abs=1e-5)
    assert model.tables[0].log10_prob[UNK] > -6
    for n in range(2, order + 1):
        assert set(decode_ngrams(model, n)) == {
            g for g, c in count_reference_ngrams(text, n).items() if c >= min_count
        }


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("order", range(1, 7))
def test_kenlm_gives_the_same_scores(
    generate_sentences, load_in_kenlm, sum_probs, smoothing, order
):
    model = estimate_model(Corpus.from_sentences(generate_sentences(800)), order, smoothing)
    test = [*generate_sentences(40, seed=1), ["w1", "unseen", "w2"]]
    ngrams = Corpus.from_sentences(test).in_vocabulary(model.word_ids).ngrams(order)
    peer = load_in_kenlm(model)
    expected = [score for words in test for score, _, _ in peer.full_scores(" ".join(words))]
    assert model.log10_probs(ngrams) == pytest.approx(expected, abs=1e-5)
    assert sum_probs(model, 10) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("order", [1, 3, 6])
@pytest.mark.parametrize("text", [[], [[]], [["one"]]])
def test_model_of_minimal_text_loads_in_kenlm(load_in_kenlm, text, order):
    assert -10 < load_in_kenlm(estimate_model(Corpus.from_sentences(text), order)).score("one") < 0


def test_kneser_ney_worked_example(get_prob):
    model = estimate_model(Corpus.from_sentences([["a", "b"], ["a", "b"], ["a", "a"]]), 2)
    # Words seen before: a 2, b 1, </s> 2. Too few to estimate discounts, so they are 0.5, 1, 1.5.
    b_unigram_prob = (1 - 0.5) / 5 + (1 + 0.5 + 1) / 5 / 4
    assert get_prob(model, "b") == pytest.approx(b_unigram_prob)
    # Two bigrams occur once, two twice and one three times: discounts of 1/3 and 1.5.
    assert get_prob(model, "a b") == pytest.approx(
        (2 - 1.5) / 4 + (1.5 + 2 / 3) / 4 * b_unigram_prob
    )


def test_kneser_ney_equals_the_textbook_recursion(generate_sentences, get_prob):
    text = generate_sentences(1500, vocabulary=3000)
    counts = {n: count_reference_ngrams(text, n) for n in (1, 2, 3)}
    for n in (1, 2):
        bos_counts = {g: c for g, c in counts[n].items() if g[0] == "<s>" and n > 1}
        counts[n] = Counter(g[1:] for g in count_reference_ngrams(text, n + 1)) + Counter(
            bos_counts
        )

    def expected(ngram):
        if not ngram:
            return 1 / (len(counts[1]) + 1)
        n = Counter(counts[len(ngram)].values())
        y = n[1] / (n[1] + 2 * n[2])
        discounts = [0, *(r - (r + 1) * y * n[r + 1] / n[r] for r in (1, 2, 3))]
        sibling_counts = [c for g, c in counts[len(ngram)].items() if g[:-1] == ngram[:-1]]
        if not sibling_counts:
            return expected(ngram[1:])
        count, reserved = (
            counts[len(ngram)][ngram],
            sum(discounts[min(c, 3)] for c in sibling_counts),
        )
        return (count - discounts[min(count, 3)] + reserved * expected(ngram[1:])) / sum(
            sibling_counts
        )

    model = estimate_model(Corpus.from_sentences(text))
    for ngram in [*list(counts[3])[:15], ("w0", "w0", "unseen"), ("w2", "w900", "w1")]:
        assert get_prob(model, " ".join(ngram)) == pytest.approx(expected(ngram), rel=1e-5)


def test_witten_bell_worked_example(get_prob):
    model = estimate_model(Corpus.from_sentences([["a", "b", "a", "b", "a"]]), 2, "witten-bell")
    b_unigram_prob = (2 + 3 / 4) / (6 + 3)
    assert get_prob(model, "a b") == pytest.approx((2 + 2 * b_unigram_prob) / (3 + 2))


def test_katz_discounts_only_small_counts(generate_sentences, get_prob):
    text = generate_sentences(3000)
    model = estimate_model(Corpus.from_sentences(text), 2, "good-turing")
    pairs, words = count_reference_ngrams(text, 2), count_reference_ngrams(text, 1)
    n = Counter(pairs.values())
    common = 6 * n[6] / n[1]
    for count, ratio in ((1, (2 * n[2] / n[1] - common) / (1 - common)), (7, 1)):
        pair = next(pair for pair in pairs if pairs[pair] == count)
        assert get_prob(model, " ".join(pair)) == pytest.approx(
            ratio * count / words[pair[:1]], 1e-5
        )


@pytest.mark.parametrize(("name", "min_counts"), [("unpruned", []), ("pruned", [2, 3])])
def test_kneser_ney_matches_lmplz(name, min_counts):
    """lmplz/README.md describes the reference models."""
    directory = Path(__file__).with_name("lmplz")
    text = gzip.decompress((directory / "text.txt.gz").read_bytes()).decode()
    corpus = Corpus.from_sentences(map(str.split, text.splitlines()))
    model = estimate_model(corpus, min_counts=min_counts)
    reference = read_arpa(directory / f"{name}.arpa.gz")
    assert model.counts == reference.counts
    to_model_ids = np.array([model.word_ids[word] for word in reference.words])
    for order, expected in enumerate(reference.tables, 1):
        rows = model.find_rows(to_model_ids[reference.get_ngrams(order)])
        table = model.tables[order - 1]
        assert rows.min() >= 0
        assert table.log10_prob[rows] == pytest.approx(expected.log10_prob, abs=1e-3)
        assert table.log10_backoff[rows] == pytest.approx(expected.log10_backoff, abs=1e-3)


def test_shards_and_batches_do_not_change_the_model(generate_sentences, monkeypatch):
    corpus = Corpus.from_sentences(generate_sentences(500))
    complete = estimate_model(corpus, 4)
    monkeypatch.setattr(counting, "SHARD_TOKENS", 100)
    monkeypatch.setattr(estimation, "BATCH_SIZE", 50)
    for table, expected in zip(estimate_model(corpus, 4).tables, complete.tables, strict=True):
        assert all(map(np.array_equal, vars(table).values(), vars(expected).values(), strict=True))


def test_corpora_that_share_a_word_list_keep_only_their_own_words():
    both = Corpus.concatenate(
        [Corpus.from_sentences([["a", "b"]]), Corpus.from_sentences([["c", "a"]])]
    )
    assert estimate_model(Corpus(both.words, both.ids[4:])).words == [*SPECIAL_WORDS, "a", "c"]


def test_a_history_stops_at_the_start_of_its_sentence():
    assert Corpus.from_sentences([["a"], ["b"]]).ngrams(3).tolist() == [
        [NO_WORD, BOS, 3],
        [BOS, 3, EOS],
        [NO_WORD, BOS, 4],
        [BOS, 4, EOS],
    ]


def test_held_out_text_is_a_tenth_and_apart_from_the_rest():
    corpus = Corpus.from_sentences([str(number)] * 8 for number in range(10_000))
    training, held_out = corpus.split_held_out(50_000)
    assert (len(training.ids), len(held_out.ids)) == pytest.approx((45_000, 5_000), rel=0.05)
    assert set(training.ids.tolist()) & set(held_out.ids.tolist()) == {BOS, EOS}


@pytest.mark.parametrize("largest", [5000, 2**62])
def test_keys_of_any_width_are_grouped_and_found(largest):
    keys = np.random.default_rng(0).integers(0, largest, 6000)
    distinct, rows = find_unique_keys(keys)
    assert distinct.tolist() == sorted(set(keys.tolist()))
    assert find_keys(distinct, np.append(keys, [-3, largest])).tolist() == [*rows, -1, -1]


@pytest.mark.parametrize(
    "settings", [(0,), (7,), (3, "add-one"), (3, "kneser-ney", [3, 2]), (2, "kneser-ney", [1, 2])]
)
def test_invalid_options_are_rejected(settings):
    with pytest.raises(AsradaptError):
        estimate_model(Corpus.from_sentences([["a"]]), *settings)
