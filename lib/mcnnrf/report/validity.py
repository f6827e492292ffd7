"""Figures for the added value of EEG and for the validity checks."""

import textwrap
from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcnnrf.evaluation import clinical
from mcnnrf.evaluation.comparison import Gain
from mcnnrf.evaluation.permutation import PermutationTest
from mcnnrf.report.style import GREY, colour, panels


def added_value(gain: Gain, smallest_useful_gain: float, model: str) -> Figure:
    figure, (ax,) = panels(1, 6.4, 1.9)
    ax.axvline(0, color="black", linewidth=0.8, label="No gain")
    ax.axvline(smallest_useful_gain, color=GREY, linestyle="--", label="Smallest useful gain")
    ax.plot([gain.ci_low, gain.ci_high], [0, 0], color=colour(model), linewidth=2.5)
    ax.plot(gain.gain, 0, "o", color=colour(model), markersize=8, label="Gain, with 95% interval")
    ax.set(yticks=[], xlabel="Gain in AUC from adding EEG")
    ax.spines["left"].set_visible(False)
    ax.margins(x=0.15)
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def calibration_and_decisions(predictions: pd.DataFrame, prevalence: float) -> Figure:
    figure, (calibrated, decided) = panels(2, 4.0, 3.7)
    for model, rows in predictions.groupby("model", sort=False):
        curve, tint = clinical.calibration(rows), colour(str(model))
        label = f"{model}, Brier {clinical.brier_score(rows):.3f}"
        calibrated.plot(curve["predicted"], curve["observed"], "o-", color=tint, label=label)
        benefit = clinical.decision_curve(rows, prevalence)
        decided.plot(benefit, color=tint, label=model)
    calibrated.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    calibrated.set(xlabel="Predicted probability", ylabel="Observed share of patients")
    calibrated.set(title="Calibration, groups weighted equally", ylim=(0, 1.15))
    calibrated.legend(loc="upper left")
    everyone = clinical.decision_curve(predictions.assign(probability=1.0), prevalence)
    decided.plot(everyone, color=GREY, linestyle="--", label="Act on everyone")
    decided.axhline(0, color=GREY, linestyle=":", label="Act on no one")
    decided.set(xlabel="Risk at which one would act", ylabel="Net benefit")
    decided.set(title=f"Decision curve at {prevalence:.0%} prevalence")
    decided.set_ylim(-0.15 * prevalence, 1.25 * prevalence)
    decided.legend(loc="upper right")
    return figure


def _lines_with_intervals(ax: Axes, table: pd.DataFrame, x: str) -> None:
    for model, rows in table.groupby("model", sort=False):
        tint = colour(str(model))
        ax.fill_between(
            rows[x], rows["ci_low"], rows["ci_high"], color=tint, alpha=0.12, linewidth=0
        )
        ax.plot(rows[x], rows["value"], "o-", color=tint, label=model)
    ax.set(ylabel="AUC, with 95% interval")


def learning_curve(curve: pd.DataFrame) -> Figure:
    figure, (ax,) = panels(1, 5, 3.4)
    _lines_with_intervals(ax, curve, "people")
    ax.set(xlabel="Training people")
    ax.legend(loc="lower right")
    return figure


def robustness(aucs: pd.DataFrame, conditions: Mapping[str, object]) -> Figure:
    """A panel for each kind of condition that comes in levels."""
    axis = {"Noise": "Added noise (standard deviations)", "Gaps": "Share of cells emptied"}
    figure, axes = panels(2, 3.8, 3.2, sharey=True)
    for ax, (kind, label) in zip(axes, axis.items(), strict=True):
        levels = {
            n: getattr(c, "level", 0) for n, c in conditions.items() if type(c).__name__ == kind
        }
        table = aucs.assign(level=aucs["condition"].map({"As recorded": 0} | levels))
        _lines_with_intervals(ax, table.dropna(subset="level"), "level")
        ax.set(xlabel=label)
        ax.label_outer()
    axes[0].legend(loc="lower left")
    return figure


def permutations(test: PermutationTest) -> Figure:
    figure, (ax,) = panels(1, 5, 3.0)
    ax.hist(test.null, bins=24, color="#BBBBBB", label="Shuffled diagnoses")
    ax.axvline(test.observed, color=colour("Stack"), linewidth=2, label="Real diagnoses")
    ax.set(xlabel="Cross-validated AUC of Stack", ylabel="Permutations")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def leakage(table: pd.DataFrame) -> Figure:
    figure, axes = panels(2, 3.8, 3.4, sharey=True)
    tint, by_labels = colour("MCNNRF"), table.query("metric == 'auc'").groupby("labels", sort=False)
    for ax, (labels, rows) in zip(axes, by_labels, strict=True):
        bars = ax.bar(
            [textwrap.fill(name, 12) for name in rows["procedure"]],
            rows["value"],
            yerr=(rows[["ci_low", "ci_high"]].T - rows["value"].to_numpy()).abs().to_numpy(),
            color=[tint, "white", "white"],
            edgecolor=tint,
            hatch=["", "//", "xx"],
        )
        ax.bar_label(bars, fmt="%.2f", padding=2)
        ax.axhline(0.5, color=GREY, linestyle="--", linewidth=0.8)
        ax.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "chance", "0.75", "1"])
        ax.set(title=f"{labels} labels", ylim=(0, 1.1))
    axes[0].set(ylabel="AUC of MCNNRF (hatched: leaky)")
    return figure
