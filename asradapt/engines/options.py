"""The options that select and configure an engine."""

from dataclasses import dataclass

from asradapt.graph.language import Recipe
from asradapt.system.paths import StrPath
from asradapt.text.languages.rules import parse_language_code


@dataclass(frozen=True, kw_only=True)
class RecognizerOptions:
    """The keywords of `Recognizer`.

    Every default is falsy. The digest in a transcript directory's resume log covers only the
    options that are set, so a new field does not make finished transcripts stale.
    """

    model: StrPath | None = None
    lang: str | None = None  # may name a dialect, such as "en-IN"
    engine: str | None = None
    neural: bool = False
    neural_model: str | None = None
    live: bool = False  # minimize latency instead of CPU time
    pause_s: float | None = None  # the trailing silence that ends an utterance
    recipe: Recipe | None = None  # graph compilation options
    single_pass: bool = False  # default selection skips engines that delay the final text

    @property
    def effective_lang(self) -> str:
        """The ISO 639 code of `lang`, or "en" if it is None."""
        return parse_language_code(self.lang or "en")

    @property
    def uses_neural_lm(self) -> bool:
        return bool(self.neural or self.neural_model)
