from functools import partial

import pytest

from asradapt.adapt.hypotheses import Hypothesis
from asradapt.decoding.spelling_correction import apply_corrections
from asradapt.engines.whisper.teacher_forcing import TeacherForcedScorer
from asradapt.sound.pcm import pcm_to_samples
from asradapt.text.word import Word


def correct_text(recognizer, pcm, text):
    """Return the corrected form of `text`, as if Whisper had produced it for `pcm`."""
    model = recognizer.engine.model
    create_scorer = partial(TeacherForcedScorer, model, model.encode_audio(pcm_to_samples(pcm)))
    corrections = recognizer.engine.spelling_corrector.find_corrections(
        create_scorer, text.split(), recognizer.stream().mixture
    )
    nbest = [Hypothesis(tuple(map(Word, text.split())), 0)]
    return " ".join(apply_corrections(nbest, corrections)[0].texts)


def test_branch_scores_equal_those_of_the_edited_sequence(baseline_recognizer, samples):
    model, (pcm, text) = baseline_recognizer.engine.model, samples["finance-3"]
    outputs, tokens = model.encode_audio(pcm_to_samples(pcm)), model.encode_words(text)
    branches = [
        (0, model.encode_words("He expects the")),
        (3, model.encode_words("investor to be")),
    ]
    scores = TeacherForcedScorer(model, outputs, tokens).score_branches(branches)
    for (start, branch), log_probs in zip(branches, scores, strict=True):
        expected = TeacherForcedScorer(model, outputs, tokens[:start] + branch).log_probs[start:-1]
        assert log_probs == pytest.approx(expected, abs=0.2)


def test_phonetic_misspellings_get_the_documents_spelling(adapted_recognizer, samples):
    pcm, text = samples["medicine-1"]
    misspelled = text.replace("dyspnea", "dispnea").replace("apixaban", "a pixaban")
    assert correct_text(adapted_recognizer, pcm, misspelled) == text


def test_correction_reduces_missed_words(adapted_recognizer, samples, monkeypatch):
    def count_missed_words():
        count = 0
        for topic in ("medicine", "law"):
            pcms, texts = zip(*(samples[f"{topic}-{number}"] for number in (1, 2, 3)), strict=True)
            utterances = adapted_recognizer.recognize([b"".join(pcms)])
            written = " ".join(utterance.written for utterance in utterances).lower()
            count += sum(
                word.strip(".,") not in written for word in " ".join(texts).lower().split()
            )
        return count

    corrected_count = count_missed_words()
    monkeypatch.setattr(adapted_recognizer.engine, "spelling_corrector", None)
    assert corrected_count < count_missed_words()


@pytest.mark.parametrize(
    ("name", "spoken", "in_documents"),
    [("law-3", "breach", "branch"), ("law-1", "does not apply", "does apply")],
)
def test_repeated_sentence_does_not_override_the_audio(
    create_recognizer, samples, name, spoken, in_documents
):
    pcm, text = samples[name]
    recognizer = create_recognizer(f"{text.replace(spoken, in_documents)}\n" * 30)
    assert correct_text(recognizer, pcm, text) == text


def test_hotwords_supply_spellings_and_pronunciation_hints(create_recognizer, samples):
    recognizer = create_recognizer(hotwords="Grafana\nK8sx | kubernetes | 5\n")
    pcm, text = samples["software-1"]
    misspelled = text.replace("Grafana", "Grifana")
    assert correct_text(recognizer, pcm, misspelled) == text.replace("Kubernetes", "K8sx")


def test_hotword_does_not_absorb_an_adjacent_word(create_recognizer, samples):
    pcm, text = samples["software-1"]
    text = text.replace("in Grafana", "a Grafana")
    assert correct_text(create_recognizer(hotwords="Grafana | | 100\n"), pcm, text) == text


@pytest.mark.parametrize(
    "text", ["", "...", "42", "日本語 ♪", "a " * 500, "Oh"], ids=lambda t: t[:9]
)
def test_degenerate_text_is_unchanged(adapted_recognizer, samples, text):
    assert correct_text(adapted_recognizer, samples["law-1"][0], text) == text.strip()
