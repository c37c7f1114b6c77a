"""Fit Parakeet's edit classifiers and word confidence, on development speech alone.

Usage: fit_parakeet.py [--reuse]

Each set is decoded with and without a first pass, and every proposed edit is labelled by its effect
on the word errors. --reuse skips the sets that an earlier run has decoded. The tables give errors
under five-fold cross-validation over utterances. The result is written to classifiers.json.
"""

import argparse
import json
import os
import pickle
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
from benchmark import WORK, print_table
from data_sets import (
    DEVELOPMENT_SETS,
    SPEECH_SETS,
    get_speech_profile,
    is_development,
    read_speech_samples,
)
from pass_cache import install_pass_caches
from rapidfuzz.distance import Levenshtein
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from vosk_test_model import get_vosk_test_model

from asradapt import Recognizer
from asradapt.decoding.logistic_model import LogisticModel
from asradapt.engines.parakeet import second_pass
from asradapt.engines.parakeet.edit_selection import align_edits, is_permitted, select_edits
from asradapt.engines.parakeet.spoken_form import find_numerals, verbalize_words
from asradapt.engines.parakeet.unbiased import UnbiasedHypothesis
from asradapt.evaluation.wer import align_words
from asradapt.sound.files import read_audio
from asradapt.text.scoring import comparable_words

COLLECTION_LOG_ODDS = -3.5
L2_PENALTY = 3.0
FOLD_COUNT = 5
TWO_PASS_SETS = ["atc", "books", "calls", "offtopic/books", "offtopic/calls", *DEVELOPMENT_SETS]
ONE_PASS_SETS = [*TWO_PASS_SETS, "french"]  # as run where there is no Vosk model


@dataclass
class Example:
    """One utterance. Each segment is its unbiased hypothesis and its permitted edits."""

    set_name: str
    lang: str
    reference: list[str]
    segments: list

    def list_words(self, edit_lists):
        pairs = zip(self.segments, edit_lists, strict=True)
        return [
            w for (unbiased, _), edits in pairs for w in second_pass.apply_edits(unbiased, edits)
        ]

    def count_errors(self, edit_lists):
        numerals = {k: v for unbiased, _ in self.segments for k, v in unbiased.numerals.items()}
        words = [word for word, _ in self.list_words(edit_lists)]
        text = " ".join(word.text for word in verbalize_words(words, numerals, self.lang))
        return Levenshtein.distance(self.reference, comparable_words(text, self.lang))

    def select_edit_lists(self, classifier):
        return [
            select_edits(edits, classifier, second_pass.MIN_LOG_ODDS) for _, edits in self.segments
        ]

    def label_edits(self):
        """Yield the features of each edit, and the errors that it alone removes."""
        no_edits = [[] for _ in self.segments]
        error_count = self.count_errors(no_edits)
        for index, (_, edits) in enumerate(self.segments):
            for edit in edits:
                edit_lists = [*no_edits[:index], [edit], *no_edits[index + 1 :]]
                yield edit.features, error_count - self.count_errors(edit_lists)


def collect_examples(set_name, has_first_pass):
    profile, segments, examples = get_speech_profile(set_name), [], []
    install_pass_caches((SPEECH_SETS | DEVELOPMENT_SETS)[set_name][1])
    os.environ["ASRADAPT_MODEL"] = str(get_vosk_test_model()) if has_first_pass else ""
    os.environ["ASRADAPT_MODEL_URL"] = (WORK / "no-models").as_uri()
    classifier = second_pass.CLASSIFIERS["two_pass" if has_first_pass else "one_pass"]

    def record_edits(unbiased, proposals, forms, *_):
        edits = align_edits(unbiased, proposals, forms, classifier, COLLECTION_LOG_ODDS)
        permitted = [edit for edit in edits if is_permitted(edit, proposals.evidence, profile.lang)]
        stored = UnbiasedHypothesis.__new__(UnbiasedHypothesis)
        vars(stored).update({n: getattr(unbiased, n) for n in ("texts", "words", "log_probs")})
        stored.numerals = find_numerals(unbiased.words, proposals.evidence.words, profile.lang)
        stored.segment = unbiased.segment._replace(scorer=None)
        segments.append((stored, permitted))
        return edits

    recognizer, sessions = Recognizer(profile, engine="parakeet"), {}
    with patch.object(second_pass, "align_edits", record_edits):
        for sample in filter(is_development, read_speech_samples(set_name)):
            if sample.recording not in sessions:
                sessions = {sample.recording: recognizer.create_session()}
            sessions[sample.recording].accept_audio(b"".join(read_audio(sample.audio)))
            sessions[sample.recording].flush_audio()
            reference = comparable_words(sample.text, profile.lang)
            examples.append(Example(set_name, profile.lang, reference, segments[:]))
            segments.clear()
    return examples


def load_examples(set_name, has_first_pass, should_reuse):
    name = f"{set_name.replace('/', '-')}-{1 + has_first_pass}.pickle"
    path = WORK / "parakeet-edits" / name
    if not (should_reuse and path.exists()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(list(map(vars, collect_examples(set_name, has_first_pass)))))
    return [Example(**fields) for fields in pickle.loads(path.read_bytes())]


def fit_logistic_model(rows):
    """Each row is features, a Boolean label and a weight."""
    names = list(dict.fromkeys(name for features, _, _ in rows for name in features))
    matrix = np.array([[features.get(name, 0.0) for name in names] for features, _, _ in rows])
    signs, weights = np.array([[2 * label - 1, weight] for _, label, weight in rows]).T

    def compute_loss(coefficients):
        margins = signs * (matrix @ coefficients)
        loss = L2_PENALTY * coefficients @ coefficients / 2 - weights @ log_expit(margins)
        return loss, L2_PENALTY * coefficients - (weights * signs * expit(-margins)) @ matrix

    result = minimize(compute_loss, np.zeros(len(names)), jac=True, method="L-BFGS-B")
    return LogisticModel(dict(zip(names, result.x.round(3).tolist(), strict=True)))


def fit_edit_classifier(labelled):
    """An edit that leaves the errors unchanged counts against itself: least, on a nonword."""
    return fit_logistic_model(
        [
            (features, gain > 0, min(abs(gain), 3) or (0.1 if features["removes_nonword"] else 0.3))
            for _, edits in labelled
            for features, gain in edits
        ]
    )


def label_words(example, edit_lists):
    """Yield each written word's confidence features, whether it is right, and a weight of 1."""
    pairs = example.list_words(edit_lists)
    parts = [comparable_words(word.text, example.lang) for word, _ in pairs]
    if not (example.reference and any(parts)):
        return
    matches = iter(
        align_words(example.reference, [word for part in parts for word in part]).matches
    )
    for (_, features), part in zip(pairs, parts, strict=True):
        if part:
            yield features, None not in [next(matches) for _ in part], 1.0


def fit_and_validate(examples):
    """Print cross-validated errors. Return the classifier, and those runs' labelled words."""
    labelled = [(example, list(example.label_edits())) for example in examples]
    totals, word_rows = {example.set_name: np.zeros(4, int) for example in examples}, []
    for fold in range(FOLD_COUNT):
        model = fit_edit_classifier([x for i, x in enumerate(labelled) if i % FOLD_COUNT != fold])
        for example, edits in labelled[fold::FOLD_COUNT]:
            selected = example.select_edit_lists(model)
            errors = map(example.count_errors, ([[] for _ in selected], selected))
            totals[example.set_name] += [len(example.reference), len(edits), *errors]
            word_rows += label_words(example, selected)
    header = ["Set", "Words", "Edits", "Unbiased errors", "Errors"]
    print_table(header, ([name, *row] for name, row in totals.items()))
    return fit_edit_classifier(labelled), word_rows


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reuse", action="store_true")
    should_reuse, models, word_rows = parser.parse_args().reuse, {}, []
    for name, has_first_pass in (("two_pass", True), ("one_pass", False)):
        set_names = TWO_PASS_SETS if has_first_pass else ONE_PASS_SETS
        examples = [e for s in set_names for e in load_examples(s, has_first_pass, should_reuse)]
        models[name], rows = fit_and_validate(examples)
        word_rows += rows
    models["confidence"] = fit_logistic_model(word_rows)
    coefficients = {name: model.coefficients for name, model in models.items()}
    second_pass.CLASSIFIERS_PATH.write_text(json.dumps(coefficients, indent=2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
