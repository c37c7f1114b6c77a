"""Transformers' Parakeet in fp32: the reference of the tests, and a peer of the benchmark.

uv pip install torch transformers librosa soundfile
python scripts/transformers_parakeet.py   # rewrites tests/engines/parakeet/reference.npz
"""

from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
REPO_ID = "nvidia/parakeet-tdt-0.6b-v3"
REFERENCE_AUDIO, REFERENCE_SAMPLE_COUNT = ROOT / "audio" / "finance-2.flac", 46_400


class TransformersParakeet:
    def __init__(self):
        from transformers import AutoProcessor, ParakeetForTDT

        self.processor = AutoProcessor.from_pretrained(REPO_ID)
        self.model = ParakeetForTDT.from_pretrained(REPO_ID).eval().requires_grad_(False)

    def compute_inputs(self, samples):
        signal = samples.astype(np.float32) / 32768
        return self.processor(signal, sampling_rate=16_000, return_tensors="pt")

    def generate_tokens(self, samples):
        inputs = self.compute_inputs(samples)
        output = self.model.generate(**inputs, return_dict_in_generate=True, max_new_tokens=1000)
        return [t for t in output.sequences[0].tolist() if t != self.model.config.blank_token_id]

    def transcribe_samples(self, samples):
        return self.processor.decode(self.generate_tokens(samples), skip_special_tokens=True)


def write_reference():
    import soundfile

    samples = soundfile.read(REFERENCE_AUDIO, dtype="int16")[0][:REFERENCE_SAMPLE_COUNT]
    peer = TransformersParakeet()
    inputs = peer.compute_inputs(samples)
    encoded = peer.model.encoder(**inputs)
    frames = peer.model.encoder_projector(encoded.last_hidden_state)[encoded.attention_mask > 0]
    np.savez_compressed(
        ROOT / "tests" / "engines" / "parakeet" / "reference.npz",
        features=inputs["input_features"][inputs["attention_mask"] > 0].numpy().astype(np.float16),
        frames=frames.numpy().astype(np.float16),
        token_ids=peer.generate_tokens(samples),
    )


if __name__ == "__main__":
    write_reference()
