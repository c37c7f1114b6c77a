"""WER of the written transcript, and the cost of each output format.

Usage: bench_transcripts.py wer [ENGINE]   the calls, whose references omit disfluencies
       bench_transcripts.py formats        a synthetic two-hour transcript; no recognizer runs
"""

import io
import json
import random
import sys
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

from benchmark import ROOT, measure_cpu_time, print_table
from data_sets import get_speech_profile, is_development, read_speech_samples

import asradapt
from asradapt.evaluation.decoding import decode_samples
from asradapt.evaluation.wer import align_words
from asradapt.output.transcript import Segment, Transcript, build_written_segments, join_words
from asradapt.output.writers import WRITERS
from asradapt.sound.files import read_audio
from asradapt.sound.mp3_encoder import tee_to_mp3
from asradapt.text.scoring import comparable_words
from asradapt.text.word import Word

DURATION_S = 7200
WORD_DURATION_S = 0.36
SEGMENT_WORD_COUNT = 20


def measure_wer_rows(engine: str | None) -> Iterator[list[str]]:
    samples = read_speech_samples("calls")
    references = [comparable_words(sample.text, "en") for sample in samples]
    for label, profile in (("No profile", None), ("Profile", get_speech_profile("calls"))):
        recognizer = asradapt.Recognizer(profile, engine=engine)
        decoded_samples = list(decode_samples(recognizer, samples, label))
        for verbatim in (True, False):
            errors = []
            for decoded, reference in zip(decoded_samples, references, strict=True):
                segments = build_written_segments(
                    decoded.utterances, recognizer.forms, "en", None, verbatim=verbatim
                )
                hypothesis = comparable_words(" ".join(item.text for item in segments), "en")
                errors.append(align_words(reference, hypothesis).errors)
            row = [recognizer.name, label, "`--verbatim`" if verbatim else "default"]
            held_out = [index for index, item in enumerate(samples) if not is_development(item)]
            for indexes in (range(len(samples)), held_out):
                word_count = sum(len(references[index]) for index in indexes)
                row.append(f"{sum(errors[index] for index in indexes) / word_count:.1%}")
            yield row


def build_long_transcript(mp3: bytes) -> Transcript:
    texts = [path.read_text("utf-8") for path in sorted((ROOT / "lms").glob("*/*.txt"))]
    rng = random.Random(0)
    tokens = islice(cycle(" ".join(texts).split()), round(DURATION_S / WORD_DURATION_S))
    words = [
        Word(text, index * WORD_DURATION_S, (index + 1) * WORD_DURATION_S, rng.random() ** 0.1)
        for index, text in enumerate(tokens)
    ]
    spans = (words[i : i + SEGMENT_WORD_COUNT] for i in range(0, len(words), SEGMENT_WORD_COUNT))
    segments = tuple(
        Segment(span[0].start_s, span[-1].end_s, join_words(span), None, tuple(span))
        for span in spans
    )
    return Transcript("talk.wav", DURATION_S, segments, mp3=mp3)


def measure_format_rows() -> Iterator[list[str]]:
    manifest = (ROOT / "audio" / "manifest.jsonl").read_text("utf-8").splitlines()
    paths = [ROOT / "audio" / json.loads(line)["audio"] for line in manifest]
    chunks = [chunk for path in paths for chunk in list(read_audio(path))[:-1]]  # of 0.2 s each
    mp3 = io.BytesIO()
    _, cpu_s = measure_cpu_time(
        lambda: deque(tee_to_mp3(islice(cycle(chunks), 5 * DURATION_S), mp3), maxlen=0)
    )
    yield ["MP3 for `html`", f"{cpu_s:.2f}", f"{len(mp3.getvalue()) / 1e6:.1f}"]
    transcript = build_long_transcript(mp3.getvalue())
    for name, writer in WRITERS.items():
        text, cpu_s = measure_cpu_time(partial(writer, transcript))
        yield [f"`{name}`", f"{cpu_s:.2f}", f"{len(text.encode()) / 1e6:.1f}"]


def main() -> None:
    match sys.argv[1:]:
        case ["wer", *engines] if len(engines) <= 1:
            header = ["Engine", "Adaptation", "Transcript", "WER", "WER, held-out call"]
            print_table(header, measure_wer_rows(engines[0] if engines else None))
        case ["formats"]:
            print_table(["Output", "CPU s", "MB"], measure_format_rows())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
