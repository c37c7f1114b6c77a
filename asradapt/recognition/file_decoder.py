"""Feeding audio files to sessions in order, while decoding ahead on every core.

Threads suffice: engines release the GIL while they decode, and the threads share one model.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Self

from asradapt.adapt.hypotheses import NBest, Utterance
from asradapt.engines.base import Engine
from asradapt.errors import AsradaptError
from asradapt.recognition.session import DecodedSegment, RecognitionSession
from asradapt.sound.chunking import AudioSegment, split_at_silences
from asradapt.sound.pcm import BYTES_PER_S, rechunk_pcm

_PREFETCH_PER_JOB = 3  # segments: keeps every thread busy, and bounds memory


@dataclass(frozen=True)
class _EndOfFile:
    error: AsradaptError | None


class FileDecoder:
    """Prefetches across `files` (each an iterable of PCM chunks), so short files use all cores.

    Segment boundaries do not depend on `job_count`, so the words do not either. An engine that
    reads the stream gets the audio sequentially instead.
    """

    def __init__(
        self,
        engine: Engine,
        files: Iterable[Iterable[bytes]],
        job_count: int,
        on_progress: Callable[[float], object] = lambda duration_s: None,
    ) -> None:
        self._engine, self._files, self._on_progress = engine, iter(files), on_progress
        self._pool = ThreadPoolExecutor(job_count, thread_name_prefix="decoder")
        self._closed = threading.Event()
        self._submissions = self._submit_segments()
        self._pending: deque[Future[DecodedSegment] | _EndOfFile] = deque()
        self._max_pending = job_count * _PREFETCH_PER_JOB

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)

    def decode_next_file(self, session: RecognitionSession) -> Iterator[Utterance]:
        """Feed one file to `session`, which the caller then flushes.

        A read error is raised after the audio that preceded it has been accepted.
        """
        if self._engine.uses_stream_context:
            for chunk in rechunk_pcm(next(self._files)):
                yield from session.accept_audio(chunk)
                self._on_progress(len(chunk) / BYTES_PER_S)
        else:
            for segment in self._collect_segments():
                yield from session.accept_segment(segment)
                self._on_progress(segment.duration_s)

    def _collect_segments(self) -> Iterator[DecodedSegment]:
        while True:
            self._pending.extend(islice(self._submissions, self._max_pending - len(self._pending)))
            item = self._pending.popleft()
            if isinstance(item, _EndOfFile):
                if item.error:
                    raise item.error
                return
            yield item.result()

    def _submit_segments(self) -> Iterator[Future[DecodedSegment] | _EndOfFile]:
        for chunks in self._files:
            try:
                for segment in split_at_silences(chunks):
                    yield self._pool.submit(self._decode_segment, segment)
            except AsradaptError as error:
                yield _EndOfFile(error)
            else:
                yield _EndOfFile(None)

    def _decode_segment(self, segment: AudioSegment) -> DecodedSegment:
        decoder = self._engine.create_decoder()
        nbest_lists: list[NBest] = []
        for chunk in rechunk_pcm([segment.pcm]):
            if self._closed.is_set():  # Ctrl-C need not wait for the whole segment
                break
            nbest_lists += decoder.accept_audio(chunk)
        nbest_lists += decoder.flush_audio()
        return DecodedSegment(segment.duration_s, nbest_lists)
