"""Speed of `transcribe`, delay and memory of `dictate`, and load on `serve`.

    python scripts/bench_live.py [file] [dictation] [memory] [server] [--minutes N]

The audio is the books recordings end to end, repeated as needed, with the books profile.
"""

import argparse
import asyncio
import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
import wave
from collections.abc import Iterator

import numpy as np
import psutil
from benchmark import CLI, WORK, measure_command, print_table
from data_sets import get_speech_profile, read_speech_samples
from private_microphone import start_private_microphone
from vosk_test_model import get_vosk_test_model
from websockets.asyncio.client import connect

import asradapt
from asradapt.evaluation.wer import align_words
from asradapt.jobs.dictate import Typist
from asradapt.sound.files import read_audio
from asradapt.sound.microphone import BLOCK_S
from asradapt.sound.pcm import BYTES_PER_S, pcm_to_samples
from asradapt.text.scoring import comparable_words

OUTPUT_DIRECTORY = WORK / "live"
STREAM_COUNT = 10
MESSAGE_S = 0.25
SILENCE = bytes(BYTES_PER_S)  # people who dictate pause between sentences

# The loop of Vosk's own example, with word times on, as subtitles need them.
BASELINE_SCRIPT = """
import json, sys, wave, vosk
vosk.SetLogLevel(-1)
recognizer = vosk.KaldiRecognizer(vosk.Model(sys.argv[1]), 16000)
recognizer.SetWords(True)
wav = wave.open(sys.argv[2])
while data := wav.readframes(4000):
    if recognizer.AcceptWaveform(data):
        print(json.loads(recognizer.Result())["text"])
print(json.loads(recognizer.FinalResult())["text"])
"""


def generate_speech(
    minutes: float, skip: int = 0, silence: bytes = b""
) -> Iterator[tuple[bytes, str]]:
    """Whole utterances and their text, until they last this long."""
    remaining_s = minutes * 60
    for sample in itertools.islice(itertools.cycle(read_speech_samples("books")), skip, None):
        if remaining_s <= 0:
            return
        pcm = b"".join(read_audio(sample.audio)) + silence
        remaining_s -= len(pcm) / BYTES_PER_S
        yield pcm, sample.text


def split_blocks(pcm: bytes, block_s: float) -> list[bytes]:
    byte_count = round(block_s * BYTES_PER_S)
    return [pcm[start : start + byte_count] for start in range(0, len(pcm), byte_count)]


def get_adapted_options() -> list[str]:
    return ["-p", str(get_speech_profile("books").path), "-m", str(get_vosk_test_model())]


def create_live_recognizer() -> asradapt.Recognizer:
    return asradapt.Recognizer(get_speech_profile("books"), model=get_vosk_test_model(), live=True)


def bench_file(minutes: float = 30) -> None:
    path, reference = OUTPUT_DIRECTORY / "long.wav", []
    with wave.open(str(path), "wb") as wav:
        wav.setparams((1, 2, 16000, 0, "NONE", ""))
        for pcm, text in generate_speech(minutes):
            wav.writeframes(pcm)
            reference += comparable_words(text, "en")

    def format_wer(text: str) -> str:
        error_count = align_words(reference, comparable_words(text, "en")).errors
        return f"{100 * error_count / len(reference):.2f}"

    def generate_rows() -> Iterator[list[object]]:
        baseline = measure_command(
            sys.executable, "-c", BASELINE_SCRIPT, get_vosk_test_model(), path
        )
        adapted = measure_command(*CLI, "transcribe", path, "--log", log, *get_adapted_options())
        spoken = " ".join(json.loads(line)["text"] for line in log.read_text("utf-8").splitlines())
        for name, measurement, text in (
            ("Plain Vosk loop", baseline, baseline.stdout),
            ("`transcribe`", adapted, spoken),
        ):
            speeds = [
                f"{baseline.wall_s / measurement.wall_s:.2f}",
                f"{baseline.cpu_s / measurement.cpu_s:.2f}",
            ]
            yield [
                name,
                f"{measurement.wall_s:.1f}",
                f"{measurement.cpu_s:.1f}",
                *speeds,
                round(measurement.peak_mb),
                format_wer(text),
            ]
        recognizer = asradapt.Recognizer(get_speech_profile("books"), model=get_vosk_test_model())
        unsplit = " ".join(utterance.text for utterance in recognizer.recognize(read_audio(path)))
        yield ["The same recognizer, unsplit, in one thread", *[""] * 5, format_wer(unsplit)]

    log = OUTPUT_DIRECTORY / "log.jsonl"
    log.unlink(missing_ok=True)
    header = [
        f"{minutes:g} minutes",
        "Wall s",
        "CPU s",
        "Speed",
        "Per CPU s",
        "Peak MB",
        "WER %",
    ]
    print_table(header, generate_rows())


def bench_dictation(minutes: float = 3) -> None:
    """Speak into a real sound server, with dictation in a process of its own."""
    played_pcm = b"".join(pcm for pcm, _ in generate_speech(minutes, silence=SILENCE))
    for name in ("captured.wav", "notes.txt"):
        (OUTPUT_DIRECTORY / name).unlink(missing_ok=True)
    with start_private_microphone() as microphone:
        command = [sys.executable, __file__, "--listen"]
        with subprocess.Popen(command, env=microphone.env, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            microphone.play_audio(played_pcm)
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            delays_ms = json.loads(process.stdout.read())
    lost_ms = (
        abs(
            measure_signal_duration_s(played_pcm)
            - measure_signal_duration_s(b"".join(read_audio(OUTPUT_DIRECTORY / "captured.wav")))
        )
        * 1000
    )
    percentiles = [f"{value:.0f}" for value in np.percentile(delays_ms, [50, 95, 100])]
    header = ["Utterances", "Median ms", "95th percentile ms", "Longest ms", "Audio lost, ms"]
    print_table(header, [[len(delays_ms), *percentiles, f"{lost_ms:.0f}"]])


def measure_signal_duration_s(pcm: bytes) -> float:
    """The time between the first and last thousandth of the energy, which lost audio shortens."""
    energy = np.cumsum(pcm_to_samples(pcm).astype(float) ** 2)
    first, last = np.searchsorted(energy, [0.001 * energy[-1], 0.999 * energy[-1]])
    return (last - first) * 2 / BYTES_PER_S


def measure_dictation_latency() -> None:
    """Print the delay of each utterance, from Vosk's endpoint to the text being on disk."""
    import vosk

    accept, endpoints_s, delays_ms, started = vosk.KaldiRecognizer.AcceptWaveform, [], [], []

    def accept_and_record_endpoint(recognizer: vosk.KaldiRecognizer, pcm: bytes) -> int:
        if is_endpoint := accept(recognizer, pcm):
            endpoints_s.append(time.perf_counter())
        return is_endpoint

    def on_update(state: asradapt.jobs.dictate.Dictation) -> None:
        if not started:
            started.append(print("listening", flush=True))
        if state.added and endpoints_s:
            delays_ms.append(1000 * (time.perf_counter() - endpoints_s[0]))
        endpoints_s.clear()

    vosk.KaldiRecognizer.AcceptWaveform = accept_and_record_endpoint
    files = {
        "output": OUTPUT_DIRECTORY / "notes.txt",
        "save_audio": OUTPUT_DIRECTORY / "captured.wav",
    }
    asradapt.dictate(
        get_speech_profile("books"), model=get_vosk_test_model(), on_update=on_update, **files
    )
    print(json.dumps(delays_ms))


def bench_memory(minutes: float = 120) -> None:
    """Dictation without the microphone, as fast as it goes."""
    (OUTPUT_DIRECTORY / "notes.txt").unlink(missing_ok=True)
    typist, process = (
        Typist(create_live_recognizer(), output=OUTPUT_DIRECTORY / "notes.txt"),
        psutil.Process(),
    )
    peaks_mb, period_s = [0.0] * 6, minutes * 60 / 6
    for pcm, _ in generate_speech(minutes, silence=SILENCE):
        for block in split_blocks(pcm, BLOCK_S):
            state = typist.hear(block)
            period = min(int(state.duration_s // period_s), 5)
            peaks_mb[period] = max(peaks_mb[period], process.memory_info().rss / 2**20)
    header = ["Up to minute", *(f"{minutes * (n + 1) / 6:.3g}" for n in range(6))]
    print_table(header, [["Peak MB", *map(round, peaks_mb)]])


async def run_client(url: str, pcm: bytes, real_time: bool) -> tuple[list[str], list[float]]:
    """The words, and how long each reply came after its audio had been spoken."""
    words, lags_s = [], []
    async with connect(url) as server:
        await server.send(json.dumps({"config": {"sample_rate": 16000}}))
        started_s = time.perf_counter()
        for number, message in enumerate([*split_blocks(pcm, MESSAGE_S), '{"eof" : 1}']):
            due_s = started_s + number * MESSAGE_S
            await asyncio.sleep(due_s - time.perf_counter() if real_time else 0)
            await server.send(message)
            words += json.loads(await server.recv()).get("text", "").split()
            lags_s.append(time.perf_counter() - due_s)
    return words, lags_s


def bench_server(minutes: float = 1) -> None:
    recordings = [
        b"".join(pcm for pcm, _ in generate_speech(minutes, 24 * n)) for n in range(STREAM_COUNT)
    ]

    async def run_clients(url: str) -> list[tuple[list[str], list[float]]]:
        return await asyncio.gather(*(run_client(url, pcm, True) for pcm in recordings))

    command = [*CLI, "serve", "--port", "0", *get_adapted_options()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if "ws://" in line).split()[2].rstrip(".")
            threading.Thread(target=server.stderr.read, daemon=True).start()
            process = psutil.Process(server.pid)
            process.cpu_percent()
            results = asyncio.run(run_clients(url))
            cores, memory_mb = process.cpu_percent() / 100, process.memory_info().rss / 2**20
            sequential_results = [asyncio.run(run_client(url, pcm, False))[0] for pcm in recordings]
        finally:
            server.terminate()
    identical_count = sum(
        words == expected for (words, _), expected in zip(results, sequential_results, strict=True)
    )
    lags_s = np.percentile([lag_s for _, lags_s in results for lag_s in lags_s], [50, 95, 100])
    header = ["Streams", "Same words as alone", "Median lag s", "95th percentile s", "Longest s"]
    row = [
        STREAM_COUNT,
        identical_count,
        *(f"{lag_s:.2f}" for lag_s in lags_s),
        f"{cores:.2f}",
        round(memory_mb),
    ]
    print_table([*header, "Cores busy", "MB"], [row])


PARTS = {
    "file": bench_file,
    "dictation": bench_dictation,
    "memory": bench_memory,
    "server": bench_server,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--minutes", type=float, help="the audio's length, for a quick run")
    parser.add_argument("--listen", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--prepare", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    os.environ["no_proxy"] = "127.0.0.1"
    if arguments.listen:
        measure_dictation_latency()
    elif arguments.prepare:
        create_live_recognizer()
    else:
        measure_command(
            sys.executable, __file__, "--prepare"
        )  # apart, so that its memory counts nowhere
        for part in arguments.parts or PARTS:
            PARTS[part](*filter(None, [arguments.minutes]))
