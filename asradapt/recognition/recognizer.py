"""An engine and a profile, loaded once and shared by any number of sessions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from asradapt.adapt.components import Components
from asradapt.adapt.hypotheses import Utterance
from asradapt.adapt.rescoring import Weights
from asradapt.adapt.stream import Stream
from asradapt.engines.options import RecognizerOptions
from asradapt.engines.registry import load_engine
from asradapt.profile.store import Profile, to_profile
from asradapt.recognition.language_selection import select_language
from asradapt.recognition.session import RecognitionSession, RescoringCallback
from asradapt.sound.pcm import rechunk_pcm
from asradapt.system.paths import StrPath
from asradapt.text.forms import WrittenForms

if TYPE_CHECKING:
    from asradapt.neural_lm.rescorer import NeuralModel


class Recognizer:
    """With no profile this is the unadapted recognizer.

    `overrides` are fields of `RecognizerOptions`: model, lang, engine, neural, neural_model, live,
    pause_s and recipe. `self.options` names the engine and language that were selected.
    """

    def __init__(
        self,
        profile: Profile | StrPath | None = None,
        options: RecognizerOptions | None = None,
        **overrides: Any,
    ) -> None:
        options = replace(options or RecognizerOptions(), **overrides)
        self.profile = None if profile is None else to_profile(profile)
        profile_lang = select_language(options.lang, self.profile)
        if self.profile and not options.lang:
            options = replace(options, lang=profile_lang)
        self.neural: NeuralModel | None = None
        if options.uses_neural_lm:
            from asradapt.neural_lm import rescorer

            self.neural = rescorer.NeuralModel(options.neural_model)
        self.engine, self.options = load_engine(options, self.profile)
        self.lang = self.options.effective_lang
        first_pass = self.engine.first_pass
        self.components = None
        if self.profile:
            self.components = Components(self.profile, first_pass.baseline_lm, first_pass.lm)
        self.forms = self.profile.forms if self.profile else WrittenForms.empty(self.lang)
        self.engine.wait_until_loaded()
        self.weights = self._apply_tuned_weights(first_pass.weights)

    @property
    def name(self) -> str:
        """The key of its tuned weights in a profile."""
        return self.engine.name + ("+neural" if self.neural else "")

    def create_baseline(self) -> Recognizer:
        """Return the same engine and model, with no profile and no neural LM."""
        return Recognizer(None, self.options, neural=False, neural_model=None, recipe=None)

    def stream(self) -> Stream:
        """Return a new adaptation state: no topic, and empty caches."""
        scorer = self.neural.create_scorer(self.forms, self.lang) if self.neural else None
        return Stream(self.components, self.weights, scorer, self.engine.first_pass)

    def create_session(
        self,
        stream: Stream | None = None,
        *,
        phrases: Sequence[str] = (),
        on_rescore: RescoringCallback | None = None,
    ) -> RecognitionSession:
        """`phrases` restricts decoding to a grammar, which the profile then does not rescore."""
        if phrases:
            create_decoder = partial(self.engine.create_phrase_decoder, phrases)
            return RecognitionSession(Stream(None, self.weights), create_decoder, on_rescore)
        stream = stream or self.stream()
        return RecognitionSession(stream, partial(self.engine.create_decoder, stream), on_rescore)

    def recognize(
        self, chunks: Iterable[bytes], stream: Stream | None = None
    ) -> Iterator[Utterance]:
        """Yield each utterance in `chunks` of 16 kHz mono 16-bit PCM. Silence yields none."""
        session = self.create_session(stream)
        for chunk in rechunk_pcm(chunks):
            yield from session.accept_audio(chunk)
        yield from session.flush_audio()

    def _apply_tuned_weights(self, weights: Weights) -> Weights:
        stored: dict[str, Any] = (
            self.profile.manifest.weights.get(self.name, {}) if self.profile else {}
        )
        names = {field.name for field in fields(Weights) if field.type is float}
        return replace(weights, **{name: stored[name] for name in names & set(stored)})
