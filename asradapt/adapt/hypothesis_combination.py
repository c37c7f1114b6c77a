"""Combining the best spans of several hypotheses into one that the n-best list may lack.

A long utterance has a dozen uncertain spans, and fifty hypotheses cover few of their combinations.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.adapt.word_edits import clip_word_times, select_disjoint_spans
from asradapt.text.word import Word
from asradapt.text.word_alignment import diff_words

# The prior on an edit's score delta is negative, so an edit with little evidence is rejected.
PRIOR_SCORE_DELTA, PRIOR_WEIGHT = -3.0, 0.1  # in nats; in hypotheses


class _Edit(NamedTuple):
    """`texts` replace the best hypothesis's words from `start` up to `end`."""

    start: int
    end: int
    texts: tuple[str, ...]


def _find_edits(best: Hypothesis, other: Hypothesis) -> dict[_Edit, tuple[Word, ...]]:
    edits = {}
    for start, end, other_start, other_end in diff_words(best.texts, other.texts):
        words = other.words[other_start:other_end]
        edits[_Edit(start, end, tuple(word.text for word in words))] = words
    return edits


def combine_hypotheses(nbest: NBest, scores: NDArray) -> Hypothesis:
    """Return the best hypothesis with every edit from the others that would raise its score.

    Each score is modelled as the best score plus a delta per edit, and the deltas are fitted by
    ridge regression. A hypothesis whose score is minus infinity is excluded.
    """
    best = nbest[int(scores.argmax())]
    if any(word.written is not None for word in best.words):  # an edit could split a written token
        return best
    indices = np.flatnonzero(np.isfinite(scores))
    edit_sets = [_find_edits(best, nbest[index]) for index in indices]
    words_by_edit = {edit: words for edit_set in edit_sets for edit, words in edit_set.items()}
    if not words_by_edit:
        return best
    edits = list(words_by_edit)
    design = np.array([[edit in edit_set for edit in edits] for edit_set in edit_sets], float)
    residuals = scores[indices] - scores.max() - PRIOR_SCORE_DELTA * design.sum(axis=1)
    # The dual form has the size of the n-best list, however long the utterance is.
    gram = design @ design.T + PRIOR_WEIGHT * np.eye(len(edit_sets))
    deltas = PRIOR_SCORE_DELTA + design.T @ np.linalg.solve(gram, residuals)

    ranking = np.argsort(-deltas, kind="stable")[: np.count_nonzero(deltas > 0)]
    words = list(best.words)
    for edit in sorted(select_disjoint_spans(edits[index] for index in ranking), reverse=True):
        preceding, following = best.words[: edit.start], best.words[edit.end :]
        words[edit.start : edit.end] = clip_word_times(words_by_edit[edit], preceding, following)
    return Hypothesis(tuple(words), best.score)
