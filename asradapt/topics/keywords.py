"""Keyword extraction: the terms that distinguish a topic from the others."""

import numpy as np
from numpy.typing import NDArray


def rank_discriminative_terms(counts: NDArray, topic: int) -> NDArray[np.intp]:
    """Rank a topic's terms by their contribution to its KL divergence from the other topics.

    `counts` is [term, topic]. With one topic, this is the order of frequency.
    """
    present = np.flatnonzero(counts[:, topic])
    topic_counts = counts[present, topic].astype(np.float64)
    topic_probs = topic_counts / max(topic_counts.sum(), 1)
    other_counts = counts[present].sum(axis=1) - topic_counts
    other_probs = (other_counts + 0.5) / (counts.sum() - topic_counts.sum() + 0.5 * len(counts))
    if not other_counts.any():
        return present[np.argsort(-topic_counts, kind="stable")]
    return present[np.argsort(-topic_probs * np.log(topic_probs / other_probs), kind="stable")]
