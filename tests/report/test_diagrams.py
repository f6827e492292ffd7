from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.patches import FancyBboxPatch

from mcnnrf.cohort.cohort import Cohort
from mcnnrf.report import diagrams

NETWORKS = [
    diagrams.eeg_network,
    diagrams.mri_network,
    diagrams.joint_attention,
    diagrams.whole_model,
]


def labels(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def assert_tidy(figure):
    """Each label is inside its box, no two boxes meet, and nothing leaves the page."""
    FigureCanvasAgg(figure).draw()
    (ax,) = figure.axes
    boxes = [p.get_window_extent() for p in ax.patches if isinstance(p, FancyBboxPatch)]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    for text in ax.texts:
        extent = text.get_window_extent()
        around = [box for box in boxes if box.overlaps(extent)]
        for frame in (*around, figure.bbox):
            assert all(frame.contains(*corner) for corner in extent.corners()), text.get_text()


def cohort_of(names=("control", "AD"), **fields):
    features = pd.DataFrame({"eeg:a": np.ones(50), "mri:b": np.ones(50)})
    features.index = [f"sub-{number}" for number in range(50)]
    features.iloc[23:36, 0] = features.iloc[[48, 49], 1] = np.nan
    diagnoses = pd.Series([0] * 30 + [1] * 20, features.index)
    return Cohort(features, diagnoses, diagnoses * 0, features[[]], group_names=names, **fields)


@pytest.mark.parametrize("draw", NETWORKS)
def test_nothing_overlaps_at_the_largest_width(draw):
    assert_tidy(draw(1024, 128))


def test_the_shapes_are_those_of_the_networks():
    from mcnnrf.architecture import Architecture
    from mcnnrf.networks.network import Network

    def shape(array):
        return " × ".join(map(str, array.shape[1:]))

    x = np.zeros((1, 2, 24), "float32")
    whole = Network(Architecture(("eeg", "mri"), 24, 12, fusion="joint"))
    maps = [branch(x[:, at]) for at, branch in enumerate(whole.branches)]
    for modality, draw, letter, own in zip(("eeg", "mri"), NETWORKS, "AB", maps, strict=False):
        head = Network(Architecture((modality,), 24, 12)).head
        shown = labels(draw(24, 12))
        assert f"{letter} = max-pool\n{shape(own)}" in shown
        assert f"Flatten\n{head[0].kernel.shape[0]}" in shown
        dense = [text for text in shown if text.endswith("\ntanh")]
        assert dense == [f"Dense {layer.units}\ntanh" for layer in head]
    shown = labels(diagrams.joint_attention(24, 12))
    assert f"Query Qa\n6 × {whole.fusion.queries[0].filters}" in shown
    assert f"Concatenate A, Ca, B and Cb\n{shape(whole.fusion(maps))}" in shown
    shown = labels(diagrams.whole_model(24, 12))
    assert f"Flatten\n{whole.head[0].kernel.shape[0]}" in shown
    assert f"The three hidden layers, stacked\n{shape(whole(x, inspect=True)['hidden'])}" in shown


def test_the_flow_counts_everyone_and_names_nobody():
    reasons = pd.Series({"x1": "no diagnosis", "x2": "another diagnosis", "x3": "no diagnosis"})
    assert labels(diagrams.exclusion_flow(cohort_of(exclusions=reasons))) == [
        "Ids in the tables: 53",
        "Left out: 3\nno diagnosis: 2\nanother diagnosis: 1",
        "In the cohort: 50",
        "Lacking a modality: 15\n\nNo EEG: 13\ncontrol: 7\nAD: 6\n\nNo MRI: 2",
        "With EEG and MRI: 35\ncontrol: 23\nAD: 12",
    ]


@pytest.mark.parametrize("name", ["<b>", "=1+1", "a_b$%", r"$\no{$"])
def test_group_names_stay_text(name):
    figure = diagrams.exclusion_flow(cohort_of(("control", name)))
    assert_tidy(figure)
    assert labels(figure)[-1].endswith(f"\n{name}: 12")


@pytest.mark.parametrize("name", ["mixed dementia or " * 20, "NORMAL COGNITION, MMSE OVER 26 " * 2])
def test_a_long_group_name_keeps_its_count_and_its_box(name):
    figure = diagrams.exclusion_flow(cohort_of(("control", name)))
    assert_tidy(figure)
    assert labels(figure)[-1].endswith("2")
