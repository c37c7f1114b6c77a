"""The converted Parakeet model: its encoder, and the joint scorer of an encoded segment."""

from collections.abc import Sequence
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from asradapt.decoding.subword_vocabulary import SubwordVocabulary
from asradapt.decoding.transducer import TokenPrefix
from asradapt.engines.parakeet.features import compute_features
from asradapt.inference.hub import read_model_config
from asradapt.inference.session import OnnxSession

FRAME_S = 0.08  # of the encoder's output

_encoders: WeakValueDictionary[Path, OnnxSession] = WeakValueDictionary()  # 700 MB, so shared


class ParakeetModel:
    """Any number of threads may use one. With `lang`, tokens of other alphabets are masked."""

    def __init__(self, directory: Path, lang: str | None = None) -> None:
        config = read_model_config(directory)
        self.blank_id: int = config["blank_token_id"]
        self.width: int = config["decoder_hidden_size"]
        self.state_size: int = self.width * (2 * config["num_decoder_layers"] + 1)
        self.vocabulary = SubwordVocabulary(directory)
        self.token_mask = np.zeros(config["vocab_size"], np.float32)
        self.token_mask[self.vocabulary.find_foreign_tokens(lang)] = -np.inf
        encoder = _encoders.get(directory) or OnnxSession(directory / "encoder.onnx")
        self._encoder = _encoders[directory] = encoder
        # Their products are too small to gain from threads.
        self.predictor = OnnxSession(directory / "predictor.onnx", thread_count=1)
        self.joint = OnnxSession(directory / "joint.onnx", thread_count=1)

    def encode_audio(self, samples: NDArray[np.int16]) -> NDArray[np.float32]:
        """Return [frame, width] for at most 32 s of audio."""
        return self._encoder.run_graph(features=compute_features(samples))["frames"]


class SegmentScorer:
    """The `JointScorer` of one segment's encoder output."""

    def __init__(self, model: ParakeetModel, frames: NDArray[np.float32]) -> None:
        self._model, self._frames = model, frames
        self.frame_count, self.blank_id = len(frames), model.blank_id
        origin = TokenPrefix(model.blank_id)
        origin.state = np.zeros(model.state_size, np.float32)
        self.root = TokenPrefix(model.blank_id, origin)  # blank is also the start token

    def score_steps(
        self, frames: Sequence[int] | NDArray, prefixes: Sequence[TokenPrefix]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        model = self._model
        sums = self._frames[frames] + self._get_states(prefixes)[:, -model.width :]
        outputs = model.joint.run_graph(sums=sums)
        tokens = outputs["tokens"]
        # Masking alone would let blank win, so the permitted tokens inherit the masked mass.
        for row in np.flatnonzero(model.token_mask[tokens.argmax(axis=1)]).tolist():
            scores, mask = tokens[row, : self.blank_id], model.token_mask[: self.blank_id]
            scores += np.logaddexp.reduce(scores) - np.logaddexp.reduce(scores + mask)
        tokens += model.token_mask
        return tokens, outputs["durations"]

    def _get_states(self, prefixes: Sequence[TokenPrefix]) -> NDArray[np.float32]:
        if pending := [prefix for prefix in dict.fromkeys(prefixes) if prefix.state is None]:
            states = self._model.predictor.run_graph(
                token_ids=np.array([prefix.token_id for prefix in pending]),
                states=self._get_states([prefix.parent for prefix in pending if prefix.parent]),
            )["next_states"]
            for prefix, state in zip(pending, states, strict=True):
                prefix.state = state
        return np.array([prefix.state for prefix in prefixes])
