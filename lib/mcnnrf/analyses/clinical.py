"""What a model's predictions would mean in a clinic. Each takes one model's `cv` predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcnnrf.evaluation.metrics import count_metrics, outcomes, summarise
from mcnnrf.evaluation.runner import Results, Runner
from mcnnrf.evaluation.splits import Split
from mcnnrf.outcomes.folds import balanced_weights, stratified_folds

SLICES = 5


def confusion(predictions: pd.DataFrame) -> np.ndarray:
    """True positives, false negatives, false positives and true negatives in an average repeat."""
    counts = outcomes(predictions["label"], predictions["probability"]).sum(axis=0)
    return counts / predictions["repeat"].nunique()


def brier_score(predictions: pd.DataFrame) -> float:
    """With both groups weighted equally, as the probabilities assume; guessing scores 0.25."""
    labels = predictions["label"].to_numpy()
    squared = (predictions["probability"] - labels) ** 2
    return float(np.average(squared, weights=balanced_weights(labels)))


def calibration(predictions: pd.DataFrame, bins: int = 5) -> pd.DataFrame:
    """Predicted against observed share of patients, in equally full bins and equal groups."""
    table = predictions[["probability", "label"]].set_axis(["predicted", "observed"], axis=1)
    weight = pd.Series(balanced_weights(table["observed"].to_numpy()), table.index)
    place = np.ceil(bins * table["predicted"].rank(pct=True))
    sums = table.mul(weight, axis=0).groupby(place).sum()
    return sums.div(weight.groupby(place).sum(), axis=0).reset_index(drop=True)


def at_prevalence(probability: Any, prevalence: float) -> Any:
    """Bayes' rule, from equal groups to a clinic where `prevalence` are patients."""
    return (
        probability * prevalence / (probability * prevalence + (1 - probability) * (1 - prevalence))
    )


def decision_curve(predictions: pd.DataFrame, prevalence: float) -> pd.Series:
    """Net benefit (Vickers and Elkin 2006) of acting when the risk passes each threshold."""
    thresholds = np.linspace(0.02, 0.8, 40)
    acted = at_prevalence(predictions["probability"].to_numpy(), prevalence)[:, None] >= thresholds
    patient = predictions["label"].to_numpy() == 1
    harm = (1 - prevalence) * acted[~patient].mean(axis=0) * thresholds / (1 - thresholds)
    return pd.Series(prevalence * acted[patient].mean(axis=0) - harm, thresholds)


def predictive_values(sensitivity: float, specificity: float, prevalence: float) -> np.ndarray:
    """The positive and the negative predictive value; NaN if that result is never given."""
    right = np.array([sensitivity * prevalence, specificity * (1 - prevalence)])
    wrong = np.array([(1 - specificity) * (1 - prevalence), (1 - sensitivity) * prevalence])
    return np.divide(right, right + wrong, out=np.full(2, np.nan), where=right + wrong > 0)


def at_cutoff(results: Results) -> pd.DataFrame:
    """The predictions as 0 or 1, by the cut-off that each fold's Stack fixed in training."""
    place = ["model", "repeat", "fold"]
    merged = results.predictions.merge(results.diagnostics[[*place, "cutoff"]], on=place)
    return merged.assign(probability=(merged["probability"] > merged["cutoff"]).astype(float))


def operating_points(results: Results, prevalence: float) -> pd.DataFrame:
    """Each model's performance at probability 0.5, and at the cut-off for a chosen specificity."""
    rows = []
    for cutoff, table in (("0.5", results.predictions), ("for specificity", at_cutoff(results))):
        for model, own in table.groupby("model", sort=False):
            found = count_metrics(confusion(own))
            rates = float(found["sensitivity"]), float(found["specificity"])
            ends = summarise(own).set_index("metric")[["value", "ci_low", "ci_high"]]
            shares = [tuple(ends.loc[metric]) for metric in ("sensitivity", "specificity")]
            rows.append(
                [model, cutoff, *shares, np.mean(rates), *predictive_values(*rates, prevalence)]
            )
    names = ["model", "cutoff", "sensitivity", "specificity", "balanced_accuracy", "ppv", "npv"]
    return pd.DataFrame(rows, columns=names)


def learning_curve(runner: Runner, models: dict[str, Any], splits: Sequence[Split]) -> pd.DataFrame:
    """AUC on the same test people, with one fifth, two fifths … of the complete training people."""
    splitter = runner.splitter
    strata, groups = splitter.strata, splitter.groups
    fewest = min(splitter.most_folds(split.train) for split in splits)
    slices = min(SLICES, fewest // 3)  # three of each group is the least that can be tuned on
    curves = []
    for kept in range(1, max(slices, 1) + 1):
        smaller = []
        for split in splits:
            train = split.train
            if kept < slices:
                parts = stratified_folds(strata[train], groups[train], slices, split.seed)
                train = train[np.sort(np.concatenate([part for _, part in parts[:kept]]))]
            smaller.append(split._replace(train=train, partial=split.partial[:0]))
        metrics = summarise(runner.evaluate(models, smaller).predictions)
        people = np.mean([len(split.train) for split in smaller])
        curves.append(metrics.query("metric == 'auc'").assign(people=people))
    return pd.concat(curves, ignore_index=True)
