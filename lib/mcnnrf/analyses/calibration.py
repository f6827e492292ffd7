"""The line from a model's log-odds to those that are observed, for two equally common groups."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit

from mcnnrf.outcomes.odds import Line, log_odds


def _logistic(labels: np.ndarray, design: np.ndarray, offset: np.ndarray | float) -> tuple:
    """The weights, and each row's influence on them. scikit-learn's has no offset.

    The targets are Platt's, a little inside 0 and 1, so groups that lie apart still give a number.
    """
    controls, patients = np.bincount(labels, minlength=2)
    targets = np.where(labels, (patients + 1) / (patients + 2), 1 / (controls + 2))
    offset = offset + np.log(patients / controls)  # from equal groups to these

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ weights + offset
        return (np.logaddexp(0, odds) - targets * odds).sum(), (expit(odds) - targets) @ design

    weights = minimize(loss, np.zeros(design.shape[1]), jac=True).x
    fitted = expit(design @ weights + offset)
    curvature = design.T * fitted * (1 - fitted) @ design
    return weights, (labels - fitted)[:, None] * design @ np.linalg.pinv(curvature)


def fit_line(labels: np.ndarray, probability: np.ndarray) -> Line:
    design = np.column_stack([np.ones(len(labels)), log_odds(probability)])
    return Line(*_logistic(np.asarray(labels), design, 0)[0].tolist())


def slope_and_intercept(predictions: pd.DataFrame) -> pd.DataFrame:
    """Of one model in a single test: rows "slope" and "intercept", with 95% intervals.

    Honest probabilities have a slope of 1; below it they are too extreme. The intercept is taken
    at a slope of 1, and is below 0 if they are too high.
    """
    labels, odds = predictions["label"].to_numpy(), log_odds(predictions["probability"].to_numpy())
    ones, rows = np.ones((len(odds), 1)), {}
    for name, design, offset in (("slope", np.c_[ones, odds], 0.0), ("intercept", ones, odds)):
        weights, influence = _logistic(labels, design, offset)
        by_group = np.bincount(pd.factorize(predictions["group"])[0], influence[:, -1])
        error = np.sqrt(len(by_group) * by_group.var(ddof=2))
        half = stats.t.ppf(0.975, len(by_group) - 2) * error
        rows[name] = weights[-1], weights[-1] - half, weights[-1] + half
    return pd.DataFrame(rows, ["value", "ci_low", "ci_high"]).T
