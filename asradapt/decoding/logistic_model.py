"""Logistic regression over named features, with coefficients from a JSON file."""

import json
import math
from collections.abc import Mapping
from pathlib import Path

type Features = dict[str, float]


class LogisticModel:
    def __init__(self, coefficients: Mapping[str, float]) -> None:
        self.coefficients = coefficients

    def compute_log_odds(self, features: Features) -> float:
        """A feature without a coefficient has no effect."""
        return sum(self.coefficients.get(name, 0.0) * value for name, value in features.items())

    def compute_prob(self, features: Features) -> float:
        return 0.5 + 0.5 * math.tanh(self.compute_log_odds(features) / 2)


def load_logistic_models(path: Path) -> dict[str, LogisticModel]:
    return {name: LogisticModel(row) for name, row in json.loads(path.read_bytes()).items()}
