import io

import numpy as np
import pandas as pd
import pytest

from mcnnrf.analyses.importance import ranked
from mcnnrf.report.anatomy import electrodes, on_scalp, region_of
from mcnnrf.report.explanation import importance_bars, scalp_maps


def test_pairs_and_ratios_are_shared_and_old_names_are_understood():
    values = {"logpower_alpha_O1": 1, "coherence_alpha_O1_O2": 4, "Alpha1 T3": 8, "peak": 100}
    values |= {"ratio_theta_alpha_Fz": 16}
    sums = on_scalp(pd.Series(values).add_prefix("eeg:"))
    assert sums.to_dict() == {"alpha": {"fz": 8, "o1": 3, "o2": 2, "t7": 8}}


@pytest.mark.parametrize(
    "names", [["eeg:x"], ["mri:O1"], [f"eeg:f{n}" for n in range(20)], ["eeg:alpha_O1", "eeg:Fz"]]
)
def test_no_map_without_channels(names):
    assert on_scalp(pd.Series(1.0, names)).empty


def test_left_is_left_and_the_nose_is_up():
    sums = pd.DataFrame({"alpha": 0.0}, ["f3", "f4", "p3", "p4", "cz"])
    sums.loc["p3"] = 1
    image = scalp_maps(sums).axes[0].images[0]
    pixels, (left, right, back, front) = image.get_array(), image.get_extent()
    row, column = np.unravel_index(np.nanargmax(pixels), pixels.shape)
    assert image.origin == "lower"
    assert np.linspace(left, right, pixels.shape[1])[column] < 0
    assert np.linspace(back, front, pixels.shape[0])[row] < 0
    assert electrodes()["fpz"] == pytest.approx([0, 1], abs=1e-6)


def test_three_midline_channels_make_a_map():
    sums = on_scalp(pd.Series(0.0, ["eeg:alpha_Fz", "eeg:alpha_Cz", "eeg:alpha_Pz"]))
    assert scalp_maps(sums).axes[0].get_title() == "alpha"


def test_regions_join_sides_and_measures():
    names = ["mri:lh_insula_thickness", "mri:rh_insula_area", "mri:Left-Hippocampus", "mri:volume"]
    assert list(region_of([*names, "eeg:x"]).values()) == [
        "mri:insula",
        "mri:insula",
        "mri:hippocampus",
        "mri:volume",
    ]


@pytest.mark.parametrize("name", ["<b>", "a_b$%$", "x:y", "=1+1"])
def test_one_feature_of_any_name_is_drawn(name):
    figure = importance_bars(ranked(pd.DataFrame([[0.5, -0.1]], [f"eeg:{name}"])), {"eeg": "EEG"})
    figure.savefig(io.BytesIO(), dpi=30)
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == [name]
