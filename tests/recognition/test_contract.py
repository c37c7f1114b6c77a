"""Every engine of the registry gives the same words through every interface."""

import json
import wave

import pytest

from asradapt import Recognizer
from asradapt.engines.registry import ENGINE_SPECS, list_audio_engines
from asradapt.evaluation.dataset import Sample
from asradapt.evaluation.decoding import decode_samples
from asradapt.jobs.dictate import Typist
from asradapt.server.vosk_protocol import VoskConnection
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_RATE
from asradapt.transcription.pipeline import Settings, transcribe_recordings

TEST_MODELS = {"whisper": "tiny"}  # other engines use their default model


@pytest.fixture(scope="module", params=list_audio_engines())
def spec(request):
    return ENGINE_SPECS[request.param]


@pytest.fixture(scope="module")
def recognizer(spec, example_profile, vosk_model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASRADAPT_MODEL", str(vosk_model))
        model = TEST_MODELS.get(spec.name)
        return Recognizer(example_profile, engine=spec.name, model=model, live=True)


@pytest.fixture(scope="module")
def pcm(example_audio):
    """The first clause of an example: "Treasuries rallied ..."."""
    return b"".join(read_audio(example_audio / "finance-2.flac"))[: 29 * BYTES_PER_S // 10]


@pytest.fixture(scope="module")
def wav_path(pcm, tmp_path_factory):
    path = tmp_path_factory.mktemp("contract") / "clause.wav"
    with wave.open(str(path), "wb") as wav:
        wav.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        wav.writeframes(pcm)
    return path


@pytest.fixture(scope="module")
def expected_words(recognizer, pcm):
    words = [word for utterance in recognizer.recognize([pcm]) for word in utterance.words]
    assert "rallied" in [word.text for word in words]
    return words


def split_chunks(pcm, byte_count):
    return [pcm[start : start + byte_count] for start in range(0, len(pcm), byte_count)]


def transcribe_file(recognizer, path, spoken):
    [result] = transcribe_recordings(recognizer, [str(path)], Settings(spoken=spoken))
    return result.transcript.text


def dictate_audio(recognizer, pcm, spoken):
    typist = Typist(recognizer, spoken=spoken)
    for chunk in split_chunks(pcm, BYTES_PER_S // 20):
        typist.hear(chunk)
    return typist.finish().text


def send_to_server(recognizer, pcm, spoken):
    connection = VoskConnection(recognizer, rate=SAMPLE_RATE, written=not spoken)
    messages = [*split_chunks(pcm, BYTES_PER_S // 4), '{"eof": 1}']
    replies = [json.loads(connection.handle_message(message)) for message in messages]
    return " ".join(reply.get("text", "") for reply in replies)


def test_engine_matches_its_spec(spec, recognizer, expected_words, pcm):
    assert recognizer.engine.name == spec.name
    assert all((word.written is not None) == spec.emits_written_form for word in expected_words)
    times_s = [0, *(word.start_s for word in expected_words), len(pcm) / BYTES_PER_S]
    assert times_s == sorted(times_s)
    session = recognizer.create_session()
    session.accept_audio(pcm[: 2 * BYTES_PER_S])
    assert bool(session.get_partial_text()) == spec.has_partial_results
    assert session.flush_audio()


def test_interfaces_give_the_same_spoken_words(recognizer, expected_words, pcm, wav_path):
    expected = [word.text for word in expected_words]
    assert transcribe_file(recognizer, wav_path, spoken=True).split() == expected
    assert dictate_audio(recognizer, pcm, spoken=True).split() == expected
    assert send_to_server(recognizer, pcm, spoken=True).split() == expected
    [decoded] = decode_samples(recognizer, [Sample("a", "", "a", audio=wav_path)], "Decoding")
    assert [word.text for word in decoded.words] == expected  # as `evaluate` and `tune` see them


def test_interfaces_give_the_same_written_words(spec, recognizer, pcm, wav_path):
    texts = [
        transcribe_file(recognizer, wav_path, spoken=False),
        dictate_audio(recognizer, pcm, spoken=False),
        send_to_server(recognizer, pcm, spoken=False),
    ]
    # Only files infer punctuation from pauses. An engine's own punctuation reaches every interface.
    inferred_punctuation = "" if spec.emits_written_form else ".,?"
    from_file, dictated, served = (
        [token.rstrip(inferred_punctuation) for token in text.split()] for text in texts
    )
    assert from_file == dictated == served
    assert from_file[0].istitle()
