import pytest
from graph.graph_fixtures import build_lm

from asradapt.adapt.hypotheses import Hypothesis
from asradapt.decoding.nbest_verification import NbestVerifier, _score_sentences
from asradapt.text.word_alignment import distribute_time_span

BASELINE_LM = build_lm("give fifteen drops of the lotion." * 9 + "give fifty drops")
FIRST_PASS_LM = build_lm("give fifty drops of timolol." * 9 + "give fifteen drops of the lotion")


def verify_first(acoustic_scores):
    """Verify the first of the sentences, which are the keys of `acoustic_scores`."""
    nbest = [
        Hypothesis(
            tuple(distribute_time_span(text.split(), 0, 2)),
            score + _score_sentences(FIRST_PASS_LM, [text.split()])[0],
        )
        for text, score in acoustic_scores.items()
    ]
    return NbestVerifier(FIRST_PASS_LM, BASELINE_LM, 1.0, "en").verify_hypothesis(nbest[0], nbest)


@pytest.mark.parametrize(("acoustic_gain", "expected"), [(-1, "fifteen"), (1.5, "fifty")])
def test_number_is_changed_only_with_acoustic_support(acoustic_gain, expected):
    verified = verify_first(
        {"give fifty drops of the lotion": acoustic_gain, "give fifteen drops of the lotion": 0}
    )
    assert verified.texts[1] == expected
    assert verified.words[1].unbiased == (None if expected == "fifteen" else "fifteen")


def test_acoustic_gain_of_another_edit_does_not_support_a_number():
    verified = verify_first(
        {
            "give fifty drops of timolol": 7,
            "give fifteen drops of timolol": 8,
            "give fifteen drops of the lotion": 0,
        }
    )
    assert verified.texts == ["give", "fifteen", "drops", "of", "timolol"]
    assert verified.words[-1].unbiased == "the lotion"


def test_unadapted_graph_is_verified_against_its_best_hypothesis():
    nbest = [
        Hypothesis(tuple(distribute_time_span(["take", number, "tablets"], 0, 1)), score)
        for number, score in (("thirteen", 0.0), ("thirty", -0.5))
    ]
    verified = NbestVerifier(None, None, 1.0, "en").verify_hypothesis(nbest[1], nbest)
    assert verified.texts == nbest[0].texts


def test_repair_of_adjacent_words_is_not_half_reverted():
    nbest = [
        Hypothesis(tuple(distribute_time_span(text.split(), 0, 1)), score)
        for text, score in (("has trial regulation", 0.0), ("has atrial fibrillation", -1.0))
    ]
    verified = NbestVerifier(None, None, 1.0, "en").verify_hypothesis(nbest[1], nbest)
    assert verified.texts == nbest[1].texts
