import json

import pytest
from word_builders import FORMS, build_engine_words, build_words, join_text

from asradapt.text.forms import WrittenForms
from asradapt.text.spoken import verbalize_text
from asradapt.text.word import Word
from asradapt.text.word_list import Hotword
from asradapt.text.written import write_utterance, write_words


def write_text(spoken, lang="en"):
    return join_text(write_words(build_words(spoken), FORMS[lang], lang))


@pytest.mark.parametrize(
    "text",
    [
        "PostgreSQL's COVID-19 follow-up",
        "Dr. Okafor saw the doctor in New York",
        "a new car in the U.S.",
        "Acme Inc. and the FBI use C++",
        "I left my iPhone at the café on Monday",
        "database tuning for beginners",
        "restore backups and delete nothing from the archive warning",
        "$7.7 billion or $2.16 or $5",
        "4.6% of 1,250 in 1998",
        "5 to 10% of 3 million",
        "10 mg/kg in the 1990s",
        "the third and the 21st",
        "on May 5, 2020 at 3:05 p.m.",
        "you may first ask one of the two",
        "version 3.11.2 on page 4 in 2005",
    ],
)
def test_english_round_trip(text):
    assert write_text(" ".join(verbalize_text(text, "en"))) == text


@pytest.mark.parametrize(
    "text",
    [
        "l'ONU et Jean-Pierre",
        "1 250,50 € soit 4,6 %",
        "le 1er mai 1998 à 14 h 30",
        "un chat de 21 ans et 3 millions d'euros",
        "le 19e siècle",
    ],
)
def test_french_round_trip(text):
    assert write_text(" ".join(verbalize_text(text, "fr")), "fr") == text


@pytest.mark.parametrize(
    "text",
    [
        "Hello, Ms. Okafor. Is Zurich open today?",
        'He said, "We paid $5 million, 3.50 each, on May 5th."',
        "and so it continues in the UK, e.g. at dana@example.com.",
        "Two or three of them, i.e. a ten-minute drive (one-third).",
        "She read Fifty Shades in the U.K.",
        "Give .5 mg... Then wait.",
    ],
)
def test_engine_form_is_kept(text):
    assert join_text(write_utterance(build_engine_words(text), FORMS["en"], "en")) == text


@pytest.mark.parametrize(
    ("engine_text", "expected"),
    [
        ('We use "Postgresql", not Covid 19.', 'We use "PostgreSQL", not COVID-19.'),
        ("Done. Follow up at the cafe. Iphone too!", "Done. Follow-up at the café. iPhone too!"),
        ("Ask doctor Lee, or the doctor I saw.", "Ask Dr. Lee, or the doctor I saw."),
        ("It is new. York is old.", "It is new. York is old."),
        ("Ask Acme inc. The fbi's file.", "Ask Acme Inc. The FBI's file."),
        ("Twenty-five cost forty dollars, ten percent.", "25 cost $40, 10%."),
        ("Count twenty, five, and thirty.", "Count 20, five, and 30."),
    ],
)
def test_profile_spellings_and_digits_keep_engine_punctuation(engine_text, expected):
    words = build_engine_words(engine_text)
    assert join_text(write_utterance(words, FORMS["en"], "en")) == expected


def test_word_without_engine_form_is_capitalized_after_engine_period():
    words = [Word("done", written="Done."), Word("cafe"), Word("next", written="next.")]
    assert join_text(write_utterance(words, FORMS["en"], "en")) == "Done. Café next."


def test_merged_words_keep_times_confidence_and_unbiased_reading():
    words = [
        Word("iphone", 0, 1, unbiased="i phone"),
        Word("ten", 1, 2, 0.9, unbiased="tan"),
        Word("percent", 2, 3, 0.4),
        Word("five", 3, 4, 0.8, written="$5."),
        Word("dollars", 4, 5, 0.7, written=""),
    ]
    assert write_utterance(words, FORMS["en"], "en") == [
        Word("iPhone", 0, 1, unbiased="i phone"),
        Word("10%", 1, 3, 0.4, unbiased="tan percent"),
        Word("$5.", 3, 5, 0.7),
    ]


def test_turkish_dotted_and_dotless_i():
    assert verbalize_text("ISPARTA Irmak İstanbul", "tr") == ["ısparta", "ırmak", "istanbul"]
    assert verbalize_text("İstanbul Is", "en") == ["istanbul", "is"]
    forms = WrittenForms.learn(["Biz İzmir ve Irak için geldik."], "tr")
    assert (
        join_text(write_utterance(build_words("iyi izmir ırak"), forms, "tr")) == "İyi İzmir Irak"
    )


def test_more_frequent_spelling_is_learned():
    text = "An Apple phone, an apple pie and an apple tart for the long-term, long term, long term."
    forms = WrittenForms.learn([text], "en")
    assert join_text(write_words(build_words("apple long term"), forms, "en")) == "apple long term"


def test_forms_round_trip_through_json_and_hotwords_override_them():
    forms = WrittenForms.from_json(json.loads(json.dumps(FORMS["en"].to_json())))
    assert forms == FORMS["en"]
    merged = forms.merge_hotwords([Hotword("postgreSQL", ("postgresql",))])
    assert forms.get_spelling("postgresql") == "PostgreSQL"
    assert merged.get_spelling("postgresql") == "postgreSQL"
