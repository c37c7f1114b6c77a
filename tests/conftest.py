import json
import os
import shutil
import subprocess
import sys
import wave
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from vosk_test_model import get_vosk_test_model

import asradapt
from asradapt.sound.files import read_audio

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if hasattr(session.config, "workerinput") or not session.config.getoption("--fail-on-skip"):
        return
    for report in reporter.stats.get("skipped", []):
        reporter.write_line(f"\nUnexpected skip: {report.nodeid}: {report.longrepr[2]}", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory, worker_id):
    """Tests never touch the user's cache. ASRADAPT_TEST_CACHE keeps graphs between runs."""
    run_directory = tmp_path_factory.getbasetemp()
    if worker_id != "master":  # workers share one cache, so that each model is converted once
        run_directory = run_directory.parent
    directory = os.environ.get("ASRADAPT_TEST_CACHE") or run_directory / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASRADAPT_CACHE", str(directory))
        patch.setenv("ASRADAPT_MODEL_URL", tmp_path_factory.mktemp("no-models").as_uri())
        patch.delenv("ASRADAPT_MODEL", raising=False)
        yield Path(directory)


@pytest.fixture(scope="session")
def require_programs():
    """Skip a test whose system packages are missing. .ci/run installs them and forbids skips."""

    def skip_if_missing(*names):
        if missing := [name for name in names if not shutil.which(name)]:
            pytest.skip(f"not on PATH: {', '.join(missing)}")

    return skip_if_missing


@pytest.fixture(scope="session")
def vosk_model():
    return get_vosk_test_model()


@pytest.fixture(scope="session")
def example_audio():
    """The directory of synthetic recordings and their manifest.jsonl."""
    return ROOT / "audio"


@pytest.fixture(scope="session")
def example_profile(tmp_path_factory):
    """The directory of a profile trained on lms/. Copy it before you change it."""
    directory = tmp_path_factory.mktemp("profiles") / "example"
    asradapt.train([ROOT / "lms"], directory)
    return directory


@pytest.fixture(scope="session")
def cli():
    """Run the real command line in a subprocess."""

    def run_cli(*arguments, **options):
        command = [sys.executable, "-m", "asradapt", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)

    return run_cli


@pytest.fixture(scope="session")
def speech(example_audio):
    """About seven seconds of speech, as 16 kHz PCM."""
    return b"".join(read_audio(example_audio / "finance-2.flac"))


@pytest.fixture(scope="session")
def phrase(speech):
    """Its first clause, for the tests that need words but not many."""
    return speech[: 2 * 46400]


@pytest.fixture(scope="session")
def baseline_recognizer(vosk_model):
    return asradapt.Recognizer(model=vosk_model)


@pytest.fixture(scope="session")
def adapted(vosk_model, example_profile):
    return asradapt.Recognizer(example_profile, model=vosk_model, live=True)


@pytest.fixture(scope="session")
def write_wav():
    def write(path, pcm, rate=16000):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file, wave.open(file, "wb") as wav:
            wav.setparams((1, 2, rate, 0, "NONE", ""))
            wav.writeframes(pcm)
        return path

    return write


@pytest.fixture(scope="session")
def encode():
    """Save PCM with a codec. With `video`, add a video track; `delay_s` delays the audio."""

    def write(path, pcm, codec, rate=48000, layout="stereo", video=False, delay_s=0):
        with av.open(str(path), "w") as container:
            audio_stream = container.add_stream(codec, rate=rate, layout=layout)
            if video:
                video_stream = container.add_stream("mpeg4", rate=1, width=32, height=32)
                black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
                container.mux(video_stream.encode(black) + video_stream.encode(None))
            samples = np.frombuffer(pcm, "<i2")
            for start in range(0, len(samples), 1600):
                block = samples[None, start : start + 1600]
                frame = av.AudioFrame.from_ndarray(block, "s16", "mono")
                frame.sample_rate, frame.time_base = 16000, Fraction(1, 16000)
                frame.pts = 16000 * delay_s + start
                container.mux(audio_stream.encode(frame))
            container.mux(audio_stream.encode(None))
        return path

    return write


@pytest.fixture(scope="session")
def disk_full_at():
    """A `preexec_fn` under which writing fails once a file has reached this size."""
    resource = pytest.importorskip("resource")
    return lambda size: lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.fixture
def nbest_file(tmp_path):
    """An input that needs no decoding, for the tests that are about files."""

    def write(stem, text):
        path = tmp_path / f"{stem}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"text": text}) + "\n")
        return path

    return write


@pytest.fixture(scope="session")
def json_values():
    """A strategy for JSON of any shape whose objects use the given keys."""

    def strategy(*keys):
        leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
        return st.recursive(
            leaves,
            lambda inner: (
                st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys), inner)
            ),
            max_leaves=8,
        )

    return strategy
