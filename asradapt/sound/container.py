"""Decoding one audio track of a media file to 16 kHz mono PCM, with PyAV."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from asradapt.sound.errors import TruncatedAudioError, UndecodableAudioError, make_format_error
from asradapt.sound.integrity import MAX_TAG_BYTES, IntegrityChecker, count_missing_wav_bytes
from asradapt.sound.pcm import BYTES_PER_S, SAMPLE_BYTES, SAMPLE_RATE, Mixer, rechunk_pcm

# These formats refer to other files or to URLs.
_PLAYLIST_FORMATS = {"concat", "dash", "hls", "imf", "rtp", "rtsp", "sdp", "webm_dash_manifest"}
_MIN_GAP_S, _MAX_GAP_S = 0.1, 3600.0  # a shorter gap is jitter; a longer one is a clock reset
_MIX_BATCH_BYTES = 16_000  # mixing one frame at a time is slow


@contextmanager
def open_container(path: Path, name: str, ignore_length: bool = False) -> Iterator[InputContainer]:
    """Open a file that has at least one audio track. `name` identifies it in error messages."""
    # FFmpeg opens the path itself, because PyAV can swallow a KeyboardInterrupt that is raised in
    # a Python read callback. "file:" keeps a name such as "10:30.wav" from parsing as a URL.
    formats = ",".join(av.formats_available - _PLAYLIST_FORMATS)
    options = {"protocol_whitelist": "file", "format_whitelist": formats}
    options |= {"ignore_length": "1"} if ignore_length else {}
    try:
        container = av.open(f"file:{path.absolute()}", "r", container_options=options)
    except av.FFmpegError, ValueError:
        raise make_format_error(name) from None
    with container:
        if not container.streams.audio:
            raise UndecodableAudioError(f"{name}: no audio track. Use an audio or video file.")
        yield container


def decode_track(path: Path, name: str, track_index: int) -> Generator[bytes]:
    """Yield all decodable PCM of a track, then raise TruncatedAudioError if some was lost."""
    missing_byte_count = count_missing_wav_bytes(path)
    # A recorder that crashed leaves a WAV header that declares less data than the file has.
    with open_container(path, name, missing_byte_count < -MAX_TAG_BYTES) as container:
        stream = container.streams.audio[track_index]
        if stream.codec_context is None:
            raise UndecodableAudioError(f"{name}: unsupported audio codec. Convert it to WAV.")
        checker = IntegrityChecker(container, stream, missing_byte_count)
        frames = _decode_frames(container, stream, checker)
        try:
            origin_s = (container.start_time or 0) / av.time_base
            yield from rechunk_pcm(_convert_frames(frames, origin_s))
        except av.FFmpegError:
            raise make_format_error(name) from None
        if checker.is_misdetected():
            raise make_format_error(name)
        if loss := checker.describe_loss():
            raise TruncatedAudioError(f"{name}: {loss}. Copy it again.")
        if not checker.decoded_s:
            raise UndecodableAudioError(f"{name}: no audio samples. Record or copy it again.")


def _decode_frames(
    container: InputContainer, stream: av.AudioStream, checker: IntegrityChecker
) -> Iterator[av.AudioFrame]:
    """Decode `stream`, skipping corrupt packets as a player would."""
    try:
        for packet in container.demux():
            checker.record_packet(packet)
            if packet.stream is not stream:
                continue
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                checker.record_decode_error(packet)
            else:
                checker.record_frames(packet, frames)
                yield from frames
    except av.FFmpegError:
        checker.record_demux_error()


def _convert_frames(frames: Iterator[av.AudioFrame], origin_s: float) -> Iterator[bytes]:
    """Convert to PCM. Timestamp gaps become silence, so that word times match a player's clock."""
    converter, current_format = None, None
    expected_s = origin_s
    for frame in frames:
        start_s = expected_s if frame.time is None else frame.time
        gap_s = start_s - expected_s
        expected_s = start_s + frame.samples / frame.sample_rate
        frame.pts = None
        frame_format = (frame.format.name, frame.layout.name, frame.sample_rate)
        if converter is None or frame_format != current_format:  # as in concatenated files
            if converter is not None:
                yield converter.convert_frame(None)
            converter, current_format = _FrameConverter(frame), frame_format
        if _MIN_GAP_S < gap_s < _MAX_GAP_S:
            seconds, sample_count = divmod(round(gap_s * SAMPLE_RATE), SAMPLE_RATE)
            yield converter.flush_buffer()
            yield from [bytes(BYTES_PER_S)] * seconds + [bytes(sample_count * SAMPLE_BYTES)]
        yield converter.convert_frame(frame)
    if converter is not None:
        yield converter.convert_frame(None)


class _FrameConverter:
    """Converts frames of one sample format, layout and rate to 16 kHz mono PCM."""

    def __init__(self, first_frame: av.AudioFrame) -> None:
        # FFmpeg's downmix suits surround audio, with speech in the center. On a multitrack
        # recording it treats the third or fourth microphone as the LFE channel and drops it.
        names = [channel.name for channel in first_frame.layout.channels]
        is_surround = "FC" in names and len(names) > 4
        self._channel_count = 1 if is_surround else len(names)
        self._resampler = av.AudioResampler("s16", "mono" if is_surround else None, SAMPLE_RATE)
        self._mixer = Mixer(self._channel_count)
        self._buffer = bytearray()

    def convert_frame(self, frame: av.AudioFrame | None) -> bytes:
        """Return the PCM that is ready. None marks the end of the stream."""
        for resampled in self._resampler.resample(frame):
            byte_count = resampled.samples * self._channel_count * SAMPLE_BYTES
            self._buffer += bytes(resampled.planes[0])[:byte_count]
        return self.flush_buffer() if frame is None or len(self._buffer) > _MIX_BATCH_BYTES else b""

    def flush_buffer(self) -> bytes:
        interleaved, self._buffer = self._buffer, bytearray()
        return self._mixer.mix_to_mono(bytes(interleaved))
