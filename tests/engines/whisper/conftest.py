import json

import pytest

import asradapt
from asradapt.sound.files import read_audio


@pytest.fixture(scope="session")
def baseline_recognizer():
    return asradapt.Recognizer(engine="whisper", model="tiny")


@pytest.fixture(scope="session")
def adapted_recognizer(example_profile):
    return asradapt.Recognizer(example_profile, engine="whisper", model="tiny")


@pytest.fixture
def create_recognizer(tmp_path):
    """Return a function that trains a profile on a document and a word list, and loads Whisper."""

    def create(document="", hotwords="", lang="en"):
        (tmp_path / "notes.txt").write_text(document, "utf-8")
        (tmp_path / "words.txt").write_text(hotwords, "utf-8")
        sources = [tmp_path / "notes.txt"] if document else []
        words = tmp_path / "words.txt" if hotwords else None
        asradapt.train(sources, tmp_path / "profile", words=words, lang=lang)
        return asradapt.Recognizer(tmp_path / "profile", engine="whisper", model="tiny")

    return create


@pytest.fixture(scope="session")
def samples(example_audio):
    """The PCM and reference text of each example recording, by file stem."""
    lines = (example_audio / "manifest.jsonl").read_text("utf-8").splitlines()
    return {
        record["audio"].split(".")[0]: (
            b"".join(read_audio(example_audio / record["audio"])),
            record["text"],
        )
        for record in map(json.loads, lines)
    }
