from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from asradapt.adapt.hypotheses import Hypothesis
from asradapt.adapt.hypothesis_combination import combine_hypotheses
from asradapt.adapt.rescoring import ScoreComponents, Weights
from asradapt.jobs.tune import TuningExample
from asradapt.text.word import Word
from asradapt.text.word_alignment import distribute_time_span


def make_hypothesis(text, has_written_forms=False):
    words = distribute_time_span(text.split(), 0, 10)
    if has_written_forms:
        words = [word._replace(written=word.text.title()) for word in words]
    return Hypothesis(tuple(words), 0.0)


# "rode" gains 4 and "castle" 3, but only beside "night", which loses 6, do both occur.
SCORES = {
    "the knight rode up to the cattle": 4,
    "the knight road up to the cattle": 0,
    "the night road up to the cattle": -6,
    "the night rode up to the cattle": -2,
    "the night rode up to the castle": 1,
}


def test_beneficial_edits_of_alternatives_are_combined():
    combined = combine_hypotheses(
        list(map(make_hypothesis, SCORES)), np.array([*SCORES.values()], float)
    )
    assert " ".join(combined.texts) == "the knight rode up to the castle"
    assert combined.words[-1].end_s == 10


def test_unscored_alternatives_and_written_forms_are_not_combined():
    scores = np.array([*SCORES.values()], float)
    written = [make_hypothesis(text, True) for text in SCORES]
    assert combine_hypotheses(written, scores) == written[0]
    scores[-1] = -np.inf
    assert combine_hypotheses(list(map(make_hypothesis, SCORES)), scores).texts[-1] == "cattle"


texts = st.lists(st.sampled_from("abcd"), max_size=8).map(" ".join)


@given(st.dictionaries(texts, st.floats(-20, 0), min_size=1, max_size=12))
def test_the_words_come_from_the_list_and_their_times_stay_in_order(scores):
    combined = combine_hypotheses(list(map(make_hypothesis, scores)), np.array([*scores.values()]))
    assert set(combined.texts) <= set(" ".join(scores).split())
    times_s = [time_s for word in combined.words for time_s in (word.start_s, word.end_s)]
    assert all(early_s <= late_s for early_s, late_s in pairwise(times_s))


def test_tuning_counts_the_errors_of_the_combined_hypothesis():
    texts = [
        "the coat denied the ocean",
        "the court denied the ocean",
        "the coat denied the motion",
    ]
    nbest = [Hypothesis(tuple(map(Word, text.split())), 0.0) for text in texts]
    zeros = np.zeros(3)
    components = ScoreComponents(zeros, zeros, zeros, zeros, neural=np.array([-9.0, -1.0, -2.0]))
    example = TuningExample(
        nbest, components, [], [], ["the", "court", "denied", "the", "motion"], "en"
    )
    assert example.errors.tolist() == [2, 1, 1]
    assert example.count_errors(Weights()) == 0
