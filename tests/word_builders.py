"""Recognizer output for the tests of formatting."""

import re

from asradapt.text.forms import WrittenForms
from asradapt.text.spoken import verbalize_text
from asradapt.text.word import Word

WORD_DURATION_S = 0.3
DOCUMENT = """Database Tuning For Beginners

We moved to PostgreSQL during COVID-19. Backups are made by Dr. Okafor in New York.
The new servers are in the U.S. for now. She said, "Restore it." Our iPhone app is at the café.
WARNING: DELETE NOTHING FROM THE ARCHIVE.
Only Acme Inc. runs the follow-up. The cooling period is long. We code in C++ for the FBI.
"""
FORMS = {
    "en": WrittenForms.learn([DOCUMENT], "en"),
    "fr": WrittenForms.learn(["Il parle à l'ONU et à Jean-Pierre."], "fr"),
}


def build_words(text, lang="en", has_engine_forms=False):
    """Return timed words for `text`, in which "<0.5>" is a pause in seconds."""
    words, time_s = [], 0.0
    for token in text.split():
        if pause := re.fullmatch(r"<([\d.]+)>", token):
            time_s += float(pause[1])
            continue
        spoken_words = verbalize_text(token, lang) if has_engine_forms else []
        for index, spoken in enumerate(spoken_words or [token]):
            written = ("" if index else token) if has_engine_forms else None
            words.append(Word(spoken, time_s, time_s + WORD_DURATION_S, written=written))
            time_s += WORD_DURATION_S
    return words


def build_engine_words(text, lang="en"):
    return build_words(text, lang, has_engine_forms=True)


def join_text(words):
    return " ".join(word.text for word in words)
