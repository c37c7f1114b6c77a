"""Capturing audio from a microphone through PortAudio."""

import logging
import queue
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from asradapt.errors import AsradaptError
from asradapt.sound.pcm import Mixer, Resampler

log = logging.getLogger(__name__)

BLOCK_S = 0.05
BUFFER_S = 0.25  # the longest that another thread may hold the GIL without an input overflow
STALL_TIMEOUT_S = 5.0  # a Bluetooth headset takes up to 3 s to wake
MAX_BACKLOG_S = 600


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    host: str  # ALSA, Core Audio, MME...
    rate: int
    channels: int
    is_default: bool


def _import_sounddevice() -> Any:
    try:
        import sounddevice
    except Exception as error:  # OSError with no library, PortAudioError if it cannot start
        raise AsradaptError(
            f"microphone: {error}. Install PortAudio (Debian and Ubuntu: `sudo apt install "
            "libportaudio2`; Fedora: `sudo dnf install portaudio`), and start the sound server."
        ) from None
    return sounddevice


def list_input_devices() -> list[Device]:
    sounddevice = _import_sounddevice()
    return [
        Device(
            index,
            device["name"],
            sounddevice.query_hostapis(device["hostapi"])["name"],
            round(device["default_samplerate"]),
            device["max_input_channels"],
            index == sounddevice.default.device[0],
        )
        for index, device in enumerate(sounddevice.query_devices())
        if device["max_input_channels"] > 0
    ]


def find_device(selector: int | str | None) -> Device:
    """Return the input device with this index or name substring, or the default for None."""
    devices = list_input_devices()
    if not devices:
        raise AsradaptError("no microphone was found. Plug one in, and check the sound settings.")
    if selector is None:
        return next((device for device in devices if device.is_default), devices[0])
    text = str(selector).casefold()
    if text.isdecimal():
        matches = [device for device in devices if device.index == int(text)]
    else:
        matches = [device for device in devices if text == device.name.casefold()]
        matches = matches or [device for device in devices if text in device.name.casefold()]
    # Windows lists one microphone once for each of its host APIs; those entries are equivalent.
    first_host_matches = [device for device in matches if device.host == matches[0].host]
    if len(first_host_matches) != 1:
        cause = "several microphones match" if matches else "no such microphone"
        choices = ", ".join(f"{device.index} ({device.name})" for device in matches or devices)
        raise AsradaptError(f"{selector}: {cause}. Select one of {choices}.")
    return first_host_matches[0]


@contextmanager
def open_microphone(device: Device, should_stop: Callable[[], bool]) -> Iterator[Iterator[bytes]]:
    """Open the device, and yield its audio as 16 kHz mono PCM until `should_stop` returns true.

    If the device is disconnected, the error is raised after all the audio that it delivered.
    """
    sounddevice = _import_sounddevice()
    capture = _Capture(device)
    with ExitStack() as stack:
        try:
            stream = sounddevice.RawInputStream(
                device=device.index,
                samplerate=device.rate,  # many devices support only their native rate
                channels=capture.channels,
                dtype="int16",
                blocksize=round(device.rate * BLOCK_S),
                latency=BUFFER_S,
                callback=capture.enqueue_block,
            )
            stack.callback(stream.close)  # which ignores errors, as from a device that has gone
            stream.start()
        except sounddevice.PortAudioError as error:
            raise AsradaptError(
                f"{device.name}: {error}. Close the program that is using it, "
                "or select another with --device."
            ) from None
        yield capture.read_chunks(should_stop)


class _Capture:
    """Passes blocks from PortAudio's thread to the thread that decodes them."""

    def __init__(self, device: Device) -> None:
        self.channels = min(device.channels, 2)  # a stereo input may have the voice on one side
        self._name = device.name
        self._mixer, self._resampler = Mixer(self.channels), Resampler(device.rate)
        self._blocks: queue.SimpleQueue[tuple[bytes, bool]] = queue.SimpleQueue()
        self._is_full = False

    def enqueue_block(self, data: Any, frames: int, clock: Any, status: Any) -> None:
        self._is_full |= self._blocks.qsize() * BLOCK_S >= MAX_BACKLOG_S
        if not self._is_full:
            self._blocks.put((bytes(data), status.input_overflow))

    def read_chunks(self, should_stop: Callable[[], bool]) -> Iterator[bytes]:
        # PortAudio raises nothing when a device is unplugged: its blocks just stop coming.
        waited_s = 0.0
        while not should_stop():
            try:
                block = self._blocks.get(timeout=2 * BLOCK_S)
            except queue.Empty:
                waited_s += 2 * BLOCK_S  # counted, not timed, so that a laptop may sleep
                if self._is_full or waited_s > STALL_TIMEOUT_S:
                    raise self._create_stall_error() from None
                continue
            waited_s = 0.0
            yield self._convert_block(*block)
        for _ in range(self._blocks.qsize()):
            yield self._convert_block(*self._blocks.get())
        yield self._resampler.resample_pcm(b"", last=True)

    def _convert_block(self, block: bytes, overflowed: bool) -> bytes:
        if overflowed:
            log.warning(
                "%s: audio was dropped at %s because the computer is too busy.",
                self._name,
                time.strftime("%X"),
            )
        return self._resampler.resample_pcm(self._mixer.mix_to_mono(block))

    def _create_stall_error(self) -> AsradaptError:
        if self._is_full:
            return AsradaptError(
                f"recognition fell {MAX_BACKLOG_S // 60} minutes behind the microphone. "
                "Use a smaller model, or omit --neural."
            )
        return AsradaptError(f"{self._name}: the microphone stopped. Plug it in and start again.")
