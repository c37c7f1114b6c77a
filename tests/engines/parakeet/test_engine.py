import gc
import json
import tracemalloc

import numpy as np
import pytest

import asradapt
from asradapt import AsradaptError, Recognizer
from asradapt.engines.parakeet import download, segment_encoding
from asradapt.engines.parakeet.model import ParakeetModel
from asradapt.sound.endpointing import SpeechSegment
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import BYTES_PER_S, pcm_to_samples

PHRASE = "the patient has atrial fibrillation with worsening dyspnea"


@pytest.fixture(scope="module")
def medical_speech(example_audio):
    """It ends: "so we will continue apixaban and increase the metoprolol"."""
    return b"".join(read_audio(example_audio / "medicine-1.flac"))


@pytest.fixture(scope="module")
def phrase(medical_speech):
    return medical_speech[: 41 * BYTES_PER_S // 10]


def recognize_words(recognizer, pcm, stream=None):
    return [word for utterance in recognizer.recognize([pcm], stream) for word in utterance.words]


def join_words(words):
    return " ".join(word.text for word in words)


def train_profile(directory, text, word_list=None):
    (directory / "notes.txt").write_text(text)
    if word_list:
        (directory / "words.txt").write_text(word_list)
    words = word_list and directory / "words.txt"
    return asradapt.train(directory / "notes.txt", directory / "profile", words=words).profile


def test_profile_corrects_terms_and_records_each_change(unbiased, two_pass, medical_speech):
    before = recognize_words(unbiased, medical_speech)
    [utterance, *rest] = two_pass.recognize([medical_speech])
    after = [word for part in (utterance, *rest) for word in part.words]
    assert "apixaban" not in join_words(before)
    assert join_words(after).endswith("continue apixaban and increase the metoprolol")
    readings = (word.written if word.unbiased is None else word.unbiased for word in after)
    assert " ".join(filter(None, readings)) == " ".join(filter(None, (w.written for w in before)))
    assert (after[0].written, after[-1].written[-1]) == ("The", ".")
    assert utterance.topic == "medicine"
    assert utterance.perplexity_adapted < utterance.perplexity_general
    assert sum(utterance.weights.values()) == pytest.approx(1)


def test_fusion_weight_zero_gives_the_unbiased_text(unbiased, two_pass, medical_speech):
    stream = two_pass.stream()
    stream.weights = type(stream.weights)(fusion=0)
    expected = recognize_words(unbiased, medical_speech)
    assert recognize_words(two_pass, medical_speech, stream) == expected


def test_second_pass_runs_alone_without_a_vosk_model(
    unbiased, example_profile, medical_speech, caplog
):
    recognizer = Recognizer(example_profile, engine="parakeet")
    assert "without a first pass" in caplog.text
    assert "metoprolol" in join_words(recognize_words(recognizer, medical_speech))


def test_profile_does_not_overwrite_a_number(unbiased, example_audio, tmp_path):
    pcm = b"".join(read_audio(example_audio / "finance-2.flac"))
    text = "Spreads on the mezzanine tranche tightened by thirteen basis points. " * 30
    words = recognize_words(Recognizer(train_profile(tmp_path, text), engine="parakeet"), pcm)
    assert join_words(words).endswith(" thirty basis points")


def test_listed_spelling_wins_over_the_model(unbiased, phrase, write_wav, tmp_path):
    profile = train_profile(tmp_path, "Markets were calm today.", "ATRIal\n")
    path = write_wav(tmp_path / "phrase.wav", phrase)
    [transcript] = asradapt.transcribe(path, profile, engine="parakeet")
    assert "has ATRIal fibrillation" in transcript.text


def test_context_supplies_a_word_that_the_profile_lacks(unbiased, medical_speech, tmp_path):
    recognizer = Recognizer(train_profile(tmp_path, "Markets were calm today."), engine="parakeet")
    stream = recognizer.stream()
    stream.prime(["metoprolol"])
    assert "metoprolol" in join_words(recognize_words(recognizer, medical_speech, stream))


@pytest.mark.parametrize("silence_s", [0.5, 5])
def test_digital_silence_changes_only_the_times(unbiased, phrase, silence_s):
    silence = bytes(int(silence_s * BYTES_PER_S))
    words = recognize_words(unbiased, silence + phrase + silence)
    assert join_words(words) == PHRASE
    assert words[0].start_s == pytest.approx(silence_s + 0.25, abs=0.3)
    assert words[-1].end_s == pytest.approx(silence_s + 3.9, abs=0.4)


def test_quiet_last_words_are_kept(unbiased, phrase):
    quiet = (pcm_to_samples(phrase) // 20).tobytes()
    assert join_words(recognize_words(unbiased, phrase + quiet)) == f"{PHRASE} {PHRASE}"


def test_dropped_sentence_is_encoded_again(unbiased, phrase, monkeypatch):
    """The first encoding has no evidence of the middle sentence, as happens in long segments."""
    phrase += bytes(BYTES_PER_S // 2)
    model, encode_audio = unbiased.engine.model, ParakeetModel.encode_audio

    def encode_with_dropout(model, samples):
        if len(samples) > len(phrase):
            samples = samples.copy()
            samples[len(phrase) // 2 : len(phrase)] = np.random.default_rng(0).normal(
                0, 30, len(phrase) // 2
            )
        return encode_audio(model, samples)

    monkeypatch.setattr(ParakeetModel, "encode_audio", encode_with_dropout)
    greedy = segment_encoding.encode_segment(model, SpeechSegment(0, phrase * 3)).greedy
    text = "".join(model.vocabulary.token_texts[emission.token_id] for emission in greedy)
    assert text.lower().count("the patient has atrial") == 3, text


def test_no_words_are_guessed_after_speech_breaks_off(unbiased, phrase):
    pcm = phrase[: 24 * BYTES_PER_S // 10] + bytes(BYTES_PER_S // 4)  # cut at the start of "with"
    assert join_words(recognize_words(unbiased, pcm)).removesuffix(" with").endswith("fibrillation")


def test_noise_gives_no_text(two_pass):
    noise = np.random.default_rng(0).normal(0, 300, 5 * 16_000).astype("<i2").tobytes()
    assert recognize_words(two_pass, noise) == []


def test_long_audio_runs_at_level_memory(unbiased, phrase, monkeypatch):
    """The encoder's output is reused, as encoding 5 minutes would be too slow."""
    frames = unbiased.engine.model.encode_audio(pcm_to_samples(phrase))
    monkeypatch.setattr(ParakeetModel, "encode_audio", lambda *_: frames)
    session, chunk = unbiased.create_session(), phrase + bytes(3 * BYTES_PER_S)
    peaks = []
    gc.disable()  # the search's reference cycles must not depend on the collector
    tracemalloc.start()
    try:
        for repeat_count in (10, 40):
            tracemalloc.reset_peak()
            assert sum(len(session.accept_audio(chunk)) for _ in range(repeat_count)) > 0
            peaks.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
        gc.enable()
    assert peaks[1] < peaks[0] + 2_000_000


def test_live_results_do_not_depend_on_chunk_size(create_recognizer, example_profile, phrase):
    recognizer, pcm = (
        create_recognizer(example_profile, live=True),
        (phrase + bytes(BYTES_PER_S)) * 2,
    )
    results = []
    for size in (1234, len(pcm)):
        session = recognizer.create_session()
        chunks = (pcm[start : start + size] for start in range(0, len(pcm), size))
        results.append([u for chunk in chunks for u in session.accept_audio(chunk)])
    assert [utterance.text for utterance in results[0]] == [PHRASE, PHRASE]
    assert [u.words for u in results[0]] == [u.words for u in results[1]]
    assert "patient" in results[0][0].first_pass


def test_another_architecture_is_refused(tmp_path):
    for name in ("tokenizer.json", "model.safetensors"):
        (tmp_path / name).touch()
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "parakeet_ctc"}))
    with pytest.raises(AsradaptError, match="not a Parakeet TDT model"):
        download.get_model_directory(str(tmp_path))
