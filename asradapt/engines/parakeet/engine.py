"""The two-pass engine: Vosk proposes, Parakeet writes the final text."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Lock

from asradapt.adapt.rescoring import FirstPass
from asradapt.adapt.stream import Stream
from asradapt.engines.base import Decoder, Engine
from asradapt.engines.options import RecognizerOptions
from asradapt.engines.parakeet.biasing import ProfileBiaser
from asradapt.engines.parakeet.decoder import LiveDecoder, LookaheadDecoder
from asradapt.engines.parakeet.download import get_model_directory
from asradapt.engines.parakeet.model import ParakeetModel
from asradapt.engines.parakeet.second_pass import SecondPass
from asradapt.errors import ModelUnavailableError
from asradapt.profile.store import Profile
from asradapt.sound.endpointing import EndpointConfig
from asradapt.system.parallel import get_cpu_count

log = logging.getLogger(__name__)

MAX_WORKERS = 6  # each holds a segment's activations


def create_engine(options: RecognizerOptions, profile: Profile | None) -> ParakeetEngine:
    directory = get_model_directory(str(options.model) if options.model else None)
    first_engine = _create_first_engine(options, profile) if profile or options.live else None
    model = ParakeetModel(directory, options.effective_lang if options.lang else None)
    return ParakeetEngine(model, first_engine, options, has_profile=bool(profile))


def _create_first_engine(options: RecognizerOptions, profile: Profile | None) -> Engine | None:
    from asradapt.engines.vosk import engine as vosk

    try:
        return vosk.create_engine(replace(options, model=None), profile)
    except ModelUnavailableError as error:
        log.warning("Using Parakeet without a first pass: %s", error)
        return None


class ParakeetEngine(Engine):
    name = "parakeet"
    uses_stream_context = True  # its decoders run their own threads

    def __init__(
        self,
        model: ParakeetModel,
        first_engine: Engine | None,
        options: RecognizerOptions,
        *,
        has_profile: bool,
    ) -> None:
        self.model, self._first_engine, self._options = model, first_engine, options
        self.decoding_weight_grid = {"fusion": (0.5, 1.0, 2.0)}
        # The first pass's own verification is not needed: its words are only proposals.
        first_pass = first_engine.first_pass if first_engine else FirstPass()
        self.first_pass = replace(first_pass, verify_hypothesis=None)
        if has_profile and not first_pass.baseline_lm:
            from asradapt.ngram.general_unigram import build_general_unigram

            baseline_lm = build_general_unigram(options.effective_lang)
            self.first_pass = replace(self.first_pass, baseline_lm=baseline_lm)
        self._worker_count = min(get_cpu_count(), MAX_WORKERS)
        self._workers = ThreadPoolExecutor(self._worker_count, "parakeet")
        self._biaser: ProfileBiaser | None = None
        self._biaser_lock = Lock()

    def wait_until_loaded(self) -> None:
        if self._first_engine:
            self._first_engine.wait_until_loaded()

    def create_decoder(self, stream: Stream | None = None) -> Decoder:
        options = self._options
        biaser = self._get_biaser(stream)
        second_pass = SecondPass(self.model, options.effective_lang, biaser, stream)
        if options.live:
            endpoints = EndpointConfig.for_live_audio(options.pause_s)
            return LiveDecoder(second_pass, self._first_engine, self._workers, endpoints)
        endpoints = EndpointConfig.for_files()
        if options.pause_s is not None:
            endpoints = EndpointConfig.for_live_audio(options.pause_s)
        first_engine = self._first_engine if biaser else None
        return LookaheadDecoder(
            second_pass, first_engine, self._workers, endpoints, self._worker_count
        )

    def create_phrase_decoder(self, phrases: Sequence[str]) -> Decoder:
        if self._first_engine:
            return self._first_engine.create_phrase_decoder(phrases)
        return super().create_phrase_decoder(phrases)

    def _get_biaser(self, stream: Stream | None) -> ProfileBiaser | None:
        if not (stream and stream.mixture):
            return None
        components = stream.mixture.components
        with self._biaser_lock:
            if not self._biaser or self._biaser.components is not components:
                has_commands = bool(self._options.recipe and self._options.recipe.spoken_commands)
                self._biaser = ProfileBiaser(components, self.model.vocabulary, has_commands)
            return self._biaser
