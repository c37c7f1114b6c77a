"""The default engine's word errors on held-out speakers, and what each of its parts contributes.

Usage: bench_speech.py {errors,ablation} [--development] [--sets SET...]

  errors    greedy Parakeet without a profile, Vosk with the profile, and both passes with it
  ablation  the beam search under ever more of the mixture, then the edit classifier

The jargon set needs `make_speech.py jargon` first. The encoder's output is cached: see pass_cache.
"""

import argparse
import os
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

from benchmark import print_table
from data_sets import SPEECH_SETS, get_speech_profile, is_development, read_speech_samples
from pass_cache import install_pass_caches
from speech_scores import score_recognizer
from vosk_test_model import get_vosk_test_model

from asradapt import Recognizer
from asradapt.adapt.hypotheses import Hypothesis
from asradapt.adapt.mixture import Mixture
from asradapt.engines.parakeet import biasing, decoder
from asradapt.engines.parakeet.second_pass import SecondPass
from asradapt.evaluation.wer import bootstrap_rate_interval
from asradapt.text.word import Word


def prepare_set(name, is_development_part):
    """Return the set's profile and a function that scores a recognizer on it."""
    profile = get_speech_profile(name)
    samples = [s for s in read_speech_samples(name) if is_development(s) == is_development_part]
    install_pass_caches(SPEECH_SETS[name][1])
    os.environ["ASRADAPT_MODEL"] = str(get_vosk_test_model()) if profile.lang == "en" else ""
    return profile, partial(score_recognizer, samples=samples, profile=profile)


def measure_errors(name, is_development_part):
    profile, score = prepare_set(name, is_development_part)
    unbiased = Recognizer(engine="parakeet", lang=profile.lang)
    greedy, adapted = score(unbiased), score(Recognizer(profile, engine="parakeet"))
    vosk = score(Recognizer(profile, engine="vosk")) if profile.lang == "en" else None
    low, high = bootstrap_rate_interval(adapted.error_counts, greedy.error_counts)
    return [
        name,
        f"{greedy.word_count:,}",
        *(f"{s.format_wer()} ({s.error_count})" if s else "" for s in (vosk, greedy, adapted)),
        f"{adapted.error_count / greedy.error_count:.2f} ({low:.2f} to {high:.2f})",
        f"{greedy.format_recall()} to {adapted.format_recall()} of {len(greedy.term_matches)}",
        f"{adapted.compute_calibration_error():.3f}",
    ]


def decode_by_beam(second_pass, unbiased, first_pass):
    """Output the beam search's best hypothesis, with no classifier and no verification."""
    segment = unbiased.segment
    with patch.object(biasing, "compute_edit_features"):
        proposals = second_pass._biaser.propose_edits(unbiased, [], second_pass._stream)
    segment.scorer.root.clear_descendants()
    times_s = segment.start_s, segment.end_s
    return Hypothesis(tuple(Word(w, *times_s, written=w) for w in proposals.evidence.beam), 0.0)


def get_static_weights(mixture, topic_fraction):
    """Give the topics equal parts of `topic_fraction` of the profile's weight."""
    components = mixture.components
    weight, topics = components.domain_weight, components.profile.topics
    weights = {f"topic:{topic}": weight * topic_fraction / len(topics) for topic in topics}
    return {"general": weight * (1 - topic_fraction), **weights, "recognizer": 1 - weight}


def list_ablations():
    """Return each column's name and its patches."""
    one_pass = decoder, "decode_first_pass", lambda *_: []
    beam = [one_pass, (SecondPass, "decode_segment", decode_by_beam)]
    no_cache = [*beam, (biasing, "CACHE_WEIGHT", 0.0)]
    return {
        "Beam, no LM": [*beam, (biasing, "FUSION_WEIGHT_POINTS", ((0,), (0,)))],
        "General model": [*no_cache, (Mixture, "get_weights", lambda m: get_static_weights(m, 0))],
        "Fixed topic weights": [
            *no_cache,
            (Mixture, "get_weights", lambda m: get_static_weights(m, 0.5)),
        ],
        "Dynamic weights": no_cache,
        "+ cache": beam,
        "+ edit classifier": [one_pass],
        "+ first pass": [],
    }


def measure_ablation(name, is_development_part):
    profile, score = prepare_set(name, is_development_part)
    recognizer = Recognizer(profile, engine="parakeet")
    row = [name, score(Recognizer(engine="parakeet", lang=profile.lang)).error_count]
    for patches in list_ablations().values():
        with ExitStack() as stack:
            for arguments in patches:
                stack.enter_context(patch.object(*arguments))
            row.append(score(recognizer).error_count)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=("errors", "ablation"))
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--sets", nargs="+", choices=SPEECH_SETS)
    arguments = parser.parse_args()
    if arguments.part == "errors":
        header = ["Set", "Words", "Vosk with profile", "Plain Parakeet", "asradapt"]
        header += ["Ratio to plain (95% interval)", "Term recall", "Calibration error"]
        measure, names = measure_errors, arguments.sets or SPEECH_SETS
    else:
        header = ["Set", "Greedy", *list_ablations()]
        measure, names = measure_ablation, arguments.sets or ("jargon", "atc")
    print_table(header, (measure(name, arguments.development) for name in names))


if __name__ == "__main__":
    main()
