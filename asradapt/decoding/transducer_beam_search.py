"""Time-synchronous beam search for a TDT model, with shallow fusion."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from asradapt.decoding.transducer import MAX_TOKENS_PER_FRAME, Emission, JointScorer, TokenPrefix

BEAM_SIZE = 4  # per frame
BEAM_THRESHOLD = 7.0  # nats behind the best hypothesis that has reached the same frame or beyond
MAX_TOKEN_CANDIDATES = 6
TOKEN_THRESHOLD = 8.0  # nats behind the most probable token; the LM is not consulted beyond it
DURATION_THRESHOLD = 1.5
# Skipping uncertain speech costs less than transcribing it, so the most probable path deletes whole
# phrases. A hypothesis is dropped once it has emitted nothing during this many greedy tokens.
MAX_SKIPPED_TOKENS = 4


class FusionScorer[State](Protocol):
    """A language model over subword tokens. Bonuses are cumulative, in nats."""

    def get_initial_state(self) -> State: ...

    def advance_state(self, state: State, token_id: int) -> tuple[State, float]:
        """Return the next state and the bonus of the entire prefix, which replaces the last."""

    def score_end(self, state: State) -> float:
        """Return the bonus of the entire hypothesis, if it ends here."""


class BeamResult(NamedTuple):
    emissions: list[Emission]
    acoustic_score: float
    fusion_bonus: float


class _Path(NamedTuple):
    acoustic_score: float  # summed over the alignments that were merged
    emissions: tuple[Emission, ...]  # of the best of those alignments


def search_beam[State](
    scorer: JointScorer, fusion: FusionScorer[State], greedy: Sequence[Emission]
) -> list[BeamResult]:
    """Return the best hypotheses, best first. `greedy` is the result of `search_greedy`."""
    end_frame = scorer.frame_count
    greedy_counts = np.searchsorted([item.frame for item in greedy], range(end_frame + 1)).tolist()
    fused = {scorer.root: (fusion.get_initial_state(), 0.0)}
    paths: defaultdict[int, dict[TokenPrefix, _Path]] = defaultdict(dict)
    paths[0][scorer.root] = _Path(0.0, ())
    best_scores = [-math.inf] * (end_frame + 1)  # by the frame that was reached

    def add_path(frame: int, prefix: TokenPrefix, path: _Path) -> None:
        frame = min(frame, end_frame)
        silent_from = min(path.emissions[-1].frame + 1, frame) if path.emissions else 0
        if greedy_counts[frame] - greedy_counts[silent_from] > MAX_SKIPPED_TOKENS:
            return
        if other := paths[frame].get(prefix):
            best, worst = sorted((path, other), reverse=True)
            gain = math.log1p(math.exp(worst.acoustic_score - best.acoustic_score))
            path = _Path(best.acoustic_score + gain, best.emissions)
        paths[frame][prefix] = path
        if frame > current_frame:
            best_scores[frame] = max(best_scores[frame], path.acoustic_score + fused[prefix][1])

    def expand_paths(beam: list[tuple[TokenPrefix, _Path]], min_duration: int) -> None:
        frame = current_frame
        token_rows, duration_rows = scorer.score_steps([frame] * len(beam), [p for p, _ in beam])
        for (prefix, path), tokens, durations in zip(
            beam, token_rows, duration_rows.tolist(), strict=True
        ):
            for token_id in _select_tokens(tokens):
                log_prob, is_blank = float(tokens[token_id]), token_id == scorer.blank_id
                successor = prefix if is_blank else prefix.append_token(token_id)
                if successor not in fused:
                    fused[successor] = fusion.advance_state(fused[prefix][0], token_id)
                for duration in _select_durations(durations, max(min_duration, is_blank)):
                    emitted = () if is_blank else (Emission(token_id, frame, duration, log_prob),)
                    score = path.acoustic_score + log_prob + durations[duration]
                    if score + fused[successor][1] >= floor:
                        add_path(
                            frame + duration, successor, _Path(score, path.emissions + emitted)
                        )

    for current_frame in range(end_frame):
        for step in range(1, MAX_TOKENS_PER_FRAME + 1):
            candidates = paths.pop(current_frame, {})
            scores = {p: path.acoustic_score + fused[p][1] for p, path in candidates.items()}
            reached = best_scores[current_frame : current_frame + 5]
            floor = max([*reached, *scores.values()]) - BEAM_THRESHOLD
            ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:BEAM_SIZE]
            if not (beam := [(p, candidates[p]) for p in ranked if scores[p] >= floor]):
                break
            floor -= BEAM_THRESHOLD  # successors have paid for one more step
            expand_paths(beam, int(step == MAX_TOKENS_PER_FRAME))

    results = [
        BeamResult(list(path.emissions), path.acoustic_score, fusion.score_end(fused[prefix][0]))
        for prefix, path in paths[end_frame].items()
    ]
    results.sort(key=lambda result: -result.acoustic_score - result.fusion_bonus)
    return results[:BEAM_SIZE] or [BeamResult(list(greedy), 0.0, 0.0)]


def _select_tokens(log_probs: np.ndarray) -> list[int]:
    token_ids = np.flatnonzero(log_probs >= log_probs.max() - TOKEN_THRESHOLD)
    if len(token_ids) > MAX_TOKEN_CANDIDATES:
        token_ids = token_ids[np.argsort(-log_probs[token_ids])[:MAX_TOKEN_CANDIDATES]]
    return token_ids.tolist()


def _select_durations(log_probs: list[float], min_duration: int) -> list[int]:
    floor = max(log_probs[min_duration:]) - DURATION_THRESHOLD
    return [index for index in range(min_duration, len(log_probs)) if log_probs[index] >= floor]
