"""Teacher forcing: Whisper's log probabilities of tokens that its beam search did not produce."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from asradapt.engines.whisper.model import WhisperModel
from asradapt.inference.session import to_additive_mask


class TeacherForcedScorer:
    """An `AcousticScorer` that evaluates `tokens` in one decoder pass, and branches in another."""

    def __init__(
        self, model: WhisperModel, encoder_outputs: dict[str, NDArray], tokens: list[int]
    ) -> None:
        self._model, self._encoder_outputs = model, encoder_outputs
        self._input_tokens = [*model.start_tokens, *tokens]
        outputs, self._kv_cache = model.decoder.extend_cache(
            model.empty_cache,
            tokens=np.array(self._input_tokens, np.int64),
            positions=np.arange(len(self._input_tokens), dtype=np.int64),
            mask=to_additive_mask(np.tri(len(self._input_tokens), dtype=bool)),
            **encoder_outputs,
        )
        self._next_log_probs = outputs["log_probs"][len(model.start_tokens) - 1 :]
        self.tokens = [*tokens, model.end_token]
        self.log_probs = self._next_log_probs[np.arange(len(self.tokens)), self.tokens]

    def get_token_log_prob(self, prefix_length: int, token: int) -> float:
        """Return log P(`token` | the first `prefix_length` tokens), from the first pass."""
        return float(self._next_log_probs[prefix_length, token])

    def score_branches(self, branches: Sequence[tuple[int, list[int]]]) -> list[NDArray]:
        """Return the token log probabilities of each (prefix length, continuation) pair."""
        prompt_length, cached_count = len(self._model.start_tokens), len(self._input_tokens)
        tokens = [token for _, branch in branches for token in branch[:-1]]
        positions: list[int] = []
        mask = np.zeros((len(tokens), cached_count + len(tokens)), bool)
        for prefix_length, branch in branches:
            row, length = len(positions), len(branch) - 1
            start, column = prompt_length + prefix_length, cached_count + row
            positions += range(start, start + length)
            mask[row : row + length, :start] = True
            mask[row : row + length, column : column + length] = np.tri(length)
        outputs, _ = self._model.decoder.extend_cache(
            self._kv_cache,
            tokens=np.array(tokens, np.int64),
            positions=np.array(positions, np.int64),
            mask=to_additive_mask(mask),
            **self._encoder_outputs,
        )
        rows = iter(outputs["log_probs"])
        return [
            np.array(
                [self._next_log_probs[prefix_length, first], *(next(rows)[token] for token in rest)]
            )
            for prefix_length, (first, *rest) in branches
        ]
