"""The table of engines, and the selection of one. An engine is imported only when it is created."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePath
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from asradapt.errors import AsradaptError, ModelUnavailableError

if TYPE_CHECKING:  # `--help` imports this module, and must not load NumPy
    from asradapt.engines.base import Engine
    from asradapt.engines.options import RecognizerOptions
    from asradapt.profile.store import Profile

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class EngineSpec:
    """What is known of an engine without importing it."""

    name: str
    display_name: str
    factory: str  # "module:function"; takes RecognizerOptions and Profile | None, returns an Engine
    languages: frozenset[str] | None = None  # None: depends on the model, so the factory checks
    is_default_candidate: bool = False
    # Whether a --model given without --engine selects this engine.
    accepts_model: Callable[[str], bool] = lambda model: False
    # "module:function"; takes RecognizerOptions, returns the language of the model that they name.
    language_resolver: str | None = None
    accepts_audio: bool = True
    is_two_pass: bool = False  # see RecognizerOptions.single_pass
    has_partial_results: bool = False
    emits_written_form: bool = False

    def supports_language(self, lang: str) -> bool:
        return self.languages is None or lang in self.languages


NBEST_INPUT_ENGINE = "lists"
PARAKEET_LANGUAGES = frozenset(
    "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split()  # noqa: SIM905
)

# Default candidates are tried in this order.
ENGINE_SPECS = {
    spec.name: spec
    for spec in (
        EngineSpec(
            name="parakeet",
            display_name="Parakeet",
            factory="asradapt.engines.parakeet.engine:create_engine",
            languages=PARAKEET_LANGUAGES,
            is_default_candidate=True,
            accepts_model=lambda model: "parakeet" in PurePath(model).name.lower(),
            is_two_pass=True,
            has_partial_results=True,
            emits_written_form=True,
        ),
        EngineSpec(
            name="vosk",
            display_name="Vosk",
            factory="asradapt.engines.vosk.engine:create_engine",
            is_default_candidate=True,
            accepts_model=lambda model: True,
            language_resolver="asradapt.engines.vosk.engine:infer_language",
            has_partial_results=True,
        ),
        EngineSpec(
            name="pocketsphinx",
            display_name="PocketSphinx",
            factory="asradapt.engines.pocketsphinx:create_engine",
            languages=frozenset({"en"}),
            is_default_candidate=True,
            has_partial_results=True,
        ),
        EngineSpec(
            name="whisper",
            display_name="Whisper",
            factory="asradapt.engines.whisper.engine:create_engine",
            emits_written_form=True,
        ),
        EngineSpec(
            name=NBEST_INPUT_ENGINE,
            display_name="N-best input",
            factory="asradapt.engines.nbest_input:create_engine",
            accepts_audio=False,
        ),
    )
}


def list_audio_engines() -> list[str]:
    return [spec.name for spec in ENGINE_SPECS.values() if spec.accepts_audio]


def load_engine(
    options: RecognizerOptions, profile: Profile | None
) -> tuple[Engine, RecognizerOptions]:
    """Create `options.engine`, or else the first default candidate whose model is available.

    Also return `options` with the selected engine and any language that its model implies.
    """
    specs = _list_candidates(options)
    if resolver := next(filter(None, (spec.language_resolver for spec in specs)), None):
        options = replace(options, lang=options.lang or resolve_name(resolver)(options))
    supported = [spec for spec in specs if spec.supports_language(options.effective_lang)]
    if not supported:
        raise AsradaptError(
            f"{specs[0].display_name} does not support the language '{options.effective_lang}' "
            f"(only {', '.join(sorted(specs[0].languages or ()))}). Select another --engine."
        )
    failures: list[str] = []
    for spec in supported:
        options = replace(options, engine=spec.name)
        try:
            engine = resolve_name(spec.factory)(options, profile)
        except ModelUnavailableError as error:
            failures.append(str(error))
            continue
        if failures:
            log.warning(
                "Using %s, which makes more errors than %s: %s",
                spec.display_name,
                supported[0].display_name,
                " ".join(failures),
            )
        return engine, options
    raise ModelUnavailableError(" ".join(failures))


def _list_candidates(options: RecognizerOptions) -> list[EngineSpec]:
    """An explicit engine or model has one candidate, so it never falls back."""
    if options.engine:
        if options.engine not in ENGINE_SPECS:
            raise AsradaptError(
                f"no engine named {options.engine!r}. Select one of {', '.join(ENGINE_SPECS)}."
            )
        return [ENGINE_SPECS[options.engine]]
    specs = [spec for spec in ENGINE_SPECS.values() if spec.is_default_candidate]
    if options.model:
        return [next(spec for spec in specs if spec.accepts_model(str(options.model)))]
    # A two-pass engine gives one hypothesis, which leaves a neural LM nothing to rescore.
    is_single_pass = options.single_pass or options.uses_neural_lm
    return [spec for spec in specs if not (is_single_pass and spec.is_two_pass)]
