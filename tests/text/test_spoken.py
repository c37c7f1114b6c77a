import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asradapt.errors import AsradaptError
from asradapt.text.languages.rules import parse_language_code
from asradapt.text.scoring import comparable_words
from asradapt.text.sentences import find_sentence_spans, split_sentences
from asradapt.text.spoken import spoken_sentences, verbalize_text

ENGLISH = {
    "$7.7 billion": "seven point seven billion dollars",
    "$2.16, $0.05 or $1": "two dollars and sixteen cents five cents or one dollar",
    "£5m": "five million pounds",
    "4.6%": "four point six percent",
    "10-15%": "ten to fifteen percent",
    "1,250": "one thousand two hundred fifty",
    "1998, 2005, 1905": "nineteen ninety eight two thousand five nineteen oh five",
    "the 1990s": "the nineteen nineties",
    "3rd": "third",
    "Dr. Lee and Mrs. Day": "doctor lee and mrs day",
    "the U.S. and the US told us": "the u s and the u s told us",
    "10 mg, 1mg or 5 mg/kg": "ten milligrams one milligram or five milligrams per kilogram",
    "-5 ℃ and 3 µm": "minus five degrees celsius and three micrometers",
    "COVID-19": "covid nineteen",
    "Q1 R&D": "q one r and d",
    "C++ or C#": "c plus plus or c sharp",
    "PostgreSQL’s naïve ﬁle": "postgresql's naive file",
    "well-known—and so--on": "well known and so on",
    "Jan. 5, 2020": "january fifth twenty twenty",
    "March 1st or 2 May": "march first or second of may",
    "2024-01-05": "january fifth twenty twenty four",
    "at 3:05 p.m.": "at three oh five pm",
    "1½ or 3/4": "one and a half or three quarters",
    "555-0123": "five five five zero one two three",
    "No. 5": "number five",
    "Henry VIII in Chapter IV": "henry the eighth in chapter four",
    "the part I like": "the part i like",
    "to St. Louis by Main St. today": "to saint louis by main street today",
    "e.g. amazon.com": "for example amazon dot com",
    "our profitab- profitability": "our profitability",
    "short- and long-term": "short and long term",
    "_so_ it is.[12]": "so it is",
}
FRENCH = {
    "L’État peut-être": "l'état peut-être",
    "1\u202f250,50 €": "mille deux cent cinquante euros cinquante",
    "4,6 %": "quatre virgule six pour cent",
    "le 1er mai 1998": "le premier mai mille neuf cent quatre-vingt-dix-huit",
    "M. Roux et Mme Blanc": "monsieur roux et madame blanc",
    "2 M€": "deux millions d'euros",
    "14h30": "quatorze heures trente",
    "au XIXe siècle": "au dix-neuvième siècle",
    "la 1re et le 2e": "la première et le deuxième",
}
SENTENCES = [
    "Dr. J. Smith of the U.S. Army paid $4.50 for it, i.e. far too much for a thing so small.",
    '"Is that so?" he asked the man from Acme Inc. and then he walked all the way back to London.',
    "She lives in the U.S.",
    "They do not.",
    "See Fig. 2 first!",
]


@pytest.mark.parametrize(("written", "spoken"), ENGLISH.items())
def test_english_verbalization(written, spoken):
    assert verbalize_text(written, "en") == spoken.split()


@pytest.mark.parametrize(("written", "spoken"), FRENCH.items())
def test_french_verbalization(written, spoken):
    assert verbalize_text(written, "fr") == spoken.split()


def test_english_verbalizations_are_in_the_model_lexicon(vosk_model):
    import vosk

    model = vosk.Model(str(vosk_model))
    words = {word for written in ENGLISH for word in verbalize_text(written, "en")}
    assert {w for w in words if model.vosk_model_find_word(w) < 0} <= {"covid", "postgresql's"}


@pytest.mark.parametrize(
    ("lang", "written", "spoken"),
    [
        ("ar", "ذَهَبَ الولـد، 12 إلى المدرسة؟", "ذهب الولد إلى المدرسة"),
        ("de", "Die Straße: 5 Äpfel!", "die straße äpfel"),
        ("hi", "नमस्ते दुनिया।", "नमस्ते दुनिया"),
        ("ru", "«Привет», мир", "привет мир"),
    ],
)
def test_other_languages_are_only_tokenized(lang, written, spoken):
    assert verbalize_text(written, lang) == spoken.split()


@pytest.mark.parametrize(
    "unspeakable_token",
    [
        "https://example.org/qzx?id=3",
        "(www.qzx.example)",
        "ann@qzx.example",
        "/usr/qzx/bin",
        r"C:\qzx\bin",
        "qzx_count",
        "os.qzx.join(a)",
        "qzx()",
        "--qzx",
        "9f86d081884c7d659a2f",
        "qzx.png",
        "<qzx>",
        "qzx" * 20,
        "\n```\nqzx = 1\n```\n",
    ],
)
def test_unspeakable_token_is_dropped(unspeakable_token):
    text = f"We saw {unspeakable_token} here today"
    assert verbalize_text(text, "en") == ["we", "saw", "here", "today"]
    assert sum(spoken_sentences(text, "en"), []) == ["we", "saw", "here", "today"]


def test_source_code_line_is_dropped():
    assert spoken_sentences("Run it.\n\nfor qzx in a_b.c(): {x=y}", "en") == [["run", "it"]]


@pytest.mark.parametrize("columns", [50, 70, 1000])
def test_line_wrapping_keeps_sentence_boundaries(columns):
    assert split_sentences(textwrap.fill(" ".join(SENTENCES), columns), "en") == SENTENCES


def test_uppercase_keeps_sentence_boundaries():
    sentences = [SENTENCES[0], *SENTENCES[2:]]
    uppercase_text = textwrap.fill(" ".join(sentences).upper(), 70)
    assert spoken_sentences(uppercase_text, "en") == spoken_sentences(" ".join(sentences), "en")


def test_unpunctuated_lines_are_sentences():
    lines = ["turn the lights on", "what is it made of", "I want the news", "stop"]
    assert split_sentences("\n".join(lines), "en") == lines


def test_headings_and_list_items_are_sentences():
    text = "Findings\nThe heart is normal.\n1. Rest well\n2. Drink water\n- or tea"
    assert [" ".join(words) for words in spoken_sentences(text, "en")] == [
        "findings",
        "the heart is normal",
        "rest well",
        "drink water",
        "or tea",
    ]


def test_french_and_arabic_sentences():
    french = ["M. Roux est là.", "« Vraiment ? » dit-il.", "Oui !"]
    assert split_sentences(" ".join(french), "fr") == french
    assert len(split_sentences("كيف حالك؟ أنا بخير.", "ar")) == 2


FRAGMENTS = [*ENGLISH, *FRENCH, *"0123456789$€%.,:/-–'\"()#&+ \n\n\tIVXe٣²", "0" * 30, "th", "St."]
ARBITRARY_TEXT = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=12).map("".join)


@settings(max_examples=400)
@given(ARBITRARY_TEXT, st.sampled_from(["en", "fr", "ar"]))
def test_any_text_gives_normalized_words_and_complete_spans(text, lang):
    for word in verbalize_text(text, lang) + sum(spoken_sentences(text, lang), []):
        assert word.split() == [word]
        assert word == word.lower()
        assert not set(word) & set("0123456789<>#.")
    covered_text = "".join(text[start:end] for start, end in find_sentence_spans(text, lang))
    assert "".join(covered_text.split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("lang", "reference", "hypothesis"),
    [
        ("en", "MISTER LEE'S OK", "mr lee's okay"),
        ("en", "a U.S. rise in, uh, EPS [laughter]", "a u s rise in e p s"),
        ("en", "in 2017", "in two thousand and seventeen"),
        ("en", "0.4% of 150", "point four per cent of a hundred and fifty"),
        ("en", "broad-based", "broad based"),
        ("fr", "L'État a 22 ans", "l' état a vingt deux ans"),
    ],
)
def test_equivalent_spellings_normalize_equally(lang, reference, hypothesis):
    assert comparable_words(reference, lang) == comparable_words(hypothesis, lang)


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [("15%", "fifty percent"), ("it's", "its"), ("$5", "five"), ("two", "to"), ("a cat", "cat")],
)
def test_recognition_errors_remain_after_normalization(reference, hypothesis):
    assert comparable_words(reference, "en") != comparable_words(hypothesis, "en")


def test_language_codes():
    assert [parse_language_code(lang) for lang in ("en-US", "FR_fr", "ar")] == ["en", "fr", "ar"]
    for lang in ("english", "../x", ""):
        with pytest.raises(AsradaptError, match="such as en"):
            parse_language_code(lang)
