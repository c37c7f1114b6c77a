"""Fit the gating network by maximum likelihood, and write asradapt/adapt/gate.json.

The text is a held-out tenth of the training split of bbc, french and domains; no test text is read.
Profiles of three sizes are used, with and without the baseline LM, in and out of domain.
"""

import json

import numpy as np
from data_sets import get_or_train_profile, write_records, write_text_splits
from scipy.optimize import minimize
from vosk_test_model import get_vosk_test_model

from asradapt.adapt import gating_network
from asradapt.adapt.components import Components
from asradapt.adapt.mixture import Mixture
from asradapt.graph.kaldi.prepare import prepare_model
from asradapt.ngram.model import UNK
from asradapt.text.spoken import spoken_sentences

# The training set, the stride through its documents, the order, the scored set, whether the
# baseline LM is a component, and the number of tokens.
RUNS = [
    ("bbc", 1, 2, "bbc", False, 30_000),
    ("bbc", 1, 3, "bbc", False, 50_000),
    ("french", 1, 3, "french", False, 25_000),
    ("domains", 1, 3, "domains", False, 25_000),
    ("bbc", 200, 3, "bbc", False, 10_000),
    ("bbc", 1, 3, "bbc", True, 20_000),
    ("bbc", 20, 3, "bbc", True, 15_000),
    ("bbc", 200, 3, "bbc", True, 15_000),
    ("domains", 20, 3, "domains", True, 15_000),
    ("bbc", 1, 3, "domains", True, 10_000),
    ("bbc", 200, 3, "domains", True, 10_000),
]
TOKENS_PER_DOCUMENT = 1_000
HIDDEN_UNITS = 32
L2_PENALTY = 1e-5


class RecordingMixture(Mixture):
    """Records the gating network's inputs, and each component's probability of the next word."""

    def __init__(self, components, rows):
        super().__init__(components)
        self.rows = rows

    def _advance_gate(self, tokens, estimates, probs):
        is_known = tokens.words != UNK
        self.rows.append(
            (estimates.features[is_known], estimates.totals[is_known], probs[is_known])
        )
        return probs[:, 0]  # the current network may expect other features


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def collect_examples(name, stride, order, scored_set, has_baseline, tokens):
    lang = "fr" if name == "french" else "en"
    train, label = write_text_splits(name, development=True)[0], f"{name}-development-{order}"
    if stride > 1:
        label += f"-every-{stride}"
        train = write_records(label, read_jsonl(train)[::stride])
    profile = get_or_train_profile(label, train, lang=lang, order=order)
    baseline = prepare_model(get_vosk_test_model(), None).baseline_lm if has_baseline else None
    components = Components(profile, baseline, morphology=has_baseline)
    records = read_jsonl(write_text_splits(scored_set, development=True)[1])
    np.random.default_rng(0).shuffle(records)
    rows = []
    for record in records:
        sentences = spoken_sentences(record["text"], lang)
        is_selected = np.cumsum([len(sentence) for sentence in sentences]) < TOKENS_PER_DOCUMENT
        if is_selected.any():
            RecordingMixture(components, rows).observe_sentences(sentences[: is_selected.sum()])
        if sum(len(row[0]) for row in rows) > tokens:
            break
    return rows


def fit_network(features, totals, probs):
    features = features.astype(np.float32)
    ratios = (probs[:, 1:] / probs[:, :1]).astype(np.float32)
    has_history = totals > gating_network.MIN_HISTORY_COUNT
    shapes = [(features.shape[1], HIDDEN_UNITS), (HIDDEN_UNITS,), (HIDDEN_UNITS, 6), (6,)]
    offsets = np.cumsum([np.prod(shape) for shape in shapes])

    def unpack_layers(vector):
        return [
            array.reshape(shape)
            for array, shape in zip(np.split(vector, offsets), shapes, strict=False)
        ]

    def compute_loss(vector):
        first_weight, first_bias, second_weight, second_bias = unpack_layers(
            vector.astype(np.float32)
        )
        hidden = np.maximum(features @ first_weight + first_bias, 0)
        odds = (
            np.exp(np.minimum(hidden @ second_weight + second_bias, gating_network.MAX_LOG_ODDS))
            * has_history
        )
        total, mixed = 1 + odds.sum(axis=1), 1 + (odds * ratios).sum(axis=1)
        output_gradient = odds * (1 / total[:, None] - ratios / mixed[:, None]) / len(features)
        hidden_gradient = (output_gradient @ second_weight.T) * (hidden > 0)
        gradients = [
            features.T @ hidden_gradient,
            hidden_gradient.sum(axis=0),
            hidden.T @ output_gradient,
            output_gradient.sum(axis=0),
        ]
        gradient = np.concatenate([array.ravel() for array in gradients]) + 2 * L2_PENALTY * vector
        return np.log(total / mixed).mean(dtype=float) + L2_PENALTY * vector @ vector, gradient

    start = np.random.default_rng(0).normal(0, 0.2, offsets[-1])
    start[-6:] = -3
    result = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 300})
    print(f"The gate lowers the perplexity of its training text by {1 - np.exp(result.fun):.1%}.")
    return unpack_layers(result.x)


if __name__ == "__main__":
    rows = [row for settings in RUNS for row in collect_examples(*settings)]
    fitted = fit_network(*map(np.concatenate, zip(*rows, strict=True)))
    lines = ",\n".join(json.dumps(layer.round(3).tolist()) for layer in fitted)
    gating_network.PARAMETERS_PATH.write_text(f"[\n{lines}\n]\n")
