"""Make a development set like `books`, but larger: synthetic voices read passages of its text.

    uv pip install piper-tts
    python scripts/make_passages.py

It writes .cache/benchmarks/passages/, with the speech and the text that is left to train on. No
passage comes from a book that a held-out speaker reads.
"""

import re
from itertools import cycle

import numpy as np
from data_sets import PASSAGES, SPEECH, add_noise
from make_speech import SPEAKERS, save_utterance, synthesize_speech

from asradapt.text.sentences import split_sentences

PASSAGE_COUNTS = {
    "fiction_mohicans": 3,
    "fiction_robin_hood": 3,
    "civil_war_hume": 3,
    "theology_luther": 2,
    "psychology_russell": 1,
    "philosophy_timaeus": 1,
    "economics_veblen": 1,
}
PASSAGE_WORDS = 500
EXCLUDED_CHARACTERS = 15_000  # around each passage, as `books` leaves out whole chapters
SNR_DB = 25


def select_readable_sentences(text: str) -> list[str]:
    """Sentences without numbers, headings or notes, which a voice would not read as printed."""
    sentences, word_count = [], 0
    for sentence in split_sentences(text, "en")[1:]:
        sentence = " ".join(sentence.replace("--", ", ").replace("_", "").split())
        if word_count < PASSAGE_WORDS and not re.search(
            r"[\d\[\]*&]|[A-Z]{2}|\b[ivx]+\.", sentence
        ):
            sentences.append(sentence)
            word_count += len(sentence.split())
    return sentences


def main() -> None:
    rng, speakers, manifest = np.random.default_rng(0), cycle(SPEAKERS), []
    for book_path in sorted((SPEECH / "books" / "text").glob("*/*.txt")):
        topic, text = book_path.parent.name, book_path.read_text(encoding="utf-8")
        (PASSAGES / "text" / topic).mkdir(parents=True, exist_ok=True)
        for number in range(count := PASSAGE_COUNTS.get(topic, 0)):
            start = len(text) * (number + 1) // (count + 2)
            excluded = text[start : start + EXCLUDED_CHARACTERS]
            text = text[:start] + text[start + EXCLUDED_CHARACTERS :]
            recording, speaker = f"passage-{topic}-{number}", next(speakers)
            labels = {"topic": topic, "speaker": speaker, "recording": recording}
            for index, sentence in enumerate(
                select_readable_sentences(excluded[len(excluded) // 3 :])
            ):
                samples = add_noise(synthesize_speech(sentence, speaker), SNR_DB, rng)
                path = PASSAGES / f"{recording}-{index}.flac"
                manifest.append(save_utterance(samples, path, text=sentence, **labels))
        (PASSAGES / "text" / topic / book_path.name).write_text(text, encoding="utf-8")
    (PASSAGES / "manifest.jsonl").write_text("".join(manifest), encoding="utf-8")


if __name__ == "__main__":
    main()
