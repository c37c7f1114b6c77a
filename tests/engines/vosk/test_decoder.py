import pytest

from asradapt import Recognizer
from asradapt.engines.vosk.decoder import parse_json
from asradapt.sound.files import read_audio


@pytest.fixture(scope="module")
def engine(vosk_model):
    return Recognizer(engine="vosk", model=vosk_model).engine


@pytest.fixture(scope="module")
def speech(example_audio):
    return b"".join(read_audio(example_audio / "finance-1.flac"))[:112_000]


def decode_first_utterance(decoder, pcm):
    return [*decoder.accept_audio(pcm), *decoder.flush_audio()][0]


def test_decimal_commas_are_parsed():
    text = '{"result" : [{"conf" : 1,000000, "end" : -12,500000, "word" : "1,000000"}]}'
    assert parse_json(text) == {"result": [{"conf": 1, "end": -12.5, "word": "1,000000"}]}


def test_phrase_decoder_reports_other_speech_as_unknown(engine, speech):
    decoder = engine.create_phrase_decoder(["adjusted", "[unk]"])
    [best] = decode_first_utterance(decoder, speech)
    assert best.texts[:2] == ["adjusted", "[unk]"]


def test_alternatives_are_returned_on_request(engine, speech):
    decoder = engine.create_decoder()
    decoder.request_alternatives(3)
    assert len(decode_first_utterance(decoder, speech)) == 3
    assert len(decode_first_utterance(engine.create_decoder(), speech)) == 1
