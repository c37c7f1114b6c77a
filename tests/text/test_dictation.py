import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from word_builders import FORMS, build_words

from asradapt.text.dictation import DictatedText
from asradapt.text.languages.rules import get_language_rules
from asradapt.text.word_list import Hotword


def dictate(utterances, lang="en", has_engine_forms=False, forms=None):
    """Return the text for `utterances`, which are separated by "|"."""
    dictation = DictatedText(forms or FORMS[lang], lang)
    for utterance in utterances.split("|"):
        dictation.add(build_words(utterance, lang, has_engine_forms))
    return dictation.text


@pytest.mark.parametrize(
    ("utterances", "expected"),
    [
        ("hello comma world period | is it question mark", "Hello, world. Is it?"),
        ("one thing | and more | full stop", "One thing and more."),
        ("dear sir new line thanks new paragraph yes", "Dear sir\nThanks\n\nYes"),
        ("keep period | drop it | scratch that | next", "Keep. Next"),
        ("keep | wrong scratch that right", "Keep right"),
        ("a | b | scratch that | scratch that | scratch that | fresh", "Fresh"),
        ("the period of rest period", "The period of rest."),
        ("her last period was may fifth period", "Her last period was May 5."),
        ("i want this <0.8> period", "I want this."),
        ("i called her period she was out", "I called her. She was out"),
        ("thank you for your time period", "Thank you for your time."),
        ("twice a day period is it enough question mark", "Twice a day. Is it enough?"),
        ("it is from the edo period period", "It is from the edo period."),
        ("take vitamin a comma then rest", "Take vitamin a, then rest"),
        ("plan colon new line rest", "Plan:\nRest"),
        ("say open quote hi period close quote then", "Say “hi.” Then"),
        ("it open bracket sic close bracket dash yes", "It [sic] – yes"),
        ("in the u s | period | yes", "In the U.S. Yes"),
        ("ask capitalize rose about it", "Ask Rose about it"),
        ("ask rose | capitalize that", "Ask Rose"),
        ("it is all caps urgent now", "It is all caps urgent now"),
        ("mark it all caps urgent now", "Mark it URGENT now"),
        ("all caps on do not | enter all caps off thanks", "DO NOT ENTER thanks"),
        ("ask spell capital n g you y e n today", "Ask Nguyen today"),
        ("use spell alpha double t seven", "Use att7"),
        ("one two words period delete last word more", "One two more"),
        ("done period next | delete last word | then", "Done. Then"),
        ("keep both | delete last word | scratch that", "Keep both"),
        ("type literal comma here comma please", "Type comma here, please"),
    ],
)
def test_english_commands(utterances, expected):
    assert dictate(utterances) == expected


@pytest.mark.parametrize(
    ("lang", "sentence"),
    [
        ("en", "don't scratch that"),
        ("en", "a cooling period and a grace period"),
        ("en", "a new line of cars needs a comma"),
        ("en", "she missed her period"),
        ("en", "over a two week period"),
        ("en", "the ming period was long"),
        ("en", "the limitations period for claims"),
        ("en", "colon unremarkable"),
        ("en", "a polyp in the left colon"),
        ("en", "it is a big question mark"),
        ("en", "banks capitalize on it"),
        ("en", "how do you spell a word"),
        ("en", "the literal meaning"),
        ("fr", "il est passé à la ligne suivante"),
        ("fr", "c'est un bon point"),
        ("fr", "il a marqué deux points"),
        ("fr", "il faut une majuscule ici"),
        ("fr", "au sens littéral du mot"),
    ],
)
def test_command_words_in_ordinary_sentences_stay_text(lang, sentence):
    assert dictate(sentence, lang) == sentence.capitalize()


@pytest.mark.parametrize(
    ("utterances", "expected"),
    [
        ("bonjour virgule ça va point d'interrogation", "Bonjour, ça va ?"),
        ("fini point à la ligne l' onu", "Fini.\nL'ONU"),
        ("un point de vue point", "Un point de vue."),
        ("trois virgule vingt-cinq pour cent", "3,25 %"),
        ("la version trois point six", "La version 3.6"),
        ("il en reste trois point <0.6> six sont partis", "Il en reste trois. Six sont partis"),
        ("en deux mille treize virgule onze kilos", "En 2013, 11 kg"),
        ("il en a vingt virgule un record", "Il en a 20, un record"),
        ("ils sont vingt et un point", "Ils sont 21."),
        ("sur ce point virgule oui", "Sur ce point, oui"),
        ("oui | non | efface ça", "Oui"),
        ("ouvrez les guillemets oui fermez les guillemets", "« Oui »"),
        ("voir majuscule rose demain | efface le dernier mot", "Voir Rose"),
        ("écris épeler a b c", "Écris abc"),
        ("tape littéral virgule", "Tape virgule"),
    ],
)
def test_french_commands(utterances, expected):
    assert dictate(utterances, "fr") == expected


@pytest.mark.parametrize(
    ("utterances", "expected"),
    [
        ("Hello, Ms. Okafor. | Is Zurich open today?", "Hello, Ms. Okafor. Is Zurich open today?"),
        ("No pain, comma, fever, comma, or cough, period.", "No pain, fever, or cough."),
        ("Is it ready? Question mark. Yes period", "Is it ready? Yes."),
        ("It works. | Comma. | But slowly.", "It works, but slowly."),
        ("It works. | Comma. | Scratch that.", "It works."),
        ("Go now, comma. New York waits.", "Go now, New York waits."),
        ("Plan, colon, new line. Start postgresql.", "Plan:\nStart PostgreSQL."),
        ("Thanks. New paragraph, dear Sam,", "Thanks.\n\nDear Sam,"),
        ("He said, open quote, no, close quote.", "He said, “no”."),
        ("She is in the U.S. | Comma, I think.", "She is in the U.S., I think."),
        ("Her last period was May 5th.", "Her last period was May 5th."),
        ("The code is spell A-B-C.", "The code is abc."),
    ],
)
def test_commands_replace_engine_punctuation(utterances, expected):
    assert dictate(utterances, has_engine_forms=True) == expected


@pytest.mark.parametrize(
    ("utterances", "expected"),
    [
        ("thanks period my signature", "Thanks. Regards,\nDana"),
        ("thanks | my signature | scratch that", "Thanks"),
        ("my signature is missing", "My signature is missing"),
        ("check my signature", "Check my signature"),
        ("literal my signature", "My signature"),
    ],
)
def test_snippet_is_inserted_when_its_phrase_stands_alone(utterances, expected):
    entry = Hotword("my signature", ("my", "signature"), snippet="Regards,\nDana")
    assert dictate(utterances, forms=FORMS["en"].merge_hotwords([entry])) == expected


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from(["en", "fr"]), st.booleans())
def test_undo_restores_the_text_before_any_utterance(data, lang, has_engine_forms):
    commands = get_language_rules(lang).commands
    phrases = [phrase for phrase, action in commands.items() if action != "undo"]
    phrase = st.sampled_from(phrases) | st.sampled_from(["yes,", "b", "ten", "No.", "<0.6>"])
    first, second = (" ".join(data.draw(st.lists(phrase, max_size=5))) for _ in range(2))
    undo = "scratch that" if lang == "en" else "efface ça"
    before = dictate(first, lang, has_engine_forms)
    after = dictate(f"{first} | {second} yes", lang, has_engine_forms)
    assert after != before
    assert "  " not in after
    assert dictate(f"{first} | {second} yes | {undo}", lang, has_engine_forms) == before
