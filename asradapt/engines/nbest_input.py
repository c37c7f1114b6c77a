"""The engine for n-best lists that another recognizer has already decoded."""

from asradapt.adapt.stream import Stream
from asradapt.engines.base import Decoder, Engine
from asradapt.engines.options import RecognizerOptions
from asradapt.engines.registry import NBEST_INPUT_ENGINE
from asradapt.engines.vosk.engine import create_first_pass, resolve_model
from asradapt.errors import AsradaptError
from asradapt.graph.kaldi.prepare import prepare_model
from asradapt.ngram.model import NgramModel
from asradapt.profile.store import Profile


def create_engine(options: RecognizerOptions, profile: Profile | None) -> NBestInputEngine:
    """`options.model`, if set, is the Vosk model that decoded the lists."""
    if not (options.model and profile):
        return NBestInputEngine(options)
    prepared = prepare_model(resolve_model(options, profile), None)
    return NBestInputEngine(options, prepared.baseline_lm)


class NBestInputEngine(Engine):
    name = NBEST_INPUT_ENGINE

    def __init__(self, options: RecognizerOptions, baseline_lm: NgramModel | None = None) -> None:
        """`baseline_lm` is the language model included in the lists' scores, if known."""
        self.first_pass = create_first_pass(baseline_lm, baseline_lm, options)

    def create_decoder(self, stream: Stream | None = None) -> Decoder:
        raise AsradaptError("n-best lists and audio cannot be mixed. Process them separately.")
