"""Moving probabilities on the scale of log-odds. NumPy only, so that `predict` starts quickly."""

from typing import Any, NamedTuple

import numpy as np


class Line(NamedTuple):
    intercept: Any
    slope: Any

    def __call__(self, probability: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, -self.intercept - self.slope * log_odds(probability)))


def log_odds(probability: Any) -> np.ndarray:
    inside = np.clip(np.asarray(probability, float), 1e-12, 1 - 1e-12)
    return np.log(inside) - np.log1p(-inside)


def at_prevalence(probability: Any, prevalence: float) -> Any:
    """Bayes' rule, from equal groups to a clinic where `prevalence` are patients."""
    return (
        probability * prevalence / (probability * prevalence + (1 - probability) * (1 - prevalence))
    )
