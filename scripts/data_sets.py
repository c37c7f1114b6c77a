"""The benchmark data: its profiles, and its development and test parts."""

import gzip
import json
import zlib
from functools import cache
from pathlib import Path

import numpy as np
from benchmark import DATA, ROOT, WORK
from wordfreq import zipf_frequency

import asradapt
from asradapt.errors import AsradaptError
from asradapt.evaluation.dataset import Sample, read_dataset
from asradapt.text.spoken import verbalize_text

SPEECH = DATA / "speech"
ATC = WORK / "atc"  # ATCOSIM may not be redistributed; see docs/benchmarks/speech.md
# The text of each profile.
PROFILE_SOURCES = {
    **{name: SPEECH / name / "text" for name in ("books", "calls", "printing", "french")},
    "atc": ATC / "text",
    "domains": DATA / "text/domains/all.jsonl.gz",
    "examples": ROOT / "lms",
}
# The speech of each set, and its profile. make_speech.py makes the jargon sets.
SPEECH_SETS = {
    "books": (SPEECH / "books", "books"),
    "jargon": (WORK / "jargon", "domains"),
    "atc": (ATC, "atc"),
    "calls": (SPEECH / "calls", "calls"),
    "offtopic/books": (SPEECH / "offtopic", "books"),
    "offtopic/calls": (SPEECH / "offtopic", "calls"),
    "french": (SPEECH / "french", "french"),
    "printing": (SPEECH / "printing", "printing"),
}
# Sets for fitting alone, among them a small profile and profiles of the wrong field.
DEVELOPMENT_SETS = {
    "jargon-development": (WORK / "jargon-development", "domains"),
    "offtopic/examples": (SPEECH / "offtopic", "examples"),
    "jargon-development/hotwords": (WORK / "jargon-development", "hotwords"),
    "calls/hotwords": (SPEECH / "calls", "hotwords"),
    "atc/calls": (ATC, "calls"),
}
PASSAGES = WORK / "passages"  # made by make_passages.py, for development only
# Settings are chosen on these recordings alone, and on half of the French speakers.
DEVELOPMENT_RECORDINGS = ("3570-", "2961-", "3m-", "2300-", "sm1_")


def is_development(sample: Sample) -> bool:
    if sample.audio and SPEECH / "french" in sample.audio.parents:
        return zlib.crc32(_read_french_speakers()[sample.name].encode()) % 2 == 0
    if sample.audio and sample.audio.parent.name == "jargon-development":
        return True
    return any(prefix in sample.recording for prefix in DEVELOPMENT_RECORDINGS)


@cache
def _read_french_speakers() -> dict[str, str]:
    lines = (SPEECH / "french" / "manifest.jsonl").read_text("utf-8").splitlines()
    return {
        record["audio"]: record.get("speaker", record["recording"])
        for record in map(json.loads, lines)
    }


def get_set_language(name: str) -> str:
    return "fr" if name == "french" else "en"


def read_speech_samples(name: str) -> list[Sample]:
    return read_dataset((SPEECH_SETS | DEVELOPMENT_SETS)[name][0], get_set_language(name))


def get_speech_profile(name: str) -> asradapt.Profile:
    text = (SPEECH_SETS | DEVELOPMENT_SETS)[name][1]
    if text == "hotwords":
        return get_or_train_profile(text, PROFILE_SOURCES["examples"], words=_write_hotwords())
    return get_or_train_profile(text, PROFILE_SOURCES[text], lang=get_set_language(text))


def _write_hotwords() -> Path:
    """List two thirds of the development sentences' rare words, and 1,000 that are not spoken."""
    spoken = " ".join(sample.text for sample in read_speech_samples("jargon-development"))
    terms, others = (
        sorted(word for word in set(words) if len(word) > 4 and zipf_frequency(word, "en") < 3)
        for words in (verbalize_text(spoken, "en"), get_speech_profile("jargon").word_counts)
    )
    distractors = np.random.default_rng(0).choice(others, 1000, replace=False).tolist()
    path = WORK / "hotwords.txt"
    path.write_text("\n".join([*terms[::3], *terms[1::3], *distractors]), "utf-8")
    return path


def add_noise(samples: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    noise = rng.normal(0, samples.std() / 10 ** (snr_db / 20), len(samples))
    return np.clip(samples + noise, -32768, 32767).astype(np.int16)


def get_or_train_profile(name: str, source: Path, **options: object) -> asradapt.Profile:
    """A profile under .cache/benchmarks/profiles. Remove that directory to retrain."""
    directory = WORK / "profiles" / name
    try:
        return asradapt.Profile.load(directory)
    except AsradaptError:
        return asradapt.train(source, directory, **options).profile


def read_records(path: Path) -> list[dict]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_records(name: str, records: list[dict]) -> Path:
    path = WORK / "text" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return path


def split_records(records: list[dict], part: int) -> tuple[list[dict], list[dict]]:
    """Hold out the tenth numbered `part`, by a hash of each document's id."""
    is_held_out = [zlib.crc32(str(record["id"]).encode()) % 10 == part for record in records]
    pairs = list(zip(records, is_held_out, strict=True))
    training = [record for record, held_out in pairs if not held_out]
    return training, [record for record, held_out in pairs if held_out]


def write_text_splits(name: str, development: bool = False) -> tuple[Path, Path]:
    """Text to train on and text to score. The development pair comes out of the training text."""
    if name == "domains":
        train, test = split_records(read_records(DATA / "text/domains/all.jsonl.gz"), 0)
    else:
        train, test = (read_records(DATA / f"text/{name}/{x}.jsonl.gz") for x in ("train", "test"))
    if development:
        train, test = split_records(train, 1)
        name += "-development"
    return write_records(f"{name}-train", train), write_records(f"{name}-test", test)
