"""Vocabulary overlap between topics (Bigi 2000, chapter III, section 2.1)."""

from typing import Literal

import numpy as np

from asradapt.topics.calibration import Floats
from asradapt.topics.model import TopicModel

Measure = Literal["inclusion", "union", "frequency"]

MIN_SAMPLE_TERM_COUNT = 2000  # limits the subsampling that one tiny topic causes


def topic_overlap(model: TopicModel, measure: Measure = "inclusion") -> Floats:
    """[i, j], from 0 to 1, with 1 on the diagonal for a topic that has any words.

    - "inclusion": the fraction of topic i's vocabulary that topic j has too.
    - "union": the vocabulary that both have, as a fraction of what either has.
    - "frequency": the fraction of their running text that the two have in common.

    A vocabulary grows with its text, so the thesis compares samples of equal size. Here each
    topic is subsampled to the smallest one's size, and the expected counts replace a random draw.
    """
    counts = model.counts
    sizes = counts.sum(axis=0)
    term_probs = (counts / np.maximum(sizes, 1)).T
    if measure == "frequency":
        common = [
            np.minimum(term_probs[:, row > 0], row[row > 0]).sum(axis=1) for row in term_probs
        ]
        return np.reshape(common, (len(sizes), len(sizes)))
    sample_size = max(min(sizes.tolist(), default=0), MIN_SAMPLE_TERM_COUNT)
    dropped = np.maximum(1 - sample_size / np.maximum(sizes, 1), 0)
    present = 1 - dropped**counts  # [term, topic]: the chance that the sample has the term
    vocabularies = present.sum(axis=0)
    intersection = present.T @ present
    np.fill_diagonal(intersection, vocabularies)
    denominator = vocabularies[:, None]
    if measure == "union":
        denominator = denominator + vocabularies - intersection
    return intersection / np.maximum(denominator, 1e-9)
