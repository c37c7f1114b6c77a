import pytest
from word_builders import build_engine_words, build_words, join_text

from asradapt.text.disfluency import remove_disfluencies
from asradapt.text.forms import WrittenForms
from asradapt.text.written import write_utterance


@pytest.mark.parametrize(
    ("engine_text", "expected"),
    [
        ("Um, we, uh, think so, um. Uh, yes.", "We think so. Yes."),
        ("The the cost is $5, uh, or less.", "The cost is $5, or less."),
        ("I, I, I think we have we have time.", "I think we have time."),
        ("It was in the, um, in the report.", "It was in the report."),
        ("It is, you know, a a good plan.", "It is a good plan."),
        ("Uh.", ""),
    ],
)
def test_disfluencies_are_removed_with_their_punctuation(engine_text, expected):
    words = remove_disfluencies(build_engine_words(engine_text), "en")
    assert join_text(write_utterance(words, WrittenForms.empty("en"), "en")) == expected


@pytest.mark.parametrize(
    "engine_text",
    [
        "She had had enough, and that that was so is is clear.",
        "No, no, it is very very bad.",
        "I told you you were right to log in in time.",
        "Dial five five five, then one two one two now.",
        "Uh-huh, the ER measured 5 mm and 10 Ah.",
        "I know, I know, it goes on and on and on forever.",
        "As you know, it was I. I did it.",
        "Take vitamin A, a tablet daily.",
    ],
)
def test_meaningful_words_are_kept(engine_text):
    words = build_engine_words(engine_text)
    assert remove_disfluencies(words, "en") == words


@pytest.mark.parametrize(
    ("lang", "spoken", "expected"),
    [
        ("en", "um we we went to the er uh huh", "we went to the er uh huh"),
        ("en", "two a a batteries", "two a a batteries"),
        ("fr", "euh je je crois que nous nous levons", "je crois que nous nous levons"),
        ("de", "um die die Ecke", "um die die Ecke"),
    ],
)
def test_words_without_engine_forms(lang, spoken, expected):
    assert join_text(remove_disfluencies(build_words(spoken), lang)) == expected
