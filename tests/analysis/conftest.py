import json
from pathlib import Path

import pytest

from asradapt.analysis.passages import create_document_passage, split_passage
from asradapt.text.documents import Document

LMS = Path(__file__).resolve().parents[2] / "lms"
NOTES = {
    "medicine": "medicine/discharge-summaries.txt",
    "law": "law/file-notes.txt",
    "software": "software/standup-notes.txt",
    "finance": "finance/market-commentary.txt",
}


def split_sentences(text, lang):
    passage = create_document_passage(Document("test", text, None, "test"))
    return [sentence.text for sentence in split_passage(passage, lang)]


@pytest.fixture(scope="session")
def lms():
    return LMS


@pytest.fixture(scope="session")
def notes():
    """The first 24 sentences of an example document on each topic."""
    texts = {topic: (LMS / name).read_text("utf-8") for topic, name in NOTES.items()}
    return {
        topic: [sentence for sentence in split_sentences(text, "en") if sentence.endswith(".")][:24]
        for topic, text in texts.items()
    }


@pytest.fixture(scope="session")
def timed_notes(notes):
    """Those sentences end to end, one every 5 s, as start, end and text."""
    sentences = [sentence for topic_sentences in notes.values() for sentence in topic_sentences]
    return [(5.0 * index, 5.0 * index + 4, text) for index, text in enumerate(sentences)]


@pytest.fixture
def transcript(timed_notes, tmp_path):
    """The same, as `transcribe -f json` writes it."""
    segments = [{"start": start, "end": end, "text": text} for start, end, text in timed_notes]
    path = tmp_path / "meeting.json"
    record = {"text": " ".join(text for *_, text in timed_notes), "segments": segments}
    path.write_text(json.dumps(record), "utf-8")
    return path
