import pytest
from word_builders import FORMS, build_engine_words, build_words, join_text

from asradapt.text.punctuation import punctuate


@pytest.mark.parametrize(
    ("spoken", "expected"),
    [
        (
            "well <0.3> we use the <1.5> postgresql server <1.2> is it ten percent <1.2> yes",
            "Well, we use the PostgreSQL server. Is it 10%? Yes.",
        ),
        ("give twenty <0.4> five milligrams", "Give 25 mg."),
        ("we had twenty <1.5> five left", "We had 20. Five left."),
    ],
)
def test_pauses_determine_punctuation(spoken, expected):
    assert join_text(punctuate(build_words(spoken), FORMS["en"], "en")) == expected


@pytest.mark.parametrize(
    ("log_odds", "expected"),
    [(2.0, "It works. Now go."), (-2.0, "It works, now go."), (-4.0, "It works now go.")],
)
def test_language_model_classifies_a_medium_pause(log_odds, expected):
    words = build_words("it works <0.4> now go")
    assert (
        join_text(punctuate(words, FORMS["en"], "en", lambda _: [-4, log_odds, -4, 0])) == expected
    )


def test_no_punctuation_is_added_to_engine_forms():
    words = build_engine_words("Yes, it <2.0> works in postgresql")
    assert join_text(punctuate(words, FORMS["en"], "en")) == "Yes, it works in PostgreSQL"
