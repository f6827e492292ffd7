"""Comparisons put into words and tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mcnnrf.evaluation.comparison import Gain, compare, verdict
from mcnnrf.evaluation.confounds import SITE_DECIDES
from mcnnrf.report.tables import estimate, p_value


def gain_in_words(gain: Gain) -> str:
    numbers = f"{gain.gain:+.3f} (95% interval {gain.ci_low:+.3f} to {gain.ci_high:+.3f}"
    return f"{numbers}, {p_value(gain.p_value)})".replace("-", "−")


def verdict_sentence(
    gain: Gain,
    smallest_useful_gain: float,
    has_covariates: bool,
    site_auc: float | None = None,
    strict: Gain | None = None,
) -> str:
    """The answer to "does EEG add to MRI?". A yes must also hold in `confounds.strict_gain`."""
    base = "MRI and the covariates" if has_covariates else "MRI"
    found = verdict(gain, smallest_useful_gain)
    cannot_tell = f"This cohort cannot tell whether EEG adds to {base}."
    answer, reason = {
        "adds": (f"EEG adds to {base} in this cohort.", ""),
        "adds nothing useful": (
            f"EEG adds nothing useful to {base} in this cohort.",
            f" The smallest useful gain, {smallest_useful_gain:g}, is ruled out.",
        ),
        "cannot tell": (
            cannot_tell,
            f" Neither no gain nor a useful one ({smallest_useful_gain:g}) is ruled out.",
        ),
    }[found]
    if found == "adds" and strict is not None and strict.ci_low <= 0:
        answer = cannot_tell
        reason = (
            " But EEG may only be measuring site or a missing covariate: once those are allowed "
            f"for, the change is {gain_in_words(strict)}."
        )
    sentence = f"{answer} Adding EEG changes the AUC by {gain_in_words(gain)}.{reason}"
    if site_auc is not None and site_auc >= SITE_DECIDES:
        return (
            f"Site all but determines the diagnosis here (alone, its AUC is {site_auc:.2f}), so "
            "the accuracy cannot be credited to disease, and neither can any gain. "
            f"At face value: {sentence}"
        )
    return sentence


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's correction, which holds the chance of any false alarm in a family of tests."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def _p_cell(p: float) -> str:
    return p_value(p).removeprefix("p ").removeprefix("= ")


def comparisons_table(
    predictions: pd.DataFrame, pairs: Mapping[str, tuple[str, str]]
) -> pd.DataFrame:
    """A row per named (model, reference) pair whose models are both in `predictions`."""
    present = set(predictions["model"])
    gains = {
        name: compare(predictions, *pair) for name, pair in pairs.items() if set(pair) <= present
    }
    raw = np.array([gain.p_value for gain in gains.values()])
    return pd.DataFrame(
        {
            "Comparison": list(gains),
            "Gain in AUC (95% interval)": [estimate(*gain[:3]) for gain in gains.values()],
            "p": [_p_cell(p) for p in raw],
            "p, Holm": [_p_cell(p) for p in holm(raw)],
        }
    )


def auc_table(table: pd.DataFrame, *by: str) -> pd.DataFrame:
    """Rows with value, ci_low and ci_high, laid out as `by` and one column of text."""
    cells = [
        "too few in one group" if np.isnan(ends[0]) else estimate(*ends)
        for ends in table[["value", "ci_low", "ci_high"]].to_numpy(float)
    ]
    return table[list(by)].rename(columns=str.capitalize).assign(**{"AUC (95% interval)": cells})


def operating_table(points: pd.DataFrame, specificity: float) -> pd.DataFrame:
    aim = {"0.5": "probability 0.5", "for specificity": f"aimed at {specificity:.0%} specificity"}
    return pd.DataFrame(
        {
            "Model": points["model"],
            "Cut-off": points["cutoff"].map(aim),
            "Sensitivity": [estimate(*ends) for ends in points["sensitivity"]],
            "Specificity": [estimate(*ends) for ends in points["specificity"]],
            "Balanced accuracy": points["balanced_accuracy"],
            "PPV": points["ppv"],
            "NPV": points["npv"],
        }
    )
