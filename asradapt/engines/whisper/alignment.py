"""Word times from Whisper's cross-attention, and word confidences from its token probabilities."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from asradapt.engines.whisper.beam_search import BeamHypothesis, DecoderStep
from asradapt.engines.whisper.model import FRAME_S, WhisperModel
from asradapt.text.word import Word

_MIN_FINAL_WORD_S = 0.05
_LEAD_S, _TAIL_S = 0.2, 0.3  # how far a word may extend beyond its cross-attention mass
_MIN_ALTERNATIVE_LOG_PROB = -6.0  # less probable tokens hardly change a confidence
_PUNCTUATION = (".", ",", "?", "!", ";", ":", "...")


def find_best_partition(scores: NDArray) -> NDArray[np.int64]:
    """Assign consecutive columns to the rows, in order, so as to maximize the sum of `scores`.

    Row i gets the columns from result[i] up to result[i + 1].
    """
    row_count, column_count = scores.shape
    sums = np.pad(scores.cumsum(axis=1), ((0, 0), (1, 0)))
    entry_scores = np.empty_like(sums)  # [i, j]: the best total if row i starts at j, less its sum
    totals = np.append(0.0, np.full(column_count, -np.inf))
    for row in range(row_count):
        entry_scores[row] = totals - sums[row]
        totals = sums[row] + np.maximum.accumulate(entry_scores[row])
    offsets = np.full(row_count + 1, column_count)
    for row in reversed(range(row_count)):
        offsets[row] = entry_scores[row, : offsets[row + 1] + 1].argmax()
    return offsets


def _compute_token_prob(model: WhisperModel, token: int, step: DecoderStep) -> float:
    """Return the probability of `token` in any case, and given that no punctuation precedes it."""
    text = model.decode_token(token).casefold()
    indices = np.flatnonzero(
        (step.log_probs > _MIN_ALTERNATIVE_LOG_PROB) | (step.candidates == token)
    )
    token_prob = punctuation_prob = 0.0
    for index in indices.tolist():
        alternative = model.decode_token(int(step.candidates[index])).casefold()
        if alternative == text:
            token_prob += np.exp(step.log_probs[index])
        elif text[:1].isspace() and alternative in _PUNCTUATION:
            punctuation_prob += np.exp(step.log_probs[index])
    return float(token_prob / max(1 - punctuation_prob, token_prob))


def align_written_words(
    model: WhisperModel, hypothesis: BeamHypothesis, duration_s: float
) -> tuple[Word, ...]:
    """Return the hypothesis's written tokens, with attached punctuation, times and confidences."""
    tokens, steps = hypothesis.tokens, hypothesis.steps
    frame_count = max(1, round(duration_s / FRAME_S))
    attention = np.array([step.attention[:frame_count] for step in steps])
    offsets = find_best_partition(np.sqrt(attention))
    subwords = list(map(model.decode_token, tokens))
    starts = [index for index, text in enumerate(subwords) if not index or text[:1].isspace()]
    words = []
    for start, end in pairwise([*starts, len(tokens)]):
        text = "".join(model.tokenizer.decode(tokens[start:end]).split())
        while end > start + 1 and subwords[end - 1] in _PUNCTUATION:
            end -= 1  # the silence after a word is aligned with its punctuation
        start_s, end_s = offsets[[start, end]] * FRAME_S
        masses = attention[start:end, offsets[start] : offsets[end]].sum(axis=0).cumsum()
        if len(masses):
            early_s, late_s = start_s + FRAME_S * np.searchsorted(
                masses, masses[-1] * np.r_[0.1, 0.9]
            )
            start_s, end_s = max(start_s, early_s - _LEAD_S), min(end_s, late_s + _TAIL_S)
        if text:
            probs = [_compute_token_prob(model, tokens[i], steps[i]) for i in range(start, end)]
            words.append(Word(text, float(start_s), float(end_s), float(np.prod(probs))))
    # Where the audio is cut off, Whisper tends to complete the sentence with zero-length words.
    while len(words) > 1 and words[-1].end_s - words[-1].start_s < _MIN_FINAL_WORD_S:
        words.pop()
    return tuple(words)
