"""The state and messages of one vosk-server connection, independent of the transport."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from asradapt.errors import AsradaptError
from asradapt.recognition.recognizer import Recognizer
from asradapt.recognition.session import RecognitionSession, RescoringResult
from asradapt.sound.pcm import Resampler
from asradapt.text.word import Word
from asradapt.text.written import write_utterance

MAX_ALTERNATIVES = 200
DEFAULT_RATE = 8000  # vosk-server's, which its telephone clients rely on
MAX_PHRASES = 10_000


class _Config(msgspec.Struct, frozen=True):
    """Other keys are ignored, including "model": a client cannot make the server load files."""

    sample_rate: float
    words: bool | None = True
    max_alternatives: int = 0
    phrase_list: Annotated[list[str], msgspec.Meta(max_length=MAX_PHRASES)] | None = None

    def __post_init__(self) -> None:
        if not all(phrase.isprintable() for phrase in self.phrase_list or ()):
            raise ValueError('"phrase_list" contains an unprintable character')


class VoskConnection:
    """The state of one connection. A message that breaks the protocol raises AsradaptError."""

    def __init__(
        self, recognizer: Recognizer, *, rate: float = DEFAULT_RATE, written: bool = False
    ) -> None:
        self.is_finished = False
        self._recognizer, self._written = recognizer, written
        self._config = _Config(rate)
        self._resampler = Resampler(rate)
        self._stream = recognizer.stream()
        self._results: list[RescoringResult] = []  # since the last reply
        self._session = self._create_session()

    def handle_message(self, message: str | bytes) -> str | None:
        if isinstance(message, bytes):
            self._accept_audio(self._resampler.resample_pcm(message))
            if self._results:
                return json.dumps(self._build_reply(), ensure_ascii=False)
            return json.dumps({"partial": self._session.get_partial_text()}, ensure_ascii=False)
        request = _parse_request(message)
        if "config" in request:
            self._apply_config(request["config"])
            return None
        self.is_finished = "eof" in request
        self._accept_audio(self._resampler.resample_pcm(b"", last=True))
        self._session.flush_audio()
        return json.dumps(self._build_reply(), ensure_ascii=False)

    def _accept_audio(self, pcm: bytes) -> None:
        alternative_count = min(self._config.max_alternatives, MAX_ALTERNATIVES)
        self._session.load_decoder().request_alternatives(alternative_count)
        self._session.accept_audio(pcm)

    def _apply_config(self, changes: object) -> None:
        previous, self._config = self._config, _update_config(self._config, changes)
        if self._config.sample_rate != previous.sample_rate:
            self._resampler = Resampler(self._config.sample_rate)
        if (self._config.phrase_list or []) != (previous.phrase_list or []):
            self._session = self._create_session()

    def _create_session(self) -> RecognitionSession:
        return self._recognizer.create_session(
            self._stream, phrases=self._config.phrase_list or (), on_rescore=self._results.append
        )

    def _build_reply(self) -> dict[str, Any]:
        """A message gets one reply, so utterances that end in the same message are joined."""
        results = [result for result in self._results if result.utterance.words]
        self._results.clear()
        earlier_words = [word for result in results[:-1] for word in result.utterance.words]
        selected, nbest = (results[-1].utterance.words, results[-1].nbest) if results else ((), [])
        if self._config.max_alternatives < 1:
            return self._format_hypothesis([*earlier_words, *selected])
        # The rescored hypothesis is first, with the top score; the others keep their own.
        scored = [(selected, nbest[0].score if nbest else 0.0)]
        scored += [
            (hypothesis.words, hypothesis.score)
            for hypothesis in nbest
            if _join_words(hypothesis.words) != _join_words(selected)
        ]
        return {
            "alternatives": [
                {
                    "confidence": score,
                    **self._format_hypothesis([*earlier_words, *words], with_confidence=False),
                }
                for words, score in scored[: self._config.max_alternatives]
            ]
        }

    def _format_hypothesis(
        self, words: Sequence[Word], *, with_confidence: bool = True
    ) -> dict[str, Any]:
        if self._written:
            words = write_utterance(words, self._recognizer.forms, self._recognizer.lang)
        word_records = [
            ({"conf": round(word.confidence, 6)} if with_confidence else {})
            | {"end": round(word.end_s, 3), "start": round(word.start_s, 3), "word": word.text}
            for word in words
        ]
        return ({"result": word_records} if word_records and self._config.words else {}) | {
            "text": _join_words(words)
        }


def _join_words(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words)


def _parse_request(message: str) -> dict[str, Any]:
    try:
        request = json.loads(message)
    except ValueError, RecursionError:
        request = None
    if not isinstance(request, dict) or not request.keys() & {"config", "eof", "reset"}:
        raise AsradaptError(
            'Send audio as binary, and JSON with "config", "eof" or "reset" as text.'
        )
    return request


def _update_config(config: _Config, changes: object) -> _Config:
    if not isinstance(changes, dict):
        raise AsradaptError('"config" must be an object.')
    try:
        return msgspec.convert(msgspec.structs.asdict(config) | changes, _Config, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise AsradaptError(f'Invalid "config": {error}.') from None
