"""Is one model's AUC higher than another's? A test that respects the overlap between folds."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from mcnnrf.errors import InputError
from mcnnrf.evaluation.metrics import fold_aucs

FLOOR = 2.0  # chosen, with the variance below, in benchmarks/added_value.py


class Gain(NamedTuple):
    gain: float
    ci_low: float
    ci_high: float
    p_value: float
    """Two-sided, so it is below 0.05 exactly when the 95% interval leaves out 0."""


def standard_error(gains: np.ndarray, people: float) -> float:
    """Of the mean of repeats × folds of gains. More repeats cannot shrink it to nothing.

    Two models that happen to rank this cohort alike have gains that do not vary at all, so the
    floor adds about what two more people could change.
    """
    return float(np.sqrt(gains.var(ddof=1) / (gains.shape[1] - 1) + (FLOOR / people) ** 2))


def compare(predictions: pd.DataFrame, better: str, than: str) -> Gain:
    """The AUC of model `better` minus that of `than`, over one cross-validation."""
    for model in (better, than):
        if not predictions["model"].eq(model).any():
            raise InputError(f"There are no predictions of a model named {model!r}.")
    rows = predictions[predictions["model"].isin([better, than])]
    for column in rows.columns.intersection(["protocol", "condition"]):
        if rows[column].nunique() > 1:
            raise InputError(f"Select one {column} first; got {', '.join(rows[column].unique())}.")
    tested = rows.groupby(["repeat", "fold", "group", "label", "model"], observed=True).size()
    if tested.unstack("model", fill_value=0).diff(axis=1).abs().max(axis=None) > 0:
        raise InputError(f"{better} and {than} must be tested on the same people in each fold.")
    aucs = fold_aucs(rows)
    gains = (aucs[better] - aucs[than]).unstack("fold").to_numpy()
    if gains.shape[1] < 2 or np.isnan(gains).any():
        raise InputError(
            "Comparing models needs cross-validation: at least 2 folds in every repeat, each "
            "with a patient and a control."
        )
    # The size of a balanced cohort of unrelated people that would be as informative.
    people = 4 / (1 / rows.groupby("label")["group"].nunique()).sum()
    gain, error, t = float(gains.mean()), standard_error(gains, people), stats.t(gains.size - 1)
    half = float(t.ppf(0.975)) * error
    p_value = float(2 * t.sf(abs(gain) / error))
    return Gain(gain, max(gain - half, -1.0), min(gain + half, 1.0), p_value)


def verdict(
    gain: Gain, smallest_useful_gain: float
) -> Literal["adds", "adds nothing useful", "cannot tell"]:
    """What the interval rules out. A real gain that is surely too small to use is not useful."""
    if gain.ci_high < smallest_useful_gain:
        return "adds nothing useful"
    return "adds" if gain.ci_low > 0 else "cannot tell"
