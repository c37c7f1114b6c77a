"""The interface of a token-and-duration transducer (TDT, Xu et al. 2023), and greedy search."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

MAX_TOKENS_PER_FRAME = 10  # stops a loop of zero durations


class TokenPrefix:
    """A node of the trie of token sequences. Equal sequences are the same object."""

    __slots__ = ("_children", "parent", "state", "token_id")

    def __init__(self, token_id: int, parent: TokenPrefix | None = None) -> None:
        self.token_id, self.parent = token_id, parent
        self.state: NDArray[np.float32] | None = None  # the prediction network's, once computed
        self._children: dict[int, TokenPrefix] = {}

    def append_token(self, token_id: int) -> TokenPrefix:
        if token_id not in self._children:
            self._children[token_id] = TokenPrefix(token_id, self)
        return self._children[token_id]

    def list_extensions(self, token_ids: Iterable[int]) -> list[TokenPrefix]:
        """Return this prefix, and then its extension by each of `token_ids` in turn."""
        prefixes = [self]
        for token_id in token_ids:
            prefixes.append(prefixes[-1].append_token(token_id))
        return prefixes

    def clear_descendants(self) -> None:
        """Free the trie now: its reference cycles would hold the states until a full collection."""
        pending = [self]
        while pending:
            prefix = pending.pop()
            pending += prefix._children.values()
            prefix._children.clear()


class JointScorer(Protocol):
    """The joint network over one encoded segment. Duration i advances i frames."""

    frame_count: int
    blank_id: int
    root: TokenPrefix

    def score_steps(
        self, frames: Sequence[int] | NDArray, prefixes: Sequence[TokenPrefix]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return log probabilities of tokens and of durations, a row per (frame, prefix)."""


class Emission(NamedTuple):
    token_id: int
    frame: int
    duration: int
    log_prob: float  # acoustic only


def search_greedy(scorer: JointScorer, initial_blank_penalty: float = 0.0) -> list[Emission]:
    """Return the unbiased hypothesis: the most probable token and duration at each step.

    `initial_blank_penalty`, in nats, applies until the first token is emitted.
    """
    emissions: list[Emission] = []
    prefix, frame, frame_token_count = scorer.root, 0, 0
    while frame < scorer.frame_count:
        [tokens], [durations] = scorer.score_steps([frame], [prefix])
        if not emissions:
            tokens[scorer.blank_id] -= initial_blank_penalty
        token_id, duration = int(tokens.argmax()), int(durations.argmax())
        frame_token_count += 1
        if token_id == scorer.blank_id or frame_token_count == MAX_TOKENS_PER_FRAME:
            duration = max(duration, 1)
        if token_id != scorer.blank_id:
            emissions.append(Emission(token_id, frame, duration, float(tokens[token_id])))
            prefix = prefix.append_token(token_id)
        if duration:
            frame, frame_token_count = frame + duration, 0
    return emissions
