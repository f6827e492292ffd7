"""Figures for the answers and for the validity checks."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcnnrf.analyses import clinical
from mcnnrf.analyses.answer import Answer
from mcnnrf.analyses.permutation import PermutationTest
from mcnnrf.analyses.sites import LEFT_OUT, WITHIN
from mcnnrf.report.style import GREY, colour, panels

CALIBRATION_AND_DECISIONS = (
    "Left: honest probabilities lie on the diagonal. Right: the higher line is the better guide."
)
SCHEMES = {WITHIN: "Fitted within each site", LEFT_OUT: "Fitted elsewhere"}


def added_value(answers: Sequence[Answer]) -> Figure:
    """Each question's gain with its interval, beside the bar that it is judged by."""
    figure, (ax,) = panels(1, 7, 1.5 + 0.5 * len(answers))
    ax.axvline(0, color="black", linewidth=0.8, label="No change")
    several_outcomes, labels, bars = len({one.outcome for one in answers}) > 1, [], set()
    for place, answer in enumerate(answers):
        asked, tint = answer.asked, colour(answer.asked.headline[0])
        bar, style, name = asked.analysis.smallest_useful_gain, "--", "Smallest useful gain"
        if asked.margin is not None:
            bar, style, name = -asked.margin, ":", "Margin of a replacement"
        label = None if name in bars else name
        ax.plot([bar, bar], [place - 0.4, place + 0.4], style, color=GREY, label=label)
        bars.add(name)
        ax.plot([answer.ci_low, answer.ci_high], [place, place], color=tint, linewidth=2.5)
        ax.plot(answer.gain, place, "o", color=tint, markersize=8)
        text = f"{answer.outcome}: {answer.question}" if several_outcomes else answer.question
        labels.append(textwrap.fill(text, 36, max_lines=3, placeholder="…"))
    ax.set_yticks(range(len(answers)), labels)
    metric = answers[0].asked.outcome.metric_title
    ax.set(xlabel=f"Change in {metric}, with 95% interval", ylim=(len(answers) - 0.5, -0.5))
    ax.margins(x=0.15)
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def forest(rows: pd.DataFrame) -> Figure:
    """One question's gain at each site, with a panel for each scheme."""
    schemes, count = rows.groupby("scheme", sort=False), rows["site"].nunique()
    figure, axes = panels(
        len(schemes), 7 / len(schemes), 1.6 + 0.27 * count, sharex=True, sharey=True
    )
    for ax, (scheme, own) in zip(axes, schemes, strict=True):
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.hlines(range(count), own["ci_low"], own["ci_high"], color="black", linewidth=1.2)
        sizes = 10 + 60 * own["people"] / own["people"].max()
        ax.scatter(own["gain"], range(count), sizes, color="black", marker="s")
        for place in np.flatnonzero(own["gain"].isna()):
            ax.text(0, place, " too few in one group", color=GREY, fontsize=8, va="center")
        names = [
            f"{textwrap.fill(r.site, 24, max_lines=1)} ({r.people:,})" for r in own.itertuples()
        ]
        ax.set_yticks(range(count), names)
        ax.set(title=SCHEMES[str(scheme)], xlabel="Change in AUC, with 95% interval")
    axes[0].set(ylim=(count - 0.5, -0.5), ylabel="Site (records)")
    return figure


def _by_model(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """Each model with a marker and a line of its own, since two may have similar colours."""
    models = list(table.groupby("model", sort=False))
    for at, (model, rows) in enumerate(models, 1 - len(models)):
        yield str(model), rows, ("o-", "s--", "^-.")[-at % 3]


def calibration_and_decisions(predictions: pd.DataFrame, prevalence: float, group: str) -> Figure:
    figure, (calibrated, decided) = panels(2, 4.0, 3.7)
    for model, rows, line in _by_model(predictions):
        curve, tint = clinical.calibration(rows), colour(str(model))
        label = f"{model}, Brier {clinical.brier_score(rows):.3f}"
        calibrated.plot(curve["predicted"], curve["observed"], line, color=tint, label=label)
        benefit = clinical.decision_curve(rows, prevalence)
        decided.plot(benefit["value"], line[1:], color=tint, label=model)
        _band(decided, benefit.index, benefit, tint)
    calibrated.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    calibrated.set(xlabel="Predicted probability", ylabel=f"Observed share of {group}")
    calibrated.set(title="Calibration, groups weighted equally", ylim=(0, 1.15))
    calibrated.legend(loc="upper left")
    everyone = clinical.decision_curve(predictions.assign(probability=1.0), prevalence)
    decided.plot(everyone["value"], color=GREY, linewidth=0.6, label="Act on everyone")
    decided.axhline(0, color=GREY, linestyle=":", label="Act on no one")
    decided.set(xlabel="Risk at which one would act", ylabel="Net benefit, with 95% interval")
    decided.set(title=f"Decision curve at {prevalence:.0%} prevalence")
    decided.set_ylim(-0.15 * prevalence, 1.25 * prevalence)
    decided.legend(loc="upper right")
    return figure


def _band(ax: Axes, x: Any, rows: pd.DataFrame, tint: str) -> None:
    ax.fill_between(x, rows["ci_low"], rows["ci_high"], color=tint, alpha=0.12, linewidth=0)


def _lines_with_intervals(ax: Axes, table: pd.DataFrame, x: str) -> None:
    for model, rows, line in _by_model(table):
        tint = colour(str(model))
        _band(ax, rows[x], rows, tint)
        ax.plot(rows[x], rows["value"], line, color=tint, label=model)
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
        table = aucs.assign(level=aucs["condition"].map({"": 0} | levels))
        _lines_with_intervals(ax, table.dropna(subset="level"), "level")
        ax.set(xlabel=label)
        ax.label_outer()
    axes[0].legend(loc="lower left")
    return figure


def permutations(test: PermutationTest, model: str) -> Figure:
    figure, (ax,) = panels(1, 5, 3.0)
    ax.hist(test.null, bins=24, color="#BBBBBB", label="Shuffled diagnoses")
    ax.axvline(test.observed, color=colour(model), linewidth=2, label="Real diagnoses")
    ax.set(xlabel=textwrap.fill(f"Cross-validated AUC of {model}", 60), ylabel="Permutations")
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
