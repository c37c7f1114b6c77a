"""Transcribing a list of recordings on this machine, in order."""

import io
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from asradapt.adapt.hypotheses import Utterance
from asradapt.engines.options import RecognizerOptions
from asradapt.engines.registry import NBEST_INPUT_ENGINE
from asradapt.errors import AsradaptError
from asradapt.output.chapters import find_transcript_chapters
from asradapt.output.transcript import Transcript, build_spoken_segments, build_written_segments
from asradapt.profile.store import Profile
from asradapt.recognition.file_decoder import FileDecoder
from asradapt.recognition.nbest_reader import is_nbest_file, read_nbest
from asradapt.recognition.recognizer import Recognizer
from asradapt.recognition.session import RecognitionSession
from asradapt.sound.errors import TruncatedAudioError
from asradapt.sound.files import AudioSource, get_source_name, read_audio
from asradapt.sound.mp3_encoder import tee_to_mp3
from asradapt.system.paths import StrPath
from asradapt.transcription.settings import Settings


@dataclass(frozen=True)
class TranscriptionResult:
    """A truncated recording has both an error and a partial transcript."""

    transcript: Transcript | None
    error: str | None = None


def create_recognizer(
    profile: Profile | StrPath | None, options: RecognizerOptions, is_nbest_input: bool
) -> Recognizer:
    return Recognizer(
        profile, options, engine=NBEST_INPUT_ENGINE if is_nbest_input else options.engine
    )


def get_source_label(source: AudioSource) -> str:
    """Return the value of `Transcript.source`: a path as given, or a description."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else get_source_name(source)


def is_json_source(source: AudioSource) -> bool:
    return isinstance(source, str | os.PathLike) and is_nbest_file(source)


def transcribe_recordings(
    recognizer: Recognizer,
    sources: Sequence[AudioSource],
    settings: Settings,
    jobs: int = 1,
    on_progress: Callable[[float], None] = lambda duration_s: None,
) -> Iterator[TranscriptionResult]:
    """Yield a result for each of `sources`, which are all audio or all n-best lists."""
    mp3_buffers: defaultdict[int, io.BytesIO] = defaultdict(io.BytesIO)

    def read_source(index: int) -> Iterator[bytes]:
        chunks = read_audio(
            sources[index], raw_rate=settings.rate, lang=recognizer.lang, track=settings.track
        )
        return tee_to_mp3(chunks, mp3_buffers[index]) if settings.needs_audio else chunks

    files = map(read_source, range(len(sources)))
    with FileDecoder(recognizer.engine, files, jobs, on_progress) as file_decoder:
        for index, source in enumerate(sources):
            session, label = recognizer.create_session(), get_source_label(source)
            try:
                if is_json_source(source):
                    utterances = _rescore_nbest_file(session, label, recognizer.lang)
                    error = None
                else:
                    utterances, error = _decode_next_file(file_decoder, session)
                transcript = build_transcript(recognizer, session, label, utterances, settings)
            except AsradaptError as failure:
                yield TranscriptionResult(None, str(failure))
            else:
                mp3 = mp3_buffers[index].getvalue()
                yield TranscriptionResult(replace(transcript, mp3=mp3), error)
            mp3_buffers.pop(index, None)


def _decode_next_file(
    file_decoder: FileDecoder, session: RecognitionSession
) -> tuple[list[Utterance], str | None]:
    """Return the utterances, and an error message if the audio is truncated."""
    utterances: list[Utterance] = []
    error = None
    try:
        for utterance in file_decoder.decode_next_file(session):
            utterances.append(utterance)  # noqa: PERF402 (kept if the iterator raises)
    except TruncatedAudioError as truncation:
        error = str(truncation)
    return utterances + session.flush_audio(), error


def _rescore_nbest_file(session: RecognitionSession, path: str, lang: str) -> list[Utterance]:
    utterances = session.accept_nbest_lists(read_nbest(path, lang))
    session.duration_s = max((utterance.words[-1].end_s for utterance in utterances), default=0.0)
    return utterances


def build_transcript(
    recognizer: Recognizer,
    session: RecognitionSession,
    source: str,
    utterances: Sequence[Utterance],
    settings: Settings,
) -> Transcript:
    if settings.spoken:
        segments = build_spoken_segments(utterances)
    else:
        sentence_end = session.stream.score_sentence_ends if recognizer.profile else None
        segments = build_written_segments(
            utterances, recognizer.forms, recognizer.lang, sentence_end, verbatim=settings.verbatim
        )
    transcript = Transcript(
        source, session.duration_s, segments, tuple(utterances), lang=recognizer.lang
    )
    return apply_timed_settings(transcript, source, settings, recognizer.profile)


def apply_timed_settings(
    transcript: Transcript, source: str, settings: Settings, profile: Profile | None
) -> Transcript:
    """Raise if `settings` need times that `transcript` lacks. Add chapters if requested."""
    if settings.needs_times and transcript.segments and not transcript.duration_s:
        raise AsradaptError(
            f'{source}: subtitles and chapters need times. Add "start" and "end" to each utterance.'
        )
    if settings.chapters and not transcript.chapters:
        return replace(transcript, chapters=find_transcript_chapters(transcript, profile))
    return transcript
