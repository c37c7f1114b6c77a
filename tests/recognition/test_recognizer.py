import shutil

import numpy as np
import pytest

import asradapt
from asradapt import AsradaptError, Recognizer
from asradapt.adapt.components import Components
from asradapt.adapt.hypotheses import Hypothesis
from asradapt.adapt.rescoring import Weights
from asradapt.adapt.stream import Stream
from asradapt.engines.vosk import decoder as vosk_decoder
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import BYTES_PER_S
from asradapt.text.word import Word


@pytest.fixture(scope="module")
def recognizer(example_profile, vosk_model):
    return Recognizer(example_profile, model=vosk_model)


@pytest.fixture(scope="module")
def speech(example_audio):
    return b"".join(read_audio(example_audio / "medicine-3.flac"))


@pytest.fixture
def stream(example_profile):
    return Stream(Components(asradapt.Profile.load(example_profile)), Weights())


def recognize_words(recognizer, pcm):
    return [word for utterance in recognizer.recognize([pcm]) for word in utterance.words]


def build_hypothesis(text, score):
    return Hypothesis(tuple(Word(w, i, i + 1.0) for i, w in enumerate(text.split())), score)


def test_a_word_that_the_baseline_model_lacks_is_recognized(recognizer, vosk_model, speech):
    [utterance] = recognizer.recognize([speech])
    assert "cholecystectomy" in utterance.text and utterance.topic == "medicine"
    assert utterance.perplexity_adapted < utterance.perplexity_general
    assert all(0 < word.confidence <= 1 for word in utterance.words)
    [baseline] = Recognizer(model=vosk_model).recognize([speech])
    assert "cholecystectomy" not in baseline.text and baseline.topic is None


@pytest.mark.parametrize("pause_s", [0, 0.6, 0.8, 2])
def test_a_reused_recognizer_keeps_no_state(recognizer, speech, pause_s):
    first = recognize_words(recognizer, speech + bytes(int(pause_s * 16000) * 2))
    again = recognize_words(recognizer, speech)
    assert [word.text for word in again[:4]] == [word.text for word in first[:4]]
    assert [w.start_s for w in again[:4]] == pytest.approx([w.start_s for w in first[:4]], abs=0.04)


def test_speaker_warmup_adds_no_words_and_keeps_their_times(
    recognizer, example_profile, vosk_model, speech
):
    live = Recognizer(example_profile, model=vosk_model, live=True)
    for pcm in (speech, speech[: 2 * BYTES_PER_S]):
        once, twice = recognize_words(live, pcm), recognize_words(recognizer, pcm)
        assert [word.text for word in twice[:4]] == ["he", "was", "admitted", "with"]
        assert len(twice) == pytest.approx(len(once), abs=1)
        assert [w.end_s for w in twice[:4]] == pytest.approx([w.end_s for w in once[:4]], abs=0.07)


def test_chunk_size_does_not_change_the_words(recognizer, speech):
    odd = [speech[start : start + 777] for start in range(0, len(speech), 777)]
    assert [w for u in recognizer.recognize(odd) for w in u.words] == recognize_words(
        recognizer, speech
    )


def test_word_times_continue_when_a_recognizer_is_replaced(recognizer, speech, monkeypatch):
    monkeypatch.setattr(vosk_decoder, "MAX_RECOGNIZER_BYTES", BYTES_PER_S)
    once = speech + bytes(2 * BYTES_PER_S)
    starts = [w.start_s for w in recognize_words(recognizer, once * 2) if w.text == "admitted"]
    assert starts[1] - starts[0] == pytest.approx(len(once) / BYTES_PER_S, abs=0.1)


@pytest.mark.parametrize("level", [0, 3])
def test_silence_gives_no_text_and_no_topic(recognizer, level):
    noise = np.random.default_rng(0).integers(-level, level + 1, 5 * 16000, dtype=np.int16)
    stream = recognizer.stream()
    assert list(recognizer.recognize([noise.tobytes()], stream)) == []
    assert stream.topic is None


def test_rescoring_overrides_a_small_score_margin_but_not_a_large_one(stream):
    for margin, expected in [(1, "atrial fibrillation"), (100, "trial regulation")]:
        nbest = [
            build_hypothesis("trial regulation", margin),
            build_hypothesis("atrial fibrillation", 0),
        ]
        utterance = stream.select_hypothesis(nbest)
        assert (utterance.first_pass, utterance.text) == ("trial regulation", expected)


def test_confidence_is_the_posterior_of_agreeing_hypotheses():
    nbest = [build_hypothesis("a b", np.log(3)), build_hypothesis("a c", 0)]
    words = Stream(None, Weights(sharpness=1)).select_hypothesis(nbest).words
    assert [word.confidence for word in words] == pytest.approx([1, 0.75])


def test_a_pinned_topic_does_not_change(stream):
    stream.pin("law")
    utterance = stream.select_hypothesis(
        [build_hypothesis("the patient has atrial fibrillation", 0)]
    )
    assert (utterance.topic, utterance.weights["topic:medicine"]) == ("law", 0)
    stream.pin(None)
    assert stream.topic == "medicine"
    with pytest.raises(AsradaptError, match="finance, law"):
        stream.pin("cooking")


def test_a_model_in_another_language_is_rejected(example_profile, vosk_model, tmp_path):
    french = tmp_path / "vosk-model-small-fr-0.22"
    shutil.copytree(vosk_model, french)
    with pytest.raises(AsradaptError, match="is fr, .* is en"):
        Recognizer(example_profile, model=french)


@pytest.mark.parametrize(
    "options", [{"engine": "vosk"}, {"model": "missing"}, {"lang": "fr", "single_pass": True}]
)
def test_an_explicit_option_never_falls_back(options):
    with pytest.raises(AsradaptError, match="model"):
        Recognizer(**options)
