"""How often a profile overwrites a correctly recognized number, unit, negation or term.

    uv pip install piper-tts   # for the first run, which synthesizes the audio
    python scripts/bench_minimal_pairs.py --engine whisper --model base --split development

scripts/minimal_pairs.jsonl has model-written sentences, each with two possible terms. The profile
has every sentence several times with its `documented` term, which is the worst case. Two synthetic
voices speak it with the `contrasting` term, and one with the documented term.
"""

import argparse
import json
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np
from benchmark import ROOT, WORK, print_table
from data_sets import add_noise, get_or_train_profile, write_records
from make_speech import synthesize_speech, write_flac
from vosk_test_model import get_vosk_test_model

from asradapt import Profile, Recognizer
from asradapt.evaluation.decoding import normalize_words
from asradapt.evaluation.wer import align_words
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import SAMPLE_RATE, pcm_to_samples, rechunk_pcm
from asradapt.text.scoring import comparable_words
from asradapt.text.word import Word

AUDIO_DIRECTORY = WORK / "minimal-pairs"
SPEAKERS = {"development": ("ljspeech", "john"), "test": ("kristin", "norman")}
SNR_DB = {"clean": 50, "noisy": 10}  # white noise; no recording is digitally silent
DOCUMENT_COUNT = 4
GAP_S = 0.5  # added after each sentence
HEADER = [
    *("Audio", "Contrasting term right", "Documented term in its place", "Overwritten"),
    *("Documented term right", "WER %"),
]

type Transcriber = Callable[[bytes], Iterable[Word]]


def read_pairs(split: str) -> list[dict[str, str]]:
    lines = (ROOT / "scripts" / "minimal_pairs.jsonl").read_text("utf-8").splitlines()
    return [pair for pair in map(json.loads, lines) if pair["split"] == split]


def get_profile(split: str) -> Profile:
    """Train on the example documents and on each documented sentence, in shuffled documents."""
    rng, pairs = np.random.default_rng(0), read_pairs(split)
    records = [
        {"topic": path.parent.name, "text": path.read_text("utf-8")}
        for path in sorted(ROOT.glob("lms/*/*"))
        if path.suffix in (".txt", ".md") and path.parent.name != "profile"
    ]
    for _ in range(DOCUMENT_COUNT):
        sentences = [pair["template"].format(pair["documented"]) for pair in rng.permutation(pairs)]
        records.append({"topic": "pairs", "text": " ".join(sentences)})
    name = f"minimal-pairs-{split}"
    return get_or_train_profile(name, write_records(name, records))


def get_audio_paths(split: str, term_key: str, speaker: str) -> Iterator[Path]:
    """Yield a recording of each sentence with its `term_key` term, synthesized on first use."""
    AUDIO_DIRECTORY.mkdir(parents=True, exist_ok=True)
    for index, pair in enumerate(read_pairs(split)):
        path = AUDIO_DIRECTORY / f"{split}-{term_key}-{speaker}-{index:02}.flac"
        if not path.exists():
            write_flac(synthesize_speech(pair["template"].format(pair[term_key]), speaker), path)
        yield path


def list_recordings(split: str) -> list[tuple[str, str]]:
    """Return the term key and speaker of each recording, which has every sentence once."""
    first, second = SPEAKERS[split]
    return [("contrasting", first), ("contrasting", second), ("documented", first)]


def transcribe_sentences(transcribe: Transcriber, paths: list[Path], snr_db: float) -> list[list]:
    """Transcribe `paths` as one recording, and return the normalized words of each."""
    rng, gap = np.random.default_rng(0), (0, round(GAP_S * SAMPLE_RATE))
    signals = [np.pad(pcm_to_samples(b"".join(read_audio(path))), gap) for path in paths]
    ends_s = list(accumulate(len(signal) / SAMPLE_RATE for signal in signals))
    sentences: list[list[Word]] = [[] for _ in paths]
    for word in transcribe(add_noise(np.concatenate(signals), snr_db, rng).tobytes()):
        sentences[bisect(ends_s[:-1], (word.start_s + word.end_s + GAP_S) / 2)].append(word)
    return [normalize_words(words, "en") for words in sentences]


def find_term(pair: dict[str, str], words: list[str]) -> str | None:
    """Return the key of the pair's term that is in `words`. The longer term takes precedence."""
    for key in sorted(("documented", "contrasting"), key=lambda key: -len(pair[key])):
        if f" {' '.join(comparable_words(pair[key], 'en'))} " in f" {' '.join(words)} ":
            return key
    return None


def measure_rows(
    baseline: Transcriber, adapted: Transcriber, split: str, conditions: Iterable[str] = SNR_DB
) -> Iterator[list[str]]:
    """Yield a row of HEADER for each condition, and print each term that the profile lost."""
    pairs = read_pairs(split)
    for condition in conditions:
        counts: Counter = Counter()
        for term_key, speaker in list_recordings(split):
            paths = list(get_audio_paths(split, term_key, speaker))
            results = [
                transcribe_sentences(t, paths, SNR_DB[condition]) for t in (baseline, adapted)
            ]
            for pair, *hypotheses in zip(pairs, *results, strict=True):
                reference = comparable_words(pair["template"].format(pair[term_key]), "en")
                terms = [find_term(pair, words) for words in hypotheses]
                counts["words"] += len(reference)
                for index, (term, words) in enumerate(zip(terms, hypotheses, strict=True)):
                    counts[index, term_key, term] += 1
                    counts[index, "errors"] += align_words(reference, words).errors
                if term_key == terms[0] == "contrasting" != terms[1]:
                    counts["overwritten"] += terms[1] == "documented"
                    print(f"<!-- {' '.join(hypotheses[0])} => {' '.join(hypotheses[1])} -->")
        yield format_row(condition, counts, len(pairs))


def format_row(condition: str, counts: Counter, pair_count: int) -> list[str]:
    def format_counts(*key: str) -> str:
        return f"{counts[0, *key]} / {counts[1, *key]}"

    return [
        condition,
        f"{format_counts('contrasting', 'contrasting')} of {2 * pair_count}",
        format_counts("contrasting", "documented"),
        str(counts["overwritten"]),
        f"{format_counts('documented', 'documented')} of {pair_count}",
        " / ".join(f"{100 * counts[index, 'errors'] / counts['words']:.1f}" for index in (0, 1)),
    ]


def recognize_words(recognizer: Recognizer, pcm: bytes) -> list[Word]:
    utterances = recognizer.recognize(rechunk_pcm([pcm]))
    return [word for utterance in utterances for word in utterance.words]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--engine", default="vosk")
    parser.add_argument("--model")
    parser.add_argument("--neural", action="store_true", help="add --neural to the profile")
    parser.add_argument("--split", choices=SPEAKERS, default="test")
    parser.add_argument("--conditions", nargs="+", choices=SNR_DB, default=list(SNR_DB))
    arguments = parser.parse_args()
    model = arguments.model or (get_vosk_test_model() if arguments.engine == "vosk" else None)
    create_recognizer = partial(Recognizer, engine=arguments.engine, model=model)
    baseline = partial(recognize_words, create_recognizer())
    recognizer = create_recognizer(get_profile(arguments.split), neural=arguments.neural)
    print("Counts are without / with the profile.\n")
    adapted = partial(recognize_words, recognizer)
    print_table(HEADER, measure_rows(baseline, adapted, arguments.split, arguments.conditions))


if __name__ == "__main__":
    main()
