"""Scheduling the two passes over a stream of audio: for throughput on files, for latency live."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import replace
from itertools import pairwise

from asradapt.adapt.hypotheses import Hypothesis, NBest
from asradapt.decoding.word_timing import find_sentence_boundaries
from asradapt.engines.base import Decoder, Engine
from asradapt.engines.parakeet.second_pass import SecondPass
from asradapt.engines.parakeet.unbiased import UnbiasedHypothesis
from asradapt.sound.endpointing import EndpointConfig, SpeechSegment, SpeechSegmenter
from asradapt.sound.pcm import BYTES_PER_S
from asradapt.text.word import Word

_LIVE_STEP_BYTES = BYTES_PER_S // 10
_FILE_STEP_BYTES = 10 * BYTES_PER_S  # bounds the segments that one call can queue


def decode_first_pass(engine: Engine, segment: SpeechSegment) -> list[NBest]:
    """Word times count from the start of `segment`."""
    decoder = engine.create_decoder()
    return [*decoder.accept_audio(segment.pcm), *decoder.flush_audio()]


class LookaheadDecoder(Decoder):
    """Workers encode segments ahead. The search is in order, as it reads the stream's state."""

    def __init__(
        self,
        second_pass: SecondPass,
        first_engine: Engine | None,
        workers: Executor,
        endpoints: EndpointConfig,
        lookahead_count: int,
    ) -> None:
        self._second_pass, self._first_engine, self._workers = second_pass, first_engine, workers
        self._segmenter, self._lookahead_count = SpeechSegmenter(endpoints), lookahead_count
        self._pending: deque[Future[tuple[UnbiasedHypothesis, list[NBest]]]] = deque()

    def accept_audio(self, pcm: bytes) -> Iterator[NBest]:
        for start in range(0, len(pcm), _FILE_STEP_BYTES):
            self._submit_segments(
                self._segmenter.accept_audio(pcm[start : start + _FILE_STEP_BYTES])
            )
            yield from self._finish_segments(self._lookahead_count)

    def get_partial_text(self) -> str:
        return ""

    def mark_endpoint(self) -> Iterator[NBest]:
        self._submit_segments(self._segmenter.flush_audio())
        return self._finish_segments(self._lookahead_count)

    def flush_audio(self) -> Iterator[NBest]:
        self._submit_segments(self._segmenter.flush_audio())
        return self._finish_segments(0)

    def _submit_segments(self, segments: Iterable[SpeechSegment]) -> None:
        self._pending += (self._workers.submit(self._prepare_segment, s) for s in segments)

    def _prepare_segment(self, segment: SpeechSegment) -> tuple[UnbiasedHypothesis, list[NBest]]:
        unbiased = self._second_pass.encode_segment(segment)
        if not self._first_engine or unbiased.is_clear(self._second_pass.lang):
            return unbiased, []
        return unbiased, decode_first_pass(self._first_engine, segment)

    def _finish_segments(self, max_pending_count: int) -> Iterator[NBest]:
        """Yield a list for each sentence."""
        while len(self._pending) > max_pending_count:
            hypothesis = self._second_pass.decode_segment(*self._pending.popleft().result())
            yield from ([part] for part in _split_sentences(hypothesis, self._second_pass.lang))


def _split_sentences(hypothesis: Hypothesis, lang: str) -> Iterator[Hypothesis]:
    words = hypothesis.words
    starts = [index for index, word in enumerate(words) for _ in (word.written or "").split()]
    texts = [text for word in words for text in (word.written or "").split()]
    cuts = sorted({[*starts, len(words)][index] for index in find_sentence_boundaries(texts, lang)})
    for start, end in pairwise(cuts):
        yield Hypothesis(words[start:end], hypothesis.score)


class LiveDecoder(Decoder):
    """The first pass runs as audio arrives, and gives partial text."""

    def __init__(
        self,
        second_pass: SecondPass,
        first_engine: Engine | None,
        workers: Executor,
        endpoints: EndpointConfig,
    ) -> None:
        self._second_pass, self._workers = second_pass, workers
        self._first_decoder = first_engine.create_decoder() if first_engine else None
        self._segmenter = SpeechSegmenter(endpoints)
        self._byte_count = 0
        self._first_pass_lists: list[NBest] = []  # not yet part of a final result
        self._speculation: tuple[SpeechSegment, Future[UnbiasedHypothesis]] | None = None

    def accept_audio(self, pcm: bytes) -> Iterator[NBest]:
        offset = 0
        while offset < len(pcm):  # steps end on a fixed grid, so chunk sizes do not matter
            step = pcm[offset : offset + _LIVE_STEP_BYTES - self._byte_count % _LIVE_STEP_BYTES]
            offset, self._byte_count = offset + len(step), self._byte_count + len(step)
            segments = self._segmenter.accept_audio(step)
            if provisional := self._segmenter.get_provisional_segment():
                self._start_encoding(provisional)  # it overlaps the wait for the endpoint
            if self._first_decoder:
                self._first_pass_lists += self._first_decoder.accept_audio(step)
            yield from self._finish_segments(segments)
            if self._segmenter.open_segment_start_s is None:
                self._first_pass_lists.clear()

    def get_partial_text(self) -> str:
        if not self._first_decoder or self._segmenter.open_segment_start_s is None:
            return ""
        finished = (text for nbest in self._first_pass_lists for text in nbest[0].texts)
        return " ".join([*finished, self._first_decoder.get_partial_text()]).strip()

    def flush_audio(self) -> Iterator[NBest]:
        return self._finish_segments(self._segmenter.flush_audio())

    def _start_encoding(self, segment: SpeechSegment) -> Future[UnbiasedHypothesis]:
        if not self._speculation or self._speculation[0] != segment:
            if self._speculation:
                self._speculation[1].cancel()
            future = self._workers.submit(self._second_pass.encode_segment, segment)
            self._speculation = segment, future
        return self._speculation[1]

    def _finish_segments(self, segments: Iterable[SpeechSegment]) -> Iterator[NBest]:
        for segment in segments:
            encoded, self._speculation = self._start_encoding(segment), None
            if self._first_decoder:
                self._first_pass_lists += self._first_decoder.flush_audio()
            lists = self._first_pass_lists
            self._first_pass_lists = _select_words(lists, segment.end_s, float("inf"))
            lists = _select_words(lists, segment.start_s, segment.end_s)
            unbiased = encoded.result()
            is_clear = not lists or unbiased.is_clear(self._second_pass.lang)  # as on files
            hypothesis = self._second_pass.decode_segment(unbiased, [] if is_clear else lists)
            first_pass = " ".join(text for nbest in lists for text in nbest[0].texts)
            yield [replace(hypothesis, first_pass=first_pass or None)]


def _select_words(nbest_lists: list[NBest], start_s: float, end_s: float) -> list[NBest]:
    """Keep the words in a time range, and the lists that then still have any."""

    def is_inside(word: Word) -> bool:
        return start_s <= (word.start_s + word.end_s) / 2 < end_s

    lists = (
        [Hypothesis(tuple(filter(is_inside, item.words)), item.score) for item in nbest]
        for nbest in nbest_lists
    )
    return [nbest for nbest in lists if any(item.words for item in nbest)]
