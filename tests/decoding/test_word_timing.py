import pytest
from hypothesis import given
from hypothesis import strategies as st

from asradapt.adapt.hypotheses import Hypothesis
from asradapt.decoding.spelling_correction import Correction, apply_corrections
from asradapt.decoding.word_timing import split_nbest_by_sentence, to_spoken_words
from asradapt.text.spoken import verbalize_text
from asradapt.text.word import Word


def make_tokens(text):
    return tuple(Word(token, index, index + 1) for index, token in enumerate(text.split()))


def join_written(words):
    return " ".join(word.written for word in words if word.written)


def test_spoken_numbers_divide_the_time_of_their_digits():
    words = to_spoken_words(make_tokens("Sales were $7 billion, up 5%."), "en")
    assert " ".join(w.text for w in words) == "sales were seven billion dollars up five percent"
    assert words[5:] == (
        Word("up", 4, 5, written="up"),
        Word("five", 5, 5.5, written="5%."),
        Word("percent", 5.5, 6, written=""),
    )
    assert all(2 <= word.start_s <= word.end_s <= 4 for word in words[2:5])


TOKENS = ["$7", "billion,", "May", "5", "-", "♪", "Dr.", "Lee", "3.5", "mg", "well-known", "No."]


@given(st.lists(st.sampled_from(TOKENS), max_size=8).map(" ".join))
def test_both_forms_are_preserved(text):
    words = to_spoken_words(make_tokens(text), "en")
    assert [word.text for word in words] == verbalize_text(text, "en")
    assert join_written(words) == (text if words else "")
    times_s = [time_s for word in words for time_s in (word.start_s, word.end_s)]
    assert times_s == sorted(times_s)


def test_each_sentence_gets_the_alternatives_that_differ_within_it():
    texts = ["We paid Dr. Lee $25. He left.", "We paid Dr. Lee $25. She left."]
    texts.append("We played Dr. Lee $25. He left.")
    nbest = [
        Hypothesis(to_spoken_words(make_tokens(text), "en"), -rank)
        for rank, text in enumerate(texts)
    ]
    assert [
        [(join_written(hypothesis.words), hypothesis.score) for hypothesis in sentence_nbest]
        for sentence_nbest in split_nbest_by_sentence(nbest, "en")
    ] == [
        [("We paid Dr. Lee $25.", 0), ("We played Dr. Lee $25.", -2)],
        [("He left.", 0), ("She left.", -1)],
    ]


def test_correction_applies_to_alternatives_and_retains_the_original():
    texts = ["Ask an exagerus, he knows.", "Ask an exagerus, she knows.", "Ask Alex, he knows."]
    nbest = [Hypothesis(make_tokens(text), -rank) for rank, text in enumerate(texts)]
    nbest = apply_corrections(nbest, [Correction(1, 3, ["Anaxagoras,"], 2.5)])
    assert [(" ".join(hypothesis.texts), hypothesis.score) for hypothesis in nbest] == [
        ("Ask Anaxagoras, he knows.", 0),
        ("Ask Anaxagoras, she knows.", -1),
        ("Ask an exagerus, he knows.", -2.5),
        ("Ask Alex, he knows.", -4.5),
    ]
    assert nbest[0].words[1] == Word("Anaxagoras,", 1, 3)


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=1, max_size=4))
def test_corrections_preserve_other_words_and_time_order(span_lengths):
    old, expected, corrections = ["start"], ["start"], []
    for index, (old_length, new_length) in enumerate(span_lengths):
        texts = [f"new{index}"] * new_length
        corrections.append(Correction(len(old), len(old) + old_length, texts, 1.0))
        old, expected = [*old, *["old"] * old_length, "and"], [*expected, *texts, "and"]
    words = apply_corrections([Hypothesis(make_tokens(" ".join(old)), 0)], corrections)[0].words
    assert [word.text for word in words] == expected
    assert [word.start_s for word in words[1:]] == pytest.approx([w.end_s for w in words[:-1]])
    assert (words[0].start_s, words[-1].end_s) == (0, len(old))
