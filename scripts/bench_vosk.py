"""Word errors of the Vosk and PocketSphinx engines, and what each stage of adaptation adds.

Usage: bench_vosk.py PART...

  stages    on books and calls: rescoring alone, the adapted graph, new words, and all together
  unsorted  the books' text as one unsorted directory
  sphinx    PocketSphinx, on a sixth of books
  weights   fit the default rescoring weights, on the development speakers alone
"""

import shutil
import sys
from dataclasses import replace

from benchmark import WORK, print_table
from data_sets import (
    SPEECH,
    get_or_train_profile,
    get_speech_profile,
    is_development,
    read_speech_samples,
)
from speech_scores import score_recognizer
from vosk_test_model import get_vosk_test_model

from asradapt import Recognizer
from asradapt.adapt.rescoring import Weights
from asradapt.evaluation.decoding import decode_samples
from asradapt.graph.language import Recipe
from asradapt.jobs.tune import collect_examples, fit_weights


def create_vosk(profile=None, **options):
    return Recognizer(profile, model=get_vosk_test_model(), **options)


def measure_wer(recognizer, set_name, step=1):
    samples = read_speech_samples(set_name)[::step]
    return score_recognizer(recognizer, samples, get_speech_profile(set_name)).format_wer()


def print_stages():
    def measure_row(name):
        recipes = Recipe(first_pass=False), Recipe(new_words=False), Recipe()
        adapted = (create_vosk(get_speech_profile(name), recipe=recipe) for recipe in recipes)
        return [name, measure_wer(create_vosk(), name), *(measure_wer(r, name) for r in adapted)]

    header = ["Set", "Unadapted", "Rescoring alone", "+ adapted graph", "+ new words"]
    print_table(header, map(measure_row, ["books", "calls"]))


def print_unsorted():
    directory = WORK / "text" / "unsorted-books"
    directory.mkdir(parents=True, exist_ok=True)
    for index, path in enumerate(sorted((SPEECH / "books" / "text").glob("*/*"))):
        shutil.copy(path, directory / f"{index}{''.join(path.suffixes)}")
    profiles = get_or_train_profile("unsorted-books", directory), get_speech_profile("books")
    row = [len(profiles[0].topics), *(measure_wer(create_vosk(p), "books") for p in profiles)]
    print_table(["Topics found", "Unsorted", "Sorted"], [row])


def print_sphinx():
    recognizers = (
        Recognizer(p, engine="pocketsphinx") for p in (None, get_speech_profile("books"))
    )
    print_table(["Unadapted", "Adapted"], [[measure_wer(r, "books", step=6) for r in recognizers]])


def print_weights():
    examples = []
    for name in ("books", "calls", "offtopic/books", "offtopic/calls"):
        samples = list(filter(is_development, read_speech_samples(name)))
        recognizer = create_vosk(get_speech_profile(name))
        decoded_samples = decode_samples(recognizer, samples, name)
        examples += collect_examples(recognizer, samples, decoded_samples)[0]
    start = replace(Weights(), first_pass=0.5, mixture=0.5, word=0.0)
    print(fit_weights(examples, start, ["first_pass", "mixture", "word"]))


if __name__ == "__main__":
    parts = (print_stages, print_unsorted, print_sphinx, print_weights)
    for part_name in sys.argv[1:] or sys.exit(__doc__):
        {part.__name__.removeprefix("print_"): part for part in parts}[part_name]()
