"""The inputs and options of graph compilation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asradapt.ngram.model import NgramModel
    from asradapt.text.forms import WrittenForms
    from asradapt.text.word_list import Hotword


@dataclass(frozen=True)
class DomainLanguage:
    """The parts of a profile that are compiled. The loaders run only on a cache miss."""

    key: str  # changes whenever the content does
    lang: str
    load_models: Callable[[], tuple[NgramModel, list[NgramModel]]]  # general, topics
    load_word_counts: Callable[[], dict[str, int]]
    load_written_forms: Callable[[], WrittenForms]
    hotwords: list[Hotword]
    topic_sizes: list[int]  # in words

    @classmethod
    def create_empty(cls, lang: str) -> DomainLanguage:
        """Return the language of a profile with no text and no hotwords."""
        from asradapt.ngram.model import SPECIAL_WORDS, NgramModel
        from asradapt.text.forms import WrittenForms

        model = NgramModel(list(SPECIAL_WORDS), [])
        forms = WrittenForms.empty(lang)
        return cls(f"empty-{lang}", lang, lambda: (model, []), dict, lambda: forms, [], [])


@dataclass(frozen=True)
class Recipe:
    """Graph compilation options."""

    first_pass: bool = True  # False: keep the baseline graph, and only rescore
    new_words: bool = True
    by_history: bool = True  # history-dependent (Bayesian) interpolation weights
    topics: bool = True  # False: use only the profile's general model
    user_share: float | None = None  # domain LM weight; None derives it from the word count
    rescored: bool = True  # False for a graph that runs without n-best rescoring
    max_user_ngrams: int = 2_000_000
    tied_words: bool = True  # False: the profile may favour one of two confusable words
    spoken_commands: bool = False  # boost the commands of dictation, such as "comma"


DEFAULT_RECIPE = Recipe()
