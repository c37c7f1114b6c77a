"""asradapt beside other offline recognizers, on the jargon set joined into one recording.

Usage: bench_peers.py [--peer-python PYTHON] [--set SET] [--step STEP] [SYSTEM...]

PYTHON needs `torch transformers librosa soundfile faster-whisper`, and Whisper needs:

    ct2-transformers-converter --model openai/whisper-large-v3-turbo --quantization int8 \\
        --copy_files tokenizer.json preprocessor_config.json \\
        --output_dir .cache/benchmarks/whisper-large-v3-turbo-int8

Each system is a new process, so times include loading. Caches are warm.
"""

import argparse
import os
import sys
import wave

from benchmark import CLI, ROOT, WORK, measure_command, print_table
from data_sets import SPEECH_SETS, get_speech_profile, is_development, read_speech_samples
from speech_scores import SpeechScores
from vosk_test_model import get_vosk_test_model

from asradapt.sound.files import read_audio
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_RATE
from asradapt.text.scoring import comparable_words

PEER_SCRIPT = ROOT / "scripts" / "run_peer.py"


def write_recording(path, samples):
    pcm = b"".join(chunk for sample in samples for chunk in read_audio(sample.audio))
    with wave.open(str(path), "wb") as wav:
        wav.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        wav.writeframes(pcm)
    return len(pcm) / BYTES_PER_S


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--set", choices=SPEECH_SETS, default="jargon")
    parser.add_argument("--step", type=int, default=1, help="use every STEP-th utterance")
    parser.add_argument("systems", nargs="*")
    arguments = parser.parse_args()
    os.environ["ASRADAPT_MODEL"] = str(get_vosk_test_model())
    profile, path = get_speech_profile(arguments.set), WORK / "peers.wav"
    samples = [
        sample for sample in read_speech_samples(arguments.set) if not is_development(sample)
    ]
    samples = samples[:: arguments.step]
    duration_s = write_recording(path, samples)
    transcribe = [*CLI, "transcribe", "--spoken"]
    measure_command(*transcribe, samples[0].audio, "--engine", "parakeet", "-p", profile.path)
    run_peer = [arguments.peer_python, PEER_SCRIPT, path]
    commands = {
        "vosk": [*transcribe, path, "--engine", "vosk"],
        "turbo": [*run_peer, WORK / "whisper-large-v3-turbo-int8"],
        "transformers": run_peer,
        "parakeet": [*transcribe, path, "--engine", "parakeet", "--lang", "en"],
        "asradapt": [*transcribe, path, "--engine", "parakeet", "-p", profile.path],
    }

    def measure_system(name):
        result, scores = measure_command(*commands[name]), SpeechScores(profile)
        reference = " ".join(sample.text for sample in samples)
        scores.add_transcript(reference, comparable_words(result.stdout, "en"))
        figures = f"{result.wall_s:.1f}", f"{result.cpu_s:.1f}", f"{result.peak_mb:,.0f}"
        speed = f"{duration_s / result.wall_s:.1f}"
        return [name, scores.format_wer(), scores.format_recall(), speed, *figures]

    print(f"{duration_s:.0f} s of audio\n")
    header = ["System", "WER", "Term recall", "x real time", "Wall s", "CPU s", "Peak MB"]
    print_table(header, map(measure_system, arguments.systems or commands))


if __name__ == "__main__":
    main()
