"""Figures that explain the final model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mcnnrf.report.anatomy import electrodes
from mcnnrf.report.figures import shortened
from mcnnrf.report.style import GREY, colour, panels

AXIS = "Held-out importance (log-odds)"
HEAD = 0.095  # metres, as MNE draws it


def importance_bars(table: pd.DataFrame, titles: Mapping[str, str], top: int = 20) -> Figure:
    """The first rows of `importance.ranked`: mean and spread, and how often each one helps."""
    rows = table.head(top)
    figure = Figure(figsize=(7.4, 1.3 + 0.22 * max(len(rows), 2)), layout="constrained")
    bars, steady = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1))
    names, places = rows["name"].str.partition(":"), np.arange(len(rows))
    modalities = names[0].map(lambda name: titles.get(name, "Covariates"))
    for modality in modalities.unique():
        own, tint = (modalities == modality).to_numpy(), colour(modality)
        bars.barh(places[own], rows["importance"][own], color=tint, alpha=0.75, label=modality)
        steady.barh(places[own], 100 * rows["helps"][own], color=tint, alpha=0.75)
    bars.hlines(places, rows["low"], rows["high"], color="black", linewidth=0.8)
    bars.axvline(0, color=GREY, linewidth=0.6)
    labels = names[2].where(names[2] != "", modalities)
    bars.set_yticks(places, labels.map(shortened), fontsize=8)
    bars.set(xlabel=AXIS, ylim=(len(rows) - 0.4, -0.6))
    steady.axvline(50, color=GREY, linewidth=0.8, linestyle="--")
    steady.set(xlabel="Folds where it helps (%)", xlim=(0, 100))
    if modalities.nunique() > 1 and (names[2] != "").any():
        figure.legend(loc="outside upper center", ncols=3)
    return figure


def scalp_maps(sums: pd.DataFrame) -> Figure:
    """A head for each column of `anatomy.on_scalp`, all on one colour scale."""
    from mne.viz import plot_topomap

    figure, axes = panels(sums.shape[1], 1.5, 2.3)
    figure.set_figwidth(figure.get_figwidth() + 1.2)
    limit = float(sums.abs().max(axis=None)) or 1.0
    for ax, (band, values) in zip(axes, sums.items(), strict=True):
        values = values.dropna()
        image, _ = plot_topomap(
            values.to_numpy(),
            0.85 * HEAD * np.array([electrodes()[channel] for channel in values.index]),
            axes=ax,
            sphere=HEAD,
            extrapolate="head",
            border=0,  # no importance is made up where there is no electrode
            image_interp="linear",  # cubic would overshoot into the opposite colour
            contours=0,
            cmap="RdBu_r",
            vlim=(-limit, limit),
            show=False,
        )
        ax.set_title(str(band))
    figure.colorbar(image, ax=axes, label="Importance (log-odds)", shrink=0.7)
    return figure
