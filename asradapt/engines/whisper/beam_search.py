"""Beam search through Whisper's decoder.

All hypotheses share one KV cache, and an attention mask restricts each to its own tokens. So the
encoder's keys and values are read once per step, however wide the beam is. With shallow fusion the
beam also retains the best hypotheses by acoustic score, so it also gives the unbiased result.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from asradapt.decoding.shallow_fusion import FusionFunction
from asradapt.engines.whisper.model import WhisperModel
from asradapt.inference.session import to_additive_mask

BEAM_WIDTH = 5
UNBIASED_BEAM_WIDTH = 3
BEAM_MARGIN = 7.0  # in nats; a hypothesis further behind the best is pruned
CANDIDATE_COUNT = 64  # tokens considered after each hypothesis
_LENGTH_TOLERANCE = 4  # tokens by which an alternative may be longer than the best hypothesis
_LOOP_REPEATS, _LOOP_TOKENS = 3, 24  # the minimum repetitions and length of a decoding loop


class DecoderStep(NamedTuple):
    """The decoder's outputs after one prefix."""

    attention: NDArray  # cross-attention weights over the encoder's frames
    candidates: NDArray  # the most probable next tokens
    log_probs: NDArray  # of `candidates`, without fusion


@dataclass(frozen=True)
class BeamHypothesis:
    tokens: tuple[int, ...] = ()
    score: float = 0.0  # `acoustic_score` plus the fusion bonuses
    acoustic_score: float = 0.0
    steps: tuple[DecoderStep, ...] = ()  # before each token, and after the last
    cache_rows: tuple[int, ...] = ()


class SearchResult(NamedTuple):
    hypotheses: list[BeamHypothesis]  # by descending score; they may end before the speech does
    no_speech_prob: float


def find_loop_start(tokens: Sequence[int]) -> int | None:
    """If `tokens` end in a repeating phrase, return the index of its second occurrence."""
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        span = max(_LOOP_REPEATS * period, _LOOP_TOKENS)
        if span <= len(tokens) and tokens[-span:-period] == tokens[period - span :]:
            return len(tokens) - span + period
    return None


def run_beam_search(
    model: WhisperModel,
    encoder_outputs: dict[str, NDArray],
    max_tokens: int,
    compute_bonuses: FusionFunction | None = None,
) -> SearchResult:
    tokens = np.array(model.start_tokens, np.int64)
    positions, mask = np.arange(len(tokens)), np.tri(len(tokens), dtype=bool)
    beam, finished = [BeamHypothesis(cache_rows=tuple(range(len(tokens))))], list[BeamHypothesis]()
    kv_cache, remaining_steps = model.empty_cache, min(max_tokens, model.max_tokens)
    parents, no_speech_prob = beam, 0.0
    while beam:
        outputs, kv_cache = model.decoder.extend_cache(
            kv_cache,
            tokens=tokens,
            positions=positions,
            mask=to_additive_mask(mask),
            **encoder_outputs,
        )
        if not beam[0].tokens:
            no_speech_prob = float(np.exp(outputs["log_probs"][0, model.no_speech_token]))
        candidates, log_probs = _select_candidates(model, outputs["log_probs"][-len(beam) :])
        steps = map(
            DecoderStep, outputs["attention"][-len(beam) :], candidates, log_probs, strict=True
        )
        beam = [
            replace(hypothesis, steps=(*hypothesis.steps, step))
            for hypothesis, step in zip(beam, steps, strict=True)
        ]
        if (end := find_loop_start(beam[0].tokens)) is not None:
            best = replace(beam[0], tokens=beam[0].tokens[:end], steps=beam[0].steps[: end + 1])
            unbiased = max(beam, key=lambda hypothesis: hypothesis.acoustic_score)
            unbiased = replace(
                unbiased, tokens=unbiased.tokens[:end], steps=unbiased.steps[: end + 1]
            )
            hypotheses = [best] if unbiased.tokens == best.tokens else [best, unbiased]
            return SearchResult(hypotheses, no_speech_prob)
        if not remaining_steps:
            break
        remaining_steps -= 1

        acoustic_scores = log_probs + [[hypothesis.acoustic_score] for hypothesis in beam]
        scores = log_probs + [[hypothesis.score] for hypothesis in beam]
        is_end = candidates == model.end_token
        if compute_bonuses:
            scores += compute_bonuses([hypothesis.tokens for hypothesis in beam], candidates)
        selected = _prune_expansions(scores, is_end, BEAM_WIDTH)
        if compute_bonuses:
            selected += _prune_expansions(acoustic_scores, is_end, UNBIASED_BEAM_WIDTH)
        if is_end.flat[selected[0]]:
            remaining_steps = min(remaining_steps, _LENGTH_TOLERANCE)

        parents, beam, cached_count = beam, [], mask.shape[1]
        for index in dict.fromkeys(selected):
            parent = parents[index // candidates.shape[1]]
            score, acoustic_score = float(scores.flat[index]), float(acoustic_scores.flat[index])
            if is_end.flat[index]:
                finished.append(replace(parent, score=score, acoustic_score=acoustic_score))
            else:
                prefix = (*parent.tokens, int(candidates.flat[index]))
                rows = (*parent.cache_rows, cached_count + len(beam))
                beam.append(BeamHypothesis(prefix, score, acoustic_score, parent.steps, rows))
        tokens = np.array([hypothesis.tokens[-1] for hypothesis in beam], np.int64)
        positions = np.full(len(beam), positions[-1] + 1)
        mask = np.zeros((len(beam), cached_count + len(beam)), bool)
        for row, hypothesis in zip(mask, beam, strict=True):
            row[list(hypothesis.cache_rows)] = True
    # A hypothesis that ended early has fewer terms in its score, and must not win by that.
    min_length = len(parents[0].tokens) - 2 * _LENGTH_TOLERANCE
    complete = [hypothesis for hypothesis in finished if len(hypothesis.tokens) >= min_length]
    hypotheses = sorted(complete or beam, key=lambda hypothesis: -hypothesis.score)
    return SearchResult(hypotheses, no_speech_prob)


def _select_candidates(model: WhisperModel, log_probs: NDArray) -> tuple[NDArray, NDArray]:
    """Return the most probable text tokens in each row, and their log probabilities."""
    log_probs = log_probs[:, : model.end_token + 1]  # later ids are timestamps and control tokens
    log_probs[:, model.suppressed_tokens] = -np.inf
    count = min(CANDIDATE_COUNT, log_probs.shape[1])
    candidates = np.argpartition(log_probs, -count)[:, -count:].copy()  # frees the full-width array
    return candidates, np.take_along_axis(log_probs, candidates, 1).astype(np.float64)


def _prune_expansions(scores: NDArray, is_end: NDArray, width: int) -> list[int]:
    """Return the flat indices of the best scores, up to the `width`-th that is not an end."""
    ranking = np.argsort(-scores, axis=None)[: 2 * width]
    ranking = ranking[scores.flat[ranking] >= scores.max() - BEAM_MARGIN]
    return ranking[: np.searchsorted(np.cumsum(~is_end.flat[ranking]), width) + 1].tolist()
