"""Perplexity of lambda x general + (1 - lambda) x topic, on each topic's text."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from asradapt.adapt.components import Components
from asradapt.ngram.model import UNK

LAMBDAS = tuple(step / 10 for step in range(1, 11))  # the general model's weight


@dataclass(frozen=True)
class LambdaSweep:
    """For each topic, the number of tokens and then their log likelihood under each lambda."""

    sums: dict[str, NDArray[np.float64]] = field(default_factory=dict)

    def add_sentences(
        self, components: Components, sentences: Sequence[Sequence[str]], topic: str | None
    ) -> None:
        if topic is None:
            return
        index = components.profile.get_topic_index(topic)
        tokens = components.encode_sentences(sentences)
        topic_mask = np.arange(len(components.profile.topics)) == index
        probs = components.compute_probs(tokens, topic_mask)[tokens.words != UNK]
        mixed = np.outer(components.interpolate_unadapted(probs), LAMBDAS)
        mixed += np.outer(probs[:, 1 + index], 1 - np.array(LAMBDAS))
        self.merge_sums(LambdaSweep({topic: np.append(len(probs), np.log(mixed).sum(axis=0))}))

    def merge_sums(self, other: LambdaSweep) -> None:
        for topic, sums in other.sums.items():
            self.sums[topic] = sums + self.sums.get(topic, 0)

    def compute_perplexities(self) -> dict[str, list[float]]:
        return {
            topic: np.exp(-sums[1:] / sums[0]).tolist() for topic, sums in sorted(self.sums.items())
        }
