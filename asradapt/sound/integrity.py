"""Detecting lost audio: FFmpeg skips corrupt data and stops at a truncation without an error."""

import re
from collections.abc import Sequence
from pathlib import Path

import av
from av.container import InputContainer

MAX_TAG_BYTES = 32_000  # the most trailing data that is assumed to be metadata
_WAV_SLACK_BYTES = 64  # some WAV writers count their header twice
_UNKNOWN_WAV_SIZE = 0x7FFF0000  # recorders that write to a pipe declare this size or more
_MAX_LOSS_S = 0.5  # codec padding and trimming stay below this
_MAX_TRAILER_S = 2.0  # an index, padding or a last video frame is worth less than this
_MAX_TRAILER_FRACTION = 0.01  # of the duration: indexes and interleaved ID3 tags grow with it
_AVI_DURATION_TOLERANCE = 0.05
_MIN_RESYNC_BYTES = 256  # more than the headers between two packets
_RESYNC_WINDOW_S = 2.0  # Ogg shows the timestamp gap one page after the skipped bytes
_TAG_SIGNATURE = re.compile(rb"ID3[\x02-\x04]\0|APETAGEX|LYRICSBEGIN")


def count_missing_wav_bytes(path: Path) -> int:
    """Return the size that a WAV header declares minus the file's size; 0 for other formats."""
    with path.open("rb") as file:
        header = file.read(12)
    declared_size = int.from_bytes(header[4:8], "little")
    is_wav = header.startswith(b"RIFF") and header.endswith(b"WAVE")
    is_declared = is_wav and declared_size < _UNKNOWN_WAV_SIZE
    return declared_size - path.stat().st_size if is_declared else 0


class IntegrityChecker:
    """Accounts for a file's bytes and duration while one of its audio streams is decoded."""

    def __init__(
        self, container: InputContainer, stream: av.AudioStream, missing_byte_count: int
    ) -> None:
        self.decoded_s = 0.0
        self._container, self._stream = container, stream
        self._format = container.format.name.split(",")[0]
        self._missing_byte_count = missing_byte_count
        self._decoded_count = self._failed_count = 0  # packets of `stream`
        self._decoded_bytes = self._failed_bytes = 0
        self._has_tag_packets = self._has_demux_error = False
        self._payload_bytes = self._overhead_bytes = 0  # inside and between packets of any stream
        self._resync_bytes, self._resync_at_s = 0, 0.0  # the latest long stretch of overhead
        self._last_packet_end_s = 0.0
        self._next_frame_s: float | None = None
        self._gap_s = self._corrupt_gap_s = 0.0
        self._first_error_s: float | None = None

    def record_packet(self, packet: av.Packet) -> None:
        """Account for a packet of any stream."""
        overhead_bytes = (packet.pos or 0) - self._payload_bytes
        skipped_bytes = overhead_bytes - self._overhead_bytes
        if self.decoded_s > self._resync_at_s + _RESYNC_WINDOW_S:
            self._resync_bytes = 0
        if self._payload_bytes and skipped_bytes > max(self._resync_bytes, _MIN_RESYNC_BYTES):
            self._resync_bytes, self._resync_at_s = skipped_bytes, self.decoded_s
        self._overhead_bytes = max(self._overhead_bytes, overhead_bytes)
        self._payload_bytes += packet.size
        if self._format == "matroska" and packet.pts is not None and packet.time_base:
            end_s = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
            self._last_packet_end_s = max(self._last_packet_end_s, end_s)

    def record_frames(self, packet: av.Packet, frames: Sequence[av.AudioFrame]) -> None:
        self._decoded_count += 1
        self._decoded_bytes += packet.size
        for frame in frames:
            if frame.time is not None:
                if self._next_frame_s is not None and frame.time - self._next_frame_s > _MAX_LOSS_S:
                    self._record_gap(frame.time - self._next_frame_s)
                self._next_frame_s = frame.time + frame.samples / frame.sample_rate
            self.decoded_s += frame.samples / frame.sample_rate

    def record_decode_error(self, packet: av.Packet) -> None:
        self._failed_count += 1
        self._failed_bytes += packet.size
        # The MP3 demuxer passes the tags of concatenated files, with their cover art, as audio.
        self._has_tag_packets |= bool(_TAG_SIGNATURE.search(bytes(packet)))
        self._record_error_time()

    def record_demux_error(self) -> None:
        self._has_demux_error = True
        self._failed_count += 1
        self._record_error_time()

    def is_misdetected(self) -> bool:
        """Return whether the file is not audio at all: FFmpeg mistakes other data for MP3."""
        if self._format == "mp3":
            return self._failed_count > self._decoded_count
        return self._failed_count > 0 and not self.decoded_s

    def describe_loss(self) -> str | None:
        """Describe the lost audio once the file has been read; None if it is complete."""
        failed_s = 0.0 if self._has_tag_packets else self._bytes_to_seconds(self._failed_bytes)
        corrupt_s = max(self._corrupt_gap_s, failed_s) + self._estimate_unread_s()
        if corrupt_s > _MAX_LOSS_S:
            start = "" if self._first_error_s is None else f", from {self._first_error_s:.1f} s"
            return f"the file is corrupt: about {corrupt_s:.1f} s of audio is missing{start}"
        if self._is_truncated():
            return f"the file is truncated or corrupt: only {self.decoded_s:.1f} s could be decoded"
        return None

    def _record_gap(self, gap_s: float) -> None:
        """A paused recording has timestamp gaps too, but the demuxer skips no bytes there."""
        is_resync = self._bytes_to_seconds(self._resync_bytes) > gap_s / 4
        if is_resync or self._format == "flac":  # FLAC cannot represent a pause
            self._corrupt_gap_s += gap_s
            self._record_error_time()
        self._gap_s += gap_s

    def _record_error_time(self) -> None:
        if self._first_error_s is None:
            self._first_error_s = self.decoded_s + self._gap_s

    def _bytes_to_seconds(self, byte_count: int) -> float:
        return byte_count * self.decoded_s / max(self._decoded_bytes, 1)

    def _estimate_unread_s(self) -> float:
        """Return the duration of the bytes that the demuxer neither returned nor stepped over."""
        read_bytes = self._payload_bytes + self._overhead_bytes
        unread_bytes = (self._container.size or 0) - read_bytes
        unread_s = self.decoded_s * unread_bytes / max(read_bytes, 1)
        if self._has_demux_error and unread_bytes > MAX_TAG_BYTES:
            return unread_s
        declares_no_duration = self._format in ("aac", "ogg", "mpegts") or (
            self._format == "matroska" and not self._container.duration
        )
        tolerance_s = max(_MAX_TRAILER_S, _MAX_TRAILER_FRACTION * self.decoded_s)
        is_lost = unread_s > (_MAX_LOSS_S if self._failed_count else tolerance_s)
        return unread_s if declares_no_duration and is_lost else 0.0

    def _is_truncated(self) -> bool:
        """Compare with the declared duration, unless FFmpeg estimates that from the bit rate."""
        container, stream = self._container, self._stream
        if self._format == "matroska":  # which declares the duration of its longest stream
            tolerance_s = _MAX_LOSS_S if len(container.streams) == 1 else _MAX_TRAILER_S
            return self._last_packet_end_s < (container.duration or 0) / av.time_base - tolerance_s
        declared_s = float((stream.duration or 0) * (stream.time_base or 0))
        shortfall_s = declared_s - self.decoded_s - self._gap_s
        # An MP3 has a start time only if it has the encoder's header, which counts its frames.
        if self._format in ("flac", "mov", "aiff") or (self._format == "mp3" and stream.start_time):
            return shortfall_s > _MAX_LOSS_S
        if self._format == "avi":  # whose frame counts are approximate for variable bit rates
            return shortfall_s > max(_MAX_TRAILER_S, _AVI_DURATION_TOLERANCE * declared_s)
        return self._missing_byte_count > _WAV_SLACK_BYTES
