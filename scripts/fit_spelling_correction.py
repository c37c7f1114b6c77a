"""Fit the logistic regression of spelling correction, and write its weights into the package.

    python scripts/make_passages.py
    python scripts/fit_spelling_correction.py

Only development speech is read: clean and noisy, in and out of each profile's domain. Whisper base
decodes it, which takes about 15 minutes of CPU time.
"""

import json
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import groupby

import numpy as np
from benchmark import ROOT
from data_sets import (
    PASSAGES,
    add_noise,
    get_or_train_profile,
    get_speech_profile,
    is_development,
    read_speech_samples,
)
from scipy.optimize import minimize
from scipy.special import log_expit

from asradapt import Profile, Recognizer
from asradapt.decoding import spelling_correction
from asradapt.engines.whisper.beam_search import run_beam_search
from asradapt.engines.whisper.teacher_forcing import TeacherForcedScorer
from asradapt.evaluation.dataset import Sample, read_dataset
from asradapt.evaluation.wer import align_words
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import SAMPLE_RATE, pcm_to_samples
from asradapt.text.scoring import comparable_words
from asradapt.text.spoken import verbalize_text

# The speech set, the profile, and the SNR in dB of added noise.
RUNS = [
    ("passages", "passages", None),
    *(("books", "books", snr_db) for snr_db in (None, 15)),
    *(("calls", "calls", snr_db) for snr_db in (None, 10)),
    *(("examples", "examples", snr_db) for snr_db in (None, 15)),
    *(("offtopic/books", profile, None) for profile in ("books", "calls", "examples")),
    ("calls", "books", None),
    ("books", "examples", None),
]
MIN_LOG_ODDS, MAX_SCORED_CANDIDATES = -6, 90  # the fit needs poor candidates too
NEUTRAL_SAMPLE_WEIGHT = 0.3  # of a wrong candidate that replaces words that were already wrong
L2_PENALTY = 0.15
WINDOW_SAMPLES = 29 * SAMPLE_RATE


def read_samples(name: str) -> list[Sample]:
    if name in ("passages", "examples"):
        return read_dataset(PASSAGES if name == "passages" else ROOT / "audio", "en")
    return list(filter(is_development, read_speech_samples(name)))


def get_profile(name: str) -> Profile:
    if name in ("passages", "examples"):
        return get_or_train_profile(name, PASSAGES / "text" if name == "passages" else ROOT / "lms")
    return get_speech_profile(name)


def join_windows(samples: Iterator[Sample]) -> Iterator[tuple[np.ndarray, str]]:
    """Yield windows of whole utterances, with their reference text."""
    signal, text = np.zeros(0, np.int16), ""
    for sample in samples:
        utterance = pcm_to_samples(b"".join(read_audio(sample.audio)))
        if len(utterance) > WINDOW_SAMPLES:
            continue
        if len(signal) + len(utterance) > WINDOW_SAMPLES:
            yield signal, text
            signal, text = signal[:0], ""
        signal, text = np.append(signal, utterance), f"{text} {sample.text}"
    yield signal, text


def collect_examples(run: tuple[str, str, int | None]) -> list[tuple[list[float], int]]:
    """Return each candidate's features and the number of word errors that it would remove."""
    set_name, profile_name, snr_db = run
    spelling_correction.MAX_SCORED_CANDIDATES = MAX_SCORED_CANDIDATES
    recognizer = Recognizer(get_profile(profile_name), engine="whisper", model="base")
    engine, rng, rows = recognizer.engine, np.random.default_rng(0), []
    model, feature_names = engine.model, list(spelling_correction.load_weights())
    for _, recording in groupby(read_samples(set_name), lambda sample: sample.recording):
        stream = recognizer.stream()
        for signal, text in join_windows(recording):
            outputs = model.encode_audio(add_noise(signal, snr_db, rng) if snr_db else signal)
            fusion = engine.fusion.create_fusion_function(
                stream.topic_probabilities, stream.recent_words
            )
            best = run_beam_search(model, outputs, model.max_tokens, fusion).hypotheses[0]
            texts, reference = (
                model.tokenizer.decode(best.tokens).split(),
                comparable_words(text, "en"),
            )
            create_scorer = partial(TeacherForcedScorer, model, outputs)
            for candidate in engine.spelling_corrector.score_candidates(
                create_scorer, texts, stream.mixture, MIN_LOG_ODDS
            ):
                edited = [*texts[: candidate.start], candidate.text, *texts[candidate.end :]]
                reduction = count_errors(reference, texts) - count_errors(reference, edited)
                phrase = " ".join(comparable_words(candidate.text, "en"))
                # An unspoken phrase can reduce errors only by replacing wrong words with fewer.
                if f" {phrase} " in f" {' '.join(reference)} " or reduction <= 0:
                    rows.append(([candidate.features[name] for name in feature_names], reduction))
            stream.prime(verbalize_text(" ".join(texts), "en"))
    return rows


def count_errors(reference: list[str], texts: list[str]) -> int:
    return align_words(reference, comparable_words(" ".join(texts), "en")).errors


def main() -> None:
    with ProcessPoolExecutor(2) as pool:
        rows = [row for part in pool.map(collect_examples, RUNS) for row in part]
    features, reductions = map(np.array, zip(*rows, strict=True))
    signs = np.where(reductions > 0, 1, -1)
    sample_weights = np.where(reductions == 0, NEUTRAL_SAMPLE_WEIGHT, 1)

    def compute_loss(weights: np.ndarray) -> float:
        return (
            -sample_weights @ log_expit(signs * (features @ weights))
            + L2_PENALTY * weights @ weights
        )

    weights = minimize(compute_loss, np.zeros(features.shape[1])).x.round(2).tolist()
    print(f"{np.count_nonzero(reductions > 0)} of {len(rows)} candidates are correct")
    fitted = dict(zip(spelling_correction.load_weights(), weights, strict=True))
    spelling_correction.WEIGHTS_PATH.write_text(
        json.dumps(fitted, indent=2)
        + "\
"
    )


if __name__ == "__main__":
    main()
