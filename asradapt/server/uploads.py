"""Transcribing an uploaded file, in a worker thread."""

import logging
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from http import HTTPStatus
from pathlib import Path

from asradapt.adapt.hypotheses import Utterance
from asradapt.errors import AsradaptError
from asradapt.output.transcript import Transcript
from asradapt.recognition.file_decoder import FileDecoder
from asradapt.recognition.recognizer import Recognizer
from asradapt.recognition.session import RecognitionSession
from asradapt.server.errors import ApiError
from asradapt.server.openai_request import TranscriptionRequest
from asradapt.sound.errors import TruncatedAudioError, UndecodableAudioError
from asradapt.sound.files import read_audio
from asradapt.system.parallel import get_cpu_count
from asradapt.text.spoken import spoken_sentences
from asradapt.transcription.pipeline import build_transcript
from asradapt.transcription.settings import Settings

log = logging.getLogger(__name__)

_SOURCE_NAME = "`file`"


class UploadTranscriber:
    """Thread-safe. Loads its recognizer at the first upload, which may download a model."""

    def __init__(self, load_recognizer: Callable[[], Recognizer]) -> None:
        self._load_recognizer = load_recognizer
        self._recognizer: Recognizer | None = None
        self._lock = threading.Lock()

    def transcribe_file(
        self,
        audio_path: Path,
        form: TranscriptionRequest,
        cancelled: threading.Event,
        on_text: Callable[[str], object],
    ) -> Transcript:
        """If `form.stream`, pass the text of each segment to `on_text` as it becomes final."""
        recognizer = self._get_recognizer()
        stream = recognizer.stream()
        for text in (form.prompt, *form.keywords):
            for words in spoken_sentences(text, recognizer.lang):
                stream.prime(words)
        session = recognizer.create_session(stream)
        utterances: list[Utterance] = []

        def emit_utterance(index: int) -> None:
            """Punctuation and case depend on the adjacent utterances, so format those too."""
            window = utterances[max(index - 1, 0) : index + 2]
            start_s = utterances[index].words[0].start_s if index else 0.0
            end_s = window[-1].words[0].start_s if index + 1 < len(utterances) else math.inf
            for segment in build_transcript(recognizer, session, "", window, Settings()).segments:
                if start_s <= segment.start_s < end_s:
                    on_text(segment.text)

        for utterance in _decode_file(recognizer, session, audio_path, cancelled):
            utterances.append(utterance)
            if form.stream and len(utterances) > 1:
                emit_utterance(len(utterances) - 2)
        if form.stream and utterances:
            emit_utterance(len(utterances) - 1)
        return build_transcript(recognizer, session, "", utterances, Settings())

    def _get_recognizer(self) -> Recognizer:
        with self._lock:
            try:
                self._recognizer = self._recognizer or self._load_recognizer()
            except AsradaptError as error:
                log.error("Cannot load the engine for uploads: %s", error)
                raise ApiError(
                    "The model could not be loaded. See the server's log.",
                    HTTPStatus.SERVICE_UNAVAILABLE,
                    code="model_unavailable",
                ) from None
            return self._recognizer


def _decode_file(
    recognizer: Recognizer,
    session: RecognitionSession,
    audio_path: Path,
    cancelled: threading.Event,
) -> Iterator[Utterance]:
    def raise_if_cancelled(duration_s: float) -> None:
        if cancelled.is_set():
            raise CancelledError

    chunks = read_audio(audio_path, lang=recognizer.lang, name=_SOURCE_NAME)
    try:
        with FileDecoder(
            recognizer.engine, [chunks], get_cpu_count(), raise_if_cancelled
        ) as decoder:
            yield from decoder.decode_next_file(session)
    except TruncatedAudioError as error:
        raise ApiError(str(error), param="file", code="truncated_audio") from None
    except UndecodableAudioError:
        raise ApiError(
            "`file` is empty, corrupt or has no audio. Send FLAC, MP3, MP4, Ogg, WAV or WebM.",
            param="file",
            code="invalid_audio",
        ) from None
    yield from session.flush_audio()
