"""Write tests/reference_values.json: outputs of Transformers, which the ONNX graphs must match.

    uv pip install ".[transformers]"
    python scripts/make_reference_values.py

It also checks the PyTorch backend of `--neural`, which the tests cannot run without PyTorch.
"""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from benchmark import ROOT
from safetensors.numpy import save_file

from asradapt.engines.whisper.model import WhisperModel
from asradapt.inference.hub import load_tokenizer, resolve_model_directory
from asradapt.neural_lm.rescorer import DEFAULT_MODEL, NeuralModel
from asradapt.sound.files import read_audio
from asradapt.sound.pcm import SAMPLE_RATE, pcm_to_samples
from asradapt.text.forms import WrittenForms

REFERENCE_PATH = ROOT / "tests" / "reference_values.json"
LM_TEXT = "The knight rode his horse to the castle gate and asked to be let in for the night."
TOP_TOKEN_COUNT = 4
SPECTROGRAM_STRIDES = (7, 37)  # of the stored bands and frames


def write_random_qwen2(directory: Path) -> None:
    """Write a small Qwen2 model with seeded weights: attention biases and grouped queries."""
    config = {
        "model_type": "qwen2",
        "architectures": ["Qwen2ForCausalLM"],
        "hidden_act": "silu",
        "vocab_size": 49152,
        "hidden_size": 64,
        "intermediate_size": 96,
        "bos_token_id": 0,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "rms_norm_eps": 1e-6,
    }
    shapes = {"model.embed_tokens.weight": (49152, 64), "lm_head.weight": (49152, 64)}
    shapes["model.norm.weight"] = (64,)
    for layer in ("model.layers.0", "model.layers.1"):
        for name, width in {"q": 64, "k": 32, "v": 32}.items():
            shapes[f"{layer}.self_attn.{name}_proj.weight"] = (width, 64)
            shapes[f"{layer}.self_attn.{name}_proj.bias"] = (width,)
        for name, shape in {
            "self_attn.o_proj": (64, 64),
            "mlp.down_proj": (64, 96),
            "mlp.gate_proj": (96, 64),
            "mlp.up_proj": (96, 64),
            "input_layernorm": (64,),
            "post_attention_layernorm": (64,),
        }.items():
            shapes[f"{layer}.{name}.weight"] = shape
    rng = np.random.RandomState(0)  # unlike Generator's, its stream is the same in every version
    tensors = {
        name: rng.normal("norm" in name, 0.15, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    save_file(tensors, directory / "model.safetensors", {"format": "pt"})
    (directory / "config.json").write_text(json.dumps(config))
    shutil.copyfile(
        resolve_model_directory(DEFAULT_MODEL) / "tokenizer.json", directory / "tokenizer.json"
    )


def round_values(values) -> list:
    return np.asarray(values, float).round(4).tolist()


def compute_lm_reference(directory: Path, text: str = LM_TEXT) -> dict[str, list]:
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(directory, dtype=torch.float32)
    tokens = [0, *load_tokenizer(directory).encode(text, add_special_tokens=False).ids]
    log_probs = model(torch.tensor([tokens])).logits[0].log_softmax(-1).detach().numpy()
    token_log_probs = log_probs[range(len(tokens) - 1), tokens[1:]]
    return {"tokens": tokens, "log_probs": round_values(token_log_probs)}


def compute_whisper_reference() -> dict[str, list]:
    import torch
    import transformers

    model = WhisperModel("tiny", "en")
    samples = pcm_to_samples(b"".join(read_audio(ROOT / "audio" / "finance-3.flac")))
    extractor = transformers.WhisperFeatureExtractor(feature_size=80)
    features = extractor(samples / 32768, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    lines = (ROOT / "audio" / "manifest.jsonl").read_text("utf-8").splitlines()
    [text] = (r["text"] for r in map(json.loads, lines) if r["audio"] == "finance-3.flac")
    tokens = model.start_tokens + model.encode_words(text)
    original = transformers.WhisperForConditionalGeneration.from_pretrained(model.directory)
    logits = original(**features, decoder_input_ids=torch.tensor([tokens])).logits[0].detach()
    top = logits.log_softmax(-1).topk(TOP_TOKEN_COUNT)
    band_stride, frame_stride = SPECTROGRAM_STRIDES
    return {
        "spectrogram": round_values(features.input_features[0, ::band_stride, :700:frame_stride]),
        "tokens": tokens,
        "top_tokens": top.indices.tolist(),
        "top_log_probs": round_values(top.values),
    }


def check_transformers_backend(directory: Path) -> None:
    """Assert that tree scoring with a random GPT-2 equals one pass through the model."""
    import transformers

    config = transformers.GPT2Config(vocab_size=49152, n_embd=64, n_layer=2, n_head=2)
    config.initializer_range, config.bos_token_id = 0.1, 0
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(directory)
    scorer = NeuralModel(str(directory)).create_scorer(WrittenForms.empty("en"), "en")
    scorer.extend_context(["hello"])
    scores = scorer.score_hypotheses([["the", "knight", "rode"], ["the", "night", "road"]])
    prefix, complete = (
        sum(compute_lm_reference(directory, text)["log_probs"])
        for text in ("\n Hello.", "\n Hello. The night road.")
    )
    np.testing.assert_allclose(scores[1], complete - prefix, atol=0.01)


def main() -> None:
    with TemporaryDirectory() as name:
        write_random_qwen2(Path(name))
        references = {
            "whisper": compute_whisper_reference(),
            "smollm2": compute_lm_reference(resolve_model_directory(DEFAULT_MODEL)),
            "qwen2": compute_lm_reference(Path(name)),
        }
        lines = (f'"{key}": {json.dumps(value)}' for key, value in references.items())
        REFERENCE_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        check_transformers_backend(Path(name))


if __name__ == "__main__":
    main()
