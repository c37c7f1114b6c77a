import json

import numpy as np
import pytest

import asradapt
from asradapt.engines.whisper import engine
from asradapt.engines.whisper.model import WhisperModel, expand_model_name
from asradapt.engines.whisper.speech_activity import SpeechActivity
from asradapt.errors import AsradaptError
from asradapt.evaluation.wer import align_words
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_RATE, pcm_to_samples
from asradapt.text.scoring import comparable_words
from asradapt.text.word import Word


def recognize_pcm(recognizer, pcm):
    return list(recognizer.recognize([pcm]))


def list_words(utterances):
    return [word for utterance in utterances for word in utterance.words]


def count_word_errors(utterances, reference):
    written = " ".join(utterance.written for utterance in utterances)
    return align_words(comparable_words(reference, "en"), comparable_words(written, "en")).errors


def compute_bonus(recognizer, text, recent_text=""):
    """Return the fusion bonus of the last token of `text`."""
    *prefix, token = recognizer.engine.model.encode_words(text)
    recent_words = comparable_words(recent_text, "en")
    compute_bonuses = recognizer.engine.fusion.create_fusion_function({}, recent_words)
    return compute_bonuses([prefix], np.array([[token]])).item()


def test_profile_reduces_word_errors_and_records_its_edits(
    baseline_recognizer, adapted_recognizer, samples
):
    pcms, texts = zip(*(samples[f"medicine-{number}"] for number in (1, 2, 3)), strict=True)
    pcm, reference = b"".join(pcms), " ".join(texts)
    utterances, baseline = (
        recognize_pcm(recognizer, pcm) for recognizer in (adapted_recognizer, baseline_recognizer)
    )
    assert count_word_errors(utterances, reference) <= 0.8 * count_word_errors(baseline, reference)
    assert utterances[-1].topic == "medicine"
    assert utterances[0].written.startswith("The patient") and utterances[-1].written[-1] == "."
    assert all(word.unbiased is None for word in list_words(baseline))
    edited = [word.confidence for word in list_words(utterances) if word.unbiased]
    unchanged = [word.confidence for word in list_words(utterances) if word.unbiased is None]
    assert edited and np.mean(edited) < 0.6 and np.mean(unchanged) > 0.7


@pytest.mark.parametrize(
    ("name", "spoken", "in_documents", "hotword"),
    [
        ("medicine-2", "stenosis", "sclerosis", "sclerosis"),
        ("finance-2", "30", "13", "thirteen"),
    ],
)
def test_profile_does_not_overwrite_a_number_or_term(
    create_recognizer, samples, name, spoken, in_documents, hotword
):
    pcm, text = samples[name]
    document = f"{text.replace(spoken, in_documents)}\n" * 30
    utterances = recognize_pcm(create_recognizer(document, f"{hotword} | | 100\n"), pcm)
    written = " ".join(utterance.written for utterance in utterances)
    assert spoken in written and in_documents not in written


def test_risky_edit_from_fusion_is_reverted(adapted_recognizer, samples, monkeypatch):
    whisper, (pcm, _) = adapted_recognizer.engine, samples["finance-2"]
    [token] = whisper.model.encode_words("13")

    def compute_bonuses(prefixes, candidates):
        return 15.0 * (candidates == token) * [[token not in prefix] for prefix in prefixes]

    def recognize_text():
        return " ".join(each.text for each in recognize_pcm(adapted_recognizer, pcm))

    monkeypatch.setattr(whisper.fusion, "create_fusion_function", lambda *_: compute_bonuses)
    assert "thirty" in (text := recognize_text()) and "thirteen" not in text
    monkeypatch.setattr(whisper, "verifies_edits", False)
    assert "thirteen" in recognize_text()


@pytest.mark.parametrize("noise", ["empty", "silence", "hiss", "brown", "hum", "chords", "clicks"])
def test_noise_gives_no_text(adapted_recognizer, noise):
    time_s = np.arange(9 * SAMPLE_RATE) / SAMPLE_RATE
    semitones = 1.25 ** (time_s // 1 % 4)
    notes = sum(np.sin(2 * np.pi * hz * semitones * time_s) for hz in (220, 277, 330))
    white = np.random.default_rng(0).normal(0, 1, len(time_s))
    signal = {
        "empty": time_s[:0],
        "silence": np.zeros(70 * SAMPLE_RATE),
        "hiss": 1000 * white,
        "brown": white.cumsum(),
        "hum": 3000 * np.sin(2 * np.pi * 50 * time_s),
        "chords": 3000 * notes * np.exp(-3 * (time_s % 1)),
        "clicks": 20000.0 * (np.arange(len(time_s)) % 7000 == 0),
    }[noise]
    assert recognize_pcm(adapted_recognizer, signal.astype("<i2").tobytes()) == []


def test_long_noise_changes_neither_words_nor_times(baseline_recognizer, samples):
    def make_noise(duration_s):
        return (
            np.random.default_rng(0).normal(0, 30, duration_s * SAMPLE_RATE).astype("<i2").tobytes()
        )

    (first, _), (second, _) = samples["finance-3"], samples["software-2"]
    pcm = make_noise(27) + first + make_noise(40) + second + make_noise(9)
    words = {word.text: word for word in list_words(recognize_pcm(baseline_recognizer, pcm))}
    first_end_s = 27 + len(first) / BYTES_PER_S
    assert words["we"].start_s == pytest.approx(27, abs=0.6)
    assert words["year"].end_s == pytest.approx(first_end_s, abs=0.6)
    assert words["please"].start_s == pytest.approx(first_end_s + 40, abs=0.6)
    assert words["request"].end_s == pytest.approx(len(pcm) / BYTES_PER_S - 9, abs=0.6)


def test_quiet_speech_is_recognized(baseline_recognizer, samples):
    pcm, text = samples["finance-3"]
    utterances = recognize_pcm(baseline_recognizer, (pcm_to_samples(pcm) // 60).tobytes())
    assert count_word_errors(utterances, text) <= 5


def test_live_decoder_yields_an_utterance_at_a_pause(samples):
    recognizer = asradapt.Recognizer(engine="whisper", model="tiny", live=True)
    decoder = recognizer.engine.create_decoder()
    [nbest] = decoder.accept_audio(samples["finance-3"][0] + bytes(BYTES_PER_S))
    assert nbest[0].texts[-2:] == ["next", "year"]


def test_speech_after_an_early_stop_is_decoded_in_the_next_window(
    baseline_recognizer, samples, monkeypatch
):
    limits, run_beam_search = iter([10]), engine.run_beam_search
    monkeypatch.setattr(
        engine,
        "run_beam_search",
        lambda model, outputs, limit, _: run_beam_search(model, outputs, next(limits, limit)),
    )
    pcm, text = samples["finance-3"]
    utterances = recognize_pcm(baseline_recognizer, pcm)
    assert utterances[-1].text.endswith("next year")
    assert count_word_errors(utterances, text) <= 5


def test_skip_is_detected_even_under_a_stretched_word(samples):
    signal = pcm_to_samples(samples["finance-1"][0])
    activity = SpeechActivity(signal)
    first, last = Word("Adjusted", 0.2, 0.8), Word("deleveraging.", 5.8, 6.6)
    assert activity.find_first_skip([first, last]) == 1
    assert activity.find_first_skip([first, Word("the", 0.8, 5.8), last]) == 1
    assert activity.find_first_skip([last]) == 0
    assert SpeechActivity(signal * 0).find_first_skip([first, last]) is None


def test_documents_do_not_insert_unspoken_text(create_recognizer, samples):
    pcm, text = samples["finance-3"]
    document = f"{text[:-1]} Zanzibar password swordfish.\n" * 50
    recognizer = create_recognizer(document, "Xylocarp\nQuuxify | | 20\n")
    assert count_word_errors(recognize_pcm(recognizer, pcm + bytes(8 * BYTES_PER_S)), text) == 0


def test_hotwords_are_recognized(baseline_recognizer, create_recognizer, samples):
    document = "The weather was fine all week, so we went for walks."
    baseline, biased = (
        {word.text for word in list_words(recognize_pcm(recognizer, samples["software-1"][0]))}
        & {"grafana", "postgresql"}
        for recognizer in (
            baseline_recognizer,
            create_recognizer(document, "Grafana\nPostgreSQL | | 5\n"),
        )
    )
    assert baseline < biased


def test_fusion_bonus_is_smaller_after_out_of_domain_speech(adapted_recognizer, samples):
    in_domain = f"{samples['medicine-2'][1]} {samples['medicine-3'][1]}"
    other = (
        "Rain fell on the old harbour as fishermen mended their nets beside a quiet tavern. " * 2
    )
    high, low = (
        compute_bonus(adapted_recognizer, "atrial fibrillation", text)
        for text in (in_domain, other)
    )
    assert high > low > 0


def test_fusion_favors_names_but_not_function_words_or_repetitions(create_recognizer):
    sentence = "So, uh, revenue revenue of the Quuxify brand and and the margin grew.\n"
    others = " ".join(f"Item {number} was sold." for number in range(300))
    recognizer = create_recognizer(sentence * 20 + others)
    assert compute_bonus(recognizer, "of the Quuxify") > 1
    assert compute_bonus(recognizer, "So revenue") > 0.5
    assert compute_bonus(recognizer, "So revenue revenue") < 0.1
    for text in ("So, uh", "revenue of", "brand and and", "of the Zanzibar"):
        assert compute_bonus(recognizer, text) == 0


def test_french_profile_has_fusion_without_spelling_correction(create_recognizer, samples):
    recognizer = create_recognizer("Le contrat Zorglub sera signé demain.\n" * 20, lang="fr")
    assert recognizer.engine.spelling_corrector is None
    assert compute_bonus(recognizer, "Le contrat Zorglub") > 1
    assert list_words(recognize_pcm(recognizer, samples["finance-3"][0]))


def test_transcribe_writes_whispers_written_form(cli, example_audio):
    path = example_audio / "finance-3.flac"
    result = cli("transcribe", path, "--engine=whisper", "-mtiny", "-fjson")
    assert result.returncode == 0, result.stderr
    text = json.loads(result.stdout)["text"]
    assert text.startswith("We expect") and text.endswith("next year.")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("base.en", "openai/whisper-base.en"),
        ("turbo", "openai/whisper-large-v3-turbo"),
        ("large", "openai/whisper-large-v3"),
        ("large-v1", "openai/whisper-large"),
        ("large-v2", "openai/whisper-large-v2"),
        ("small-lab/whisper", "small-lab/whisper"),
    ],
)
def test_size_names_map_to_repositories(name, expected):
    assert expand_model_name(name) == expected


def test_unknown_language_and_other_architecture_are_rejected():
    with pytest.raises(AsradaptError, match="does not support the language 'xx'"):
        WhisperModel("tiny", "xx")
    with pytest.raises(AsradaptError, match="not a Whisper model"):
        WhisperModel("HuggingFaceTB/SmolLM2-135M", "en")
