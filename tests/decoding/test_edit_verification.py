import pytest
from hypothesis import given
from hypothesis import strategies as st

from asradapt.decoding.edit_verification import Risk, classify_edit, find_edits, verify_edits
from asradapt.decoding.word_timing import to_spoken_words
from asradapt.text.word import Word


def make_words(text):
    return [Word(word, index, index + 1) for index, word in enumerate(text.split())]


def find_risks(unbiased, biased, lang="en"):
    edits = find_edits(make_words(unbiased), make_words(biased), lang)
    assert edits
    return {edit.risk for edit in edits} - {None}


def verify_text(unbiased, biased, **options):
    words = verify_edits(make_words(unbiased), make_words(biased), "en", **options)
    return [(word.text, word.unbiased) for word in words]


@pytest.mark.parametrize(
    ("unbiased", "biased", "risk"),
    [
        ("give sixty units", "give sixteen units", Risk.NUMBER),
        ("take five tablets", "take twenty five tablets", Risk.NUMBER),
        ("take tablets", "take ten tablets", Risk.NUMBER),
        ("by point five", "by five", Risk.NUMBER),
        ("four billion shares", "four million shares", Risk.NUMBER),
        ("the fifth rib", "the sixth rib", Risk.NUMBER),
        ("eighty now", "eating now", Risk.NUMBER),
        ("ten micrograms", "ten milligrams", Risk.UNIT),
        ("for six weeks", "for six days", Risk.UNIT),
        ("it does not apply", "it does apply", Risk.NEGATION),
        ("she can swallow", "she can't swallow", Risk.NEGATION),
        ("is now due", "is not due", Risk.NEGATION),
        ("has hypocalcemia", "has hypercalcemia", Risk.TERM),
        ("has hypokalimia", "has hyperkalemia", Risk.TERM),
        ("has hypo natremia", "has hypernatremia", Risk.TERM),
        ("is symptomatic", "is asymptomatic", Risk.TERM),
        ("is nonblanching", "is blanching", Risk.TERM),
        ("hip adduction", "hip abduction", Risk.TERM),
        ("the mortgagor", "the mortgagee", Risk.TERM),
        ("the efferent limb", "the afferent limb", Risk.TERM),
        ("the licensee", "the license", Risk.TERM),
        ("will decrease", "will increase", Risk.TERM),
        ("start hydralazine", "start hydroxyzine", Risk.TERM),
        ("sodium nitrite", "sodium nitrate", Risk.TERM),
        ("with dysphasia", "with dysphagia", Risk.TERM),
    ],
)
def test_changes_of_meaning_are_risky(unbiased, biased, risk):
    assert find_risks(unbiased, biased) == {risk}


@pytest.mark.parametrize(
    ("unbiased", "biased"),
    [
        ("on metropolol", "on metoprolol"),
        ("on a pixaban", "on apixaban"),
        ("on pixaban", "on apixaban"),
        ("robin of loxley", "robin of locksley"),
        ("the principle amount", "the principal amount"),
        ("has ten dinitis", "has tendinitis"),
        ("a no socomial case", "a nosocomial case"),
        ("he eight lunch", "he ate lunch"),
        ("i no that", "i know that"),
        ("climb to nine zero", "climb two nine zero"),
        ("level tree zero", "level three zero"),
        ("ten millie grants", "ten milligrams"),
        ("one milligrams", "one milligram"),
        ("the patients said", "the patient said"),
        ("the trustee said", "the trustees said"),
        ("it would be", "it could be"),
        ("is a febrile", "is afebrile"),
        ("such in piety", "such impiety"),
        ("we can not go", "we cannot go"),
    ],
)
def test_spelling_and_lexicon_repairs_are_not_risky(unbiased, biased):
    assert find_risks(unbiased, biased) == set()


def test_french_edits_are_classified():
    assert find_risks("prendre douze gouttes", "prendre deux gouttes", "fr") == {Risk.NUMBER}
    assert find_risks("il n'a pas mal", "il a mal", "fr") == {Risk.NEGATION}
    assert find_risks("une hypotension", "une hypertension", "fr") == {Risk.TERM}
    assert find_risks("le compte rendu", "le comte rendu", "fr") == set()


def test_adjacent_edits_are_verified_separately():
    assert verify_text("metropolol fifteen daily", "metoprolol fifty daily") == [
        ("metoprolol", "metropolol"),
        ("fifteen", None),
        ("daily", None),
    ]


def test_acoustic_support_keeps_a_risky_edit():
    words = verify_text("take fifteen", "take fifty", has_acoustic_support=lambda edit: True)
    assert words == [("take", None), ("fifty", "fifteen")]


def test_written_token_is_reverted_whole():
    unbiased, biased = (
        to_spoken_words(make_words(text), "en") for text in ("Pay $115 now.", "Pay $150 now.")
    )
    assert verify_edits(unbiased, biased, "en") == unbiased


VOCABULARY = ["the", "a", "cat", "dog", "ran", "far", "ten", "two", "not", "grams", "hours"]
sentences = st.lists(st.sampled_from(VOCABULARY), min_size=1, max_size=7).map(" ".join)


@given(sentences, sentences)
def test_unbiased_hypothesis_can_be_reconstructed(unbiased, biased):
    words = verify_edits(make_words(unbiased), make_words(biased), "en")
    readings = (word.text if word.unbiased is None else word.unbiased for word in words)
    assert " ".join(filter(None, readings)) == unbiased
    assert [word.text for word in words].count("not") == unbiased.split().count("not")
    times_s = [time_s for word in words for time_s in (word.start_s, word.end_s)]
    assert times_s == sorted(times_s)


@pytest.mark.parametrize(
    ("unbiased", "biased", "expected"),
    [
        ("prostate to day", "prostrate today", Risk.TERM),
        ("in descending", "ascending", Risk.TERM),
        ("treasure is", "treasuries", None),
        ("six and eight", "succinate", None),
        ("six tablets", "tablets", Risk.NUMBER),
    ],
)
def test_span_of_several_words_has_the_risk_of_its_parts(unbiased, biased, expected):
    assert classify_edit(unbiased.split(), biased.split(), "en") == expected
