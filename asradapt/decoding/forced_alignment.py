"""The acoustic score of given tokens under a TDT model, by the forward algorithm."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asradapt.decoding.transducer import JointScorer, TokenPrefix

PRUNING_THRESHOLD = 10.0  # nats behind a query's best open lattice cell
END_TOLERANCE_FRAMES = 2
_MAX_DURATION = 4
_BATCH_QUERIES = 32  # bounds the lattices' memory


class AlignmentQuery(NamedTuple):
    """`token_ids` follow `prefix` from `start_frame`.

    The last is emitted near `last_frame`. If that is None, only blanks follow it to the end.
    """

    prefix: TokenPrefix
    token_ids: Sequence[int]
    start_frame: int
    last_frame: int | None
    min_score: float = -np.inf  # paths that fall below it are abandoned


def score_alignments(scorer: JointScorer, queries: Sequence[AlignmentQuery]) -> NDArray[np.float64]:
    """Return each query's log probability, summed over alignments; -inf if none survives."""
    batches = (queries[at : at + _BATCH_QUERIES] for at in range(0, len(queries), _BATCH_QUERIES))
    return np.concatenate([np.empty(0), *(_score_batch(scorer, batch) for batch in batches)])


def _score_batch(scorer: JointScorer, queries: Sequence[AlignmentQuery]) -> NDArray[np.float64]:
    """Every transition increases frame + token index, so anti-diagonals are evaluated in turn."""
    prefixes = [query.prefix.list_extensions(query.token_ids) for query in queries]
    lengths = np.array([len(query.token_ids) for query in queries])
    starts = np.array([query.start_frame for query in queries])
    min_scores = np.array([query.min_score for query in queries])
    is_open_ended = np.array([query.last_frame is None for query in queries])
    lasts = np.array(
        [scorer.frame_count if q.last_frame is None else q.last_frame for q in queries]
    )
    widths = np.minimum(lasts + END_TOLERANCE_FRAMES + 1, scorer.frame_count) - starts
    targets = np.full((len(queries), lengths.max() + 1), scorer.blank_id)
    for row, query in zip(targets, queries, strict=True):
        row[: len(query.token_ids)] = query.token_ids

    # A ring buffer of anti-diagonals: [diagonal, query, token index].
    ring_size = _MAX_DURATION + 2
    alphas = np.full((ring_size, *targets.shape), -np.inf)
    alphas[0, :, 0] = 0
    totals = np.full(len(queries), -np.inf)
    durations = np.arange(_MAX_DURATION + 1)
    for diagonal in range(int((widths + lengths).max())):
        floors = np.maximum(alphas.max(axis=(0, 2)) - PRUNING_THRESHOLD, min_scores)
        current = alphas[diagonal % ring_size]
        rows, indices = np.nonzero(current > floors[:, None])
        scores = current[rows, indices, None]
        current[:] = -np.inf
        if not len(rows):
            continue
        frames = diagonal - indices
        cells = [prefixes[row][index] for row, index in zip(rows, indices, strict=True)]
        token_scores, duration_scores = scorer.score_steps(frames + starts[rows], cells)
        scores = scores + duration_scores
        is_past_end = frames[:, None] + durations >= widths[rows, None]
        for is_token in (0, 1):
            token_ids = targets[rows, indices] if is_token else scorer.blank_id
            steps = scores + token_scores[np.arange(len(rows)), token_ids, None]
            next_indices = indices + is_token
            is_valid = (next_indices <= lengths[rows])[:, None] & (durations + is_token > 0)
            is_complete = (next_indices == lengths[rows])[:, None] & is_valid
            is_near_last = abs(frames + starts[rows] - lasts[rows]) <= END_TOLERANCE_FRAMES
            is_open = is_open_ended[rows, None]
            is_final = is_complete & np.where(is_open, is_past_end, is_near_last[:, None])
            np.logaddexp.at(totals, rows[is_final.nonzero()[0]], steps[is_final])
            cell, duration = np.nonzero(is_valid & ~is_past_end & (is_open | ~is_complete))
            target = (diagonal + duration + is_token) % ring_size, rows[cell], next_indices[cell]
            alphas[target] = np.logaddexp(alphas[target], steps[cell, duration])
    return totals
