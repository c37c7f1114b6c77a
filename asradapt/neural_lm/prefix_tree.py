"""A layout of the tokens of an n-best list in which shared tokens are computed once."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


class TokenTree:
    """A prefix tree whose branches merge again. Node 0 holds the last token of the context.

    Hypotheses differ in a word or two and then agree. Once `rejoin_length` consecutive tokens match
    an earlier hypothesis, the later one reuses its nodes and their predictions. The first
    hypothesis is always exact. With `rejoin_length=None` this is an ordinary prefix tree.
    """

    def __init__(
        self, root: int, sequences: Sequence[Sequence[int]], rejoin_length: int | None
    ) -> None:
        self.tokens = [root]
        self.parents = [-1]
        self.depths = [0]
        self.paths: list[list[int]] = []  # for each token of each sequence, the node before it
        nodes: dict[tuple[tuple[int, ...], int], int] = {}
        for sequence in sequences:
            path = [0]
            repeats: Counter[tuple[int, ...]] = Counter()  # a repeated phrase gets separate nodes
            for end in range(1, len(sequence)):
                recent = tuple(sequence[max(0, end - rejoin_length) if rejoin_length else 0 : end])
                repeats[recent] += 1
                node = nodes.setdefault((recent, repeats[recent]), len(self.tokens))
                if node == len(self.tokens):
                    self.tokens.append(recent[-1])
                    self.parents.append(path[-1])
                    self.depths.append(self.depths[path[-1]] + 1)
                path.append(node)
            self.paths.append(path[: len(sequence)])

    def build_attention_mask(self) -> NDArray[np.bool_]:
        """Return a matrix whose row i is True for node i and its ancestors."""
        result = np.eye(len(self.tokens), dtype=bool)
        for node, parent in enumerate(self.parents[1:], start=1):
            result[node] |= result[parent]
        return result
