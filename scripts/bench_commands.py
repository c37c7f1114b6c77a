"""Spoken commands on public text, with no audio: python scripts/bench_commands.py [--verbose]

Each utterance is two sentences whose punctuation is spoken. --verbose uses the development split
and prints its errors.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched

from benchmark import print_table
from data_sets import write_text_splits

from asradapt.text.commands import CommandParser
from asradapt.text.documents import read_documents
from asradapt.text.forms import WrittenForms
from asradapt.text.languages.rules import get_language_rules
from asradapt.text.spoken import split_prose_sentences, verbalize_text
from asradapt.text.word import Word
from asradapt.text.written_tokens import tokenize_words

COMMAND_PHRASES = {
    "en": {".": "period", ",": "comma", ":": "colon", "?": "question mark"},
    "fr": {".": "point", ",": "virgule", ":": "deux points", "?": "point d'interrogation"},
}
TEXT_SETS = {"bbc": "en", "domains": "en", "french": "fr"}
CLAUSE = re.compile(r"(.+?)([,:](?=\s)|[.?]$)", re.DOTALL)
WORD_DURATION_S = 0.3
TRAINING_DOCUMENT_COUNT = 500
MAX_UTTERANCES = 1500  # beyond these, only utterances that contain a command phrase are scored


def build_utterance(
    sentences: Sequence[str], lang: str, pause_s: float
) -> tuple[list[Word], dict[int, int]]:
    """Return the spoken words, and the end index of each command by its start index."""
    words, commands, time_s = list[Word](), {}, 0.0
    for sentence in sentences:
        for clause, mark in CLAUSE.findall(sentence):
            spoken, phrase = verbalize_text(clause, lang), COMMAND_PHRASES[lang][mark].split()
            if not spoken:
                continue
            commands[len(words) + len(spoken)] = len(words) + len(spoken) + len(phrase)
            for word in spoken + phrase:
                words.append(Word(word, time_s, time_s + WORD_DURATION_S))
                time_s += WORD_DURATION_S
            time_s += pause_s
    return words, commands


def iter_sentence_pairs(texts: Sequence[str], lang: str) -> Iterator[tuple[str, ...]]:
    phrases = "|".join(map(re.escape, get_language_rules(lang).commands))
    has_phrase = re.compile(rf"\b(?:{phrases})\b", re.IGNORECASE).search
    pairs = (
        pair
        for text in texts
        for pair in batched(split_prose_sentences(text, lang), 2, strict=False)
    )
    for index, pair in enumerate(pairs):
        if index < MAX_UTTERANCES or has_phrase(" ".join(pair)):
            yield pair


def count_outcomes(
    pairs: Sequence[Sequence[str]], forms: WrittenForms, pause_s: float, is_verbose: bool
) -> Counter[str]:
    counts, phrases = Counter[str](), get_language_rules(forms.lang).commands
    for pair in pairs:
        words, expected = build_utterance(pair, forms.lang, pause_s)
        parser = CommandParser(tokenize_words(words, forms.lang), forms, forms.lang)
        actual = {command.start: command.end for command in parser.find_commands(True)}
        spoken = [word.text for word in words]
        command_indexes = {index for span in expected.items() for index in range(*span)}
        for index in range(len(words)):
            if index in expected:
                outcome = "obeyed" if actual.get(index) == expected[index] else "missed"
            elif index not in command_indexes and any(
                " ".join(spoken[index : index + length]) in phrases for length in (1, 2, 3)
            ):
                outcome = "false" if index in actual else "kept"
            else:
                continue
            counts[outcome] += 1
            if is_verbose and outcome in ("missed", "false"):
                left, right = spoken[max(0, index - 5) : index], spoken[index : index + 5]
                print(outcome, *left, "|", *right)
    return counts


def main() -> None:
    is_verbose = "--verbose" in sys.argv
    rows = []
    for name, lang in TEXT_SETS.items():
        training_texts, test_texts = (
            [document.text for document in read_documents([path])]
            for path in write_text_splits(name, development=is_verbose)
        )
        step = max(1, len(training_texts) // TRAINING_DOCUMENT_COUNT)
        forms = WrittenForms.learn(training_texts[::step], lang)
        pairs = list(iter_sentence_pairs(test_texts, lang))
        for pause_s in (0.0, 0.5):
            counts = count_outcomes(pairs, forms, pause_s, is_verbose and pause_s > 0)
            command_count = counts["obeyed"] + counts["missed"]
            ordinary_count = counts["false"] + counts["kept"]
            obeyed = f"{counts['obeyed'] / command_count:.1%} of {command_count:,}"
            rows.append([name, pause_s, obeyed, f"{counts['false']} of {ordinary_count}"])
    print_table(["Text", "Pause after (s)", "Commands obeyed", "Ordinary uses obeyed"], rows)


if __name__ == "__main__":
    main()
