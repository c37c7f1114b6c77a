"""A decoder's hypotheses, and the utterance that rescoring selects from them."""

from dataclasses import dataclass, field
from functools import cached_property

from asradapt.text.word import Word


@dataclass(frozen=True)
class Hypothesis:
    """One transcription of an utterance, in spoken form."""

    words: tuple[Word, ...]
    score: float  # the decoder's, in natural logs; higher is better
    first_pass: str | None = None  # the text of an earlier pass, in a two-pass engine

    @cached_property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]


type NBest = list[Hypothesis]  # never empty; the decoder's 1-best comes first


@dataclass(frozen=True)
class Utterance:
    """The selected hypothesis. With no profile, the topic and perplexities are None."""

    words: tuple[Word, ...]
    first_pass: str  # the decoder's 1-best, before rescoring
    topic: str | None = None
    topic_probabilities: dict[str, float] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    perplexity_general: float | None = None
    perplexity_adapted: float | None = None

    @property
    def text(self) -> str:
        """The words as spoken; empty for silence."""
        return " ".join(word.text for word in self.words)

    @property
    def written(self) -> str | None:
        """The engine's own written form, or None if it has none."""
        return " ".join(word.written for word in self.words if word.written) or None
