"""The Vosk engine, which decodes with a graph compiled for the profile."""

import json
import logging
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import vosk

from asradapt.adapt.rescoring import WEIGHTS_WITHOUT_FIRST_PASS_LM, FirstPass, Weights
from asradapt.adapt.stream import Stream
from asradapt.engines.base import Engine
from asradapt.engines.first_pass import create_verified_first_pass, select_domain_language
from asradapt.engines.options import RecognizerOptions
from asradapt.engines.vosk.decoder import FILE_CHUNK_FRAMES, RecognizerPool, VoskDecoder
from asradapt.engines.vosk.models import check_model_language, find_model, get_model_language
from asradapt.errors import AsradaptError
from asradapt.graph.kaldi.model_directory import (
    create_model_overlay,
    list_model_files,
    read_model_options,
)
from asradapt.graph.kaldi.prepare import PreparedModel, prepare_model
from asradapt.graph.language import DEFAULT_RECIPE
from asradapt.ngram.model import NgramModel
from asradapt.profile.store import Profile

log = logging.getLogger(__name__)

LM_SCALE = 0.9  # Vosk's weight of the graph cost in an alternative's score
NBEST_SIZE = 50
LIVE_NBEST_SIZE = 20  # Vosk takes over a millisecond to align each hypothesis
LATTICE_BEAM = 5.0  # the small models ship with 2, which is too narrow for rescoring
# A neural LM selects correct words from deeper in the list. Files only, as this adds latency.
WIDE_NBEST_SIZE, WIDE_LATTICE_BEAM = 200, 6.0
SEARCH_OPTIONS = {
    # Kaldi's default is 200. 50 saves a third of the CPU time at the same WER.
    "min-active": "50",
    # By default Vosk ends an utterance at 20 s, even in mid-word. End it at a short silence.
    "endpoint.rule1.min-trailing-silence": "0.15",
    "endpoint.rule1.min-utterance-length": "14",
    "endpoint.rule5.min-utterance-length": "60",
}
# Larger chunks take less CPU time but check for endpoints less often, so rule 1 applies earlier.
FILE_OPTIONS = {
    "frames-per-chunk": str(FILE_CHUNK_FRAMES),
    "endpoint.rule1.min-utterance-length": "8",
}
# Multiples of `pause_s` by endpoint rule. The less probable a sentence end, the longer the wait.
PAUSE_FACTORS = {2: 1.0, 3: 1.5, 4: 2.0}


def create_engine(options: RecognizerOptions, profile: Profile | None) -> VoskEngine:
    model_directory = resolve_model(options, profile)
    language = select_domain_language(options, profile)
    prepared = prepare_model(model_directory, language, options.recipe or DEFAULT_RECIPE)
    for note in prepared.notes if profile else ():
        log.warning(note)
    is_rescored = bool(profile) or options.uses_neural_lm
    return VoskEngine(model_directory, prepared, options, is_rescored=is_rescored)


def resolve_model(options: RecognizerOptions, profile: Profile | None) -> Path:
    """Return the directory of the Vosk model for `options`, after checking its language."""
    model_directory = find_model(options.model, options.lang or options.effective_lang)
    check_model_language(model_directory, options.effective_lang, profile.path if profile else None)
    return model_directory


def infer_language(options: RecognizerOptions) -> str | None:
    """Return the language of the model that `options.model` or $ASRADAPT_MODEL names, if known."""
    if not (options.model or os.environ.get("ASRADAPT_MODEL")):
        return None
    return get_model_language(find_model(options.model, options.effective_lang))


def create_first_pass(
    lm: NgramModel | None, baseline_lm: NgramModel | None, options: RecognizerOptions
) -> FirstPass:
    """Describe Vosk's scores, which include `lm` if it is known."""
    weights = Weights() if lm else WEIGHTS_WITHOUT_FIRST_PASS_LM
    return create_verified_first_pass(lm, baseline_lm, weights, LM_SCALE, options)


class VoskEngine(Engine):
    name = "vosk"

    def __init__(
        self,
        model_dir: Path,
        prepared: PreparedModel,
        options: RecognizerOptions,
        *,
        is_rescored: bool,
    ) -> None:
        """Unless `is_rescored`, the model keeps its decoder options and returns one hypothesis."""
        self.first_pass = create_first_pass(prepared.first_pass_lm, prepared.baseline_lm, options)
        self._has_warmup = is_rescored and not options.live
        self._max_pause_s = (options.pause_s or 0.0) * max(PAUSE_FACTORS.values())
        self._nbest_size = 0
        decoder_options: dict[str, str] = {}
        if is_rescored:
            self._nbest_size, decoder_options = _select_search_options(model_dir, options)
        if options.pause_s is not None:
            for rule, factor in PAUSE_FACTORS.items():
                name = f"endpoint.rule{rule}.min-trailing-silence"
                decoder_options[name] = str(options.pause_s * factor)
        # Vosk loads without the GIL, so the caller can load its language models meanwhile.
        loader = ThreadPoolExecutor(1)
        self._model = loader.submit(_load_model, model_dir, prepared.graph_dir, decoder_options)
        self._pool = loader.submit(lambda: RecognizerPool(self._model.result()))
        loader.shutdown(wait=False)

    def wait_until_loaded(self) -> None:
        self._model.result()

    def create_decoder(self, stream: Stream | None = None) -> VoskDecoder:
        return VoskDecoder(
            self._pool.result(),
            nbest_size=self._nbest_size,
            max_pause_s=self._max_pause_s,
            has_warmup=self._has_warmup,
        )

    def create_phrase_decoder(self, phrases: Iterable[str]) -> VoskDecoder:
        """As in Vosk, OOV words are skipped, and the phrase "[unk]" matches any other speech."""
        model = self._model.result()
        known_phrases = [
            " ".join(
                word for word in phrase.lower().split() if model.vosk_model_find_word(word) > 0
            )
            for phrase in phrases
        ]
        if not any(known_phrases):
            raise AsradaptError("The model knows no word of the phrases. Add them to the profile.")
        grammar = json.dumps(list(filter(None, known_phrases)), ensure_ascii=False)
        return VoskDecoder(
            RecognizerPool(model, grammar), max_pause_s=self._max_pause_s, keeps_unknown_words=True
        )


def _select_search_options(
    model_dir: Path, options: RecognizerOptions
) -> tuple[int, dict[str, str]]:
    """Return the n-best size and the decoder options for rescoring."""
    nbest_size, lattice_beam = NBEST_SIZE, LATTICE_BEAM
    if options.live:
        nbest_size = LIVE_NBEST_SIZE
    elif options.uses_neural_lm:
        nbest_size, lattice_beam = WIDE_NBEST_SIZE, WIDE_LATTICE_BEAM
    model_beam = float(read_model_options(list_model_files(model_dir)).get("lattice-beam", 0))
    decoder_options = {"lattice-beam": str(max(model_beam, lattice_beam)), **SEARCH_OPTIONS}
    return nbest_size, decoder_options | ({} if options.live else FILE_OPTIONS)


def _load_model(model_dir: Path, graph_dir: Path | None, options: dict[str, str]) -> vosk.Model:
    vosk.SetLogLevel(-2)
    with create_model_overlay(model_dir, graph_dir, options) as directory:
        for feature_config in (directory / "conf" / "mfcc.conf", directory / "conf" / "fbank.conf"):
            if feature_config.exists():
                settings = feature_config.read_bytes()
                feature_config.unlink()  # it is a link to the model's own file
                feature_config.write_bytes(settings + b"\n--dither=0\n")
        try:
            return vosk.Model(str(directory))
        except Exception as error:  # the binding raises no more specific type
            raise AsradaptError(
                f"{model_dir}: Vosk cannot load this model. Download or unpack it again."
            ) from error
