"""A Whisper model: its log-mel features, ONNX sessions and tokenizer."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from asradapt.errors import AsradaptError
from asradapt.inference import hub
from asradapt.inference.session import OnnxSession, create_empty_cache
from asradapt.sound.mel_filters import build_mel_filters
from asradapt.sound.pcm import SAMPLE_RATE
from asradapt.system.paths import StrPath

DEFAULT_MODEL = "base"
WINDOW_S = 30
FRAME_S = 0.02  # of the encoder's output
_SIZES = ("tiny", "base", "small", "medium", "large")
_SIZE_ALIASES = {"large": "large-v3", "large-v1": "large", "turbo": "large-v3-turbo"}  # OpenAI's
_MODEL_FILES = (*hub.TRANSFORMERS_FILES, "generation_config.json")
_FFT_SAMPLES, _HOP_SAMPLES = 400, 160


def _export_onnx(source: Path, target: Path) -> None:
    from asradapt.engines.whisper.onnx_export import export_onnx

    export_onnx(source, target)


def expand_model_name(name: str) -> str:
    """Return the hub repository for a size such as "base.en"; any other `name` is unchanged."""
    size = _SIZE_ALIASES.get(name, name)
    is_size = size.partition(".")[0].partition("-")[0] in _SIZES and "/" not in size
    is_local = (Path(name) / "config.json").is_file()
    return f"openai/whisper-{size}" if is_size and not is_local else name


class WhisperModel:
    """`name` is a size such as "base", a hub name or a directory. `lang` is an ISO 639 code."""

    def __init__(self, name: StrPath | None, lang: str) -> None:
        self.name = name = str(name or DEFAULT_MODEL)
        self.directory = hub.resolve_model_directory(expand_model_name(name), _MODEL_FILES)
        config = hub.read_model_config(self.directory)
        if config.get("model_type") != "whisper":
            raise AsradaptError(
                f"{name}: not a Whisper model. Give a size such as base, or a directory."
            )
        self.tokenizer = hub.load_tokenizer(self.directory)
        generation = hub.read_model_config(self.directory, "generation_config.json")
        self.end_token = self._get_token_id("<|endoftext|>")
        self.no_speech_token = self._get_token_id("<|notimestamps|>") - 1  # its name varies
        self.decode_token = cache(lambda token: self.tokenizer.decode([token]))
        self.start_tokens = [
            self._get_token_id("<|startoftranscript|>"),
            *self._get_task_tokens(lang, generation.get("is_multilingual", True)),
            self._get_token_id("<|notimestamps|>"),
        ]
        # Brackets, musical notes and other symbols that subtitles use for non-speech.
        self.suppressed_tokens = [
            token for token in generation.get("suppress_tokens") or [] if token < self.end_token
        ]

        directory = hub.get_converted_directory(self.directory, _export_onnx)
        self._encoder = OnnxSession(directory / "encoder.onnx")
        self.decoder = OnnxSession(directory / "decoder.onnx")
        head_count = config["decoder_attention_heads"]
        self.empty_cache = create_empty_cache(
            config["decoder_layers"], head_count, config["d_model"] // head_count
        )
        self.max_tokens: int = config["max_target_positions"] - len(self.start_tokens)
        self._filters = build_mel_filters(config["num_mel_bins"], _FFT_SAMPLES)

    def _get_token_id(self, text: str) -> int:
        token = self.tokenizer.token_to_id(text)
        if token is None:
            raise AsradaptError(f"{self.name}: its tokenizer lacks {text}. Use Whisper's own.")
        return token

    def _get_task_tokens(self, lang: str, is_multilingual: bool) -> list[int]:
        language_token = self.tokenizer.token_to_id(f"<|{lang}|>")
        if language_token is None or not (is_multilingual or lang == "en"):
            raise AsradaptError(
                f"{self.name}: this Whisper model does not support the language {lang!r}. "
                "Give a code such as en or fr with --lang, or choose a multilingual model."
            )
        return [language_token, self._get_token_id("<|transcribe|>")] if is_multilingual else []

    def encode_words(self, text: str) -> list[int]:
        """Tokenize `text` as words that follow a space."""
        return self.tokenizer.encode(f" {text}", add_special_tokens=False).ids

    def compute_spectrogram(self, samples: NDArray[np.int16]) -> NDArray[np.float32]:
        """Return log-mel features, [bands, 3000], of up to 30 s of audio padded with silence."""
        signal = np.pad(samples / np.float32(32768), (0, WINDOW_S * SAMPLE_RATE - len(samples)))
        signal = np.pad(signal, _FFT_SAMPLES // 2, mode="reflect")
        frames = sliding_window_view(signal, _FFT_SAMPLES)[:-1:_HOP_SAMPLES]
        window = np.hanning(_FFT_SAMPLES + 1)[:-1].astype(np.float32)
        power = np.abs(np.fft.rfft(frames * window)) ** 2
        log_mels = np.log10(np.maximum(self._filters @ power.T, 1e-10))
        return (np.maximum(log_mels, log_mels.max() - 8) + 4) / 4

    def encode_audio(self, samples: NDArray[np.int16]) -> dict[str, NDArray]:
        """Return the cross-attention keys and values that the decoder takes at every step."""
        return self._encoder.run_graph(spectrogram=self.compute_spectrogram(samples)[None])
