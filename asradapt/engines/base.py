"""The interface of an engine. Subclass both protocols to inherit their default methods."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from asradapt.adapt.hypotheses import NBest
from asradapt.adapt.rescoring import FirstPass
from asradapt.adapt.stream import Stream
from asradapt.errors import AsradaptError


class Decoder(Protocol):
    """Decodes one sequence of 16 kHz mono 16-bit PCM. Word times count from its first sample.

    The caller updates the stream with each n-best list before it draws the next one.
    """

    def accept_audio(self, pcm: bytes) -> Iterator[NBest]:
        """Yield an n-best list for each finished utterance. Results may lag behind the audio."""

    def get_partial_text(self) -> str:
        """Return the current hypothesis for the unfinished utterance."""

    def flush_audio(self) -> Iterator[NBest]:
        """End the unfinished utterance and yield all pending results. More audio may follow."""

    def mark_endpoint(self) -> Iterator[NBest]:
        """End the unfinished utterance. Unlike `flush_audio`, this may leave results pending."""
        return self.flush_audio()

    def request_alternatives(self, count: int) -> None:
        """Yield at least `count` hypotheses in each list from now on, if the engine can."""
        return


class Engine(Protocol):
    """A loaded model. Its decoders are independent, and may run in different threads."""

    name: str  # its key in the registry, and in a profile's tuned weights
    first_pass: FirstPass
    # Whether decoders read the stream. If not, the segments of a file are decoded in parallel.
    uses_stream_context: bool = False
    # The fields of `Stream.weights` that decoders read, and the values that `tune` tries for each.
    decoding_weight_grid: Mapping[str, Sequence[float]] = {}

    def create_decoder(self, stream: Stream | None = None) -> Decoder: ...

    def create_phrase_decoder(self, phrases: Sequence[str]) -> Decoder:
        """Return a decoder whose grammar is `phrases`."""
        raise AsradaptError(f'{self.name} does not support "phrase_list". Use --engine vosk.')

    def wait_until_loaded(self) -> None:
        """Block until a model that loads in the background is ready, or raise its error."""
        return
