"""Is one model's AUC higher than another's? A test that respects the overlap between folds."""

from typing import Literal, NamedTuple

import pandas as pd
from scipy import stats

from mcnnrf.evaluation.metrics import corrected_error, fold_aucs


class Gain(NamedTuple):
    gain: float
    ci_low: float
    ci_high: float
    p_value: float
    """Two-sided, so it is below 0.05 exactly when the 95% interval leaves out 0."""


def compare(predictions: pd.DataFrame, better: str, than: str) -> Gain:
    """The AUC of model `better` minus that of `than`, from one protocol and condition."""
    aucs = fold_aucs(predictions[predictions["model"].isin([better, than])])
    gains = (aucs[better] - aucs[than]).unstack("fold").to_numpy()
    gain, error = float(gains.mean()), max(corrected_error(gains, gains.shape[1]), 1e-12)
    t = stats.t(gains.size - 1)
    half = float(t.ppf(0.975)) * error
    return Gain(gain, gain - half, gain + half, float(2 * t.sf(abs(gain) / error)))


def verdict(
    gain: Gain, smallest_useful_gain: float
) -> Literal["adds", "adds nothing useful", "cannot tell"]:
    """What the interval rules out. A real gain that is surely too small to use is not useful."""
    if gain.ci_high < smallest_useful_gain:
        return "adds nothing useful"
    return "adds" if gain.ci_low > 0 else "cannot tell"
