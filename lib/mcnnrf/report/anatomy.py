"""Where a feature was measured, as far as its name says: electrode and band, or brain region."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

BANDS = ("delta", "theta", "prealpha", "alpha", "beta", "gamma")
NO_BAND = "other"
OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
FEWEST_CHANNELS = 3
NOT_A_REGION = re.compile(
    r"left|right|lh|rh|l|r|ctx|thickness|thick(avg|std)|(gray|grey)?vol(ume)?s?|surfarea|area"
    r"|(mean|gaus)?curv|mm[23]?|cm[23]?|ml"
)


@cache
def electrodes() -> dict[str, np.ndarray]:
    """The 10-10 electrodes in lower case, seen from above: nose up, and Fpz at distance 1."""
    from mne.channels import make_standard_montage

    places = {}
    for name, (x, y, z) in make_standard_montage("easycap-M1").get_positions()["ch_pos"].items():
        from_top, around = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
        places[name.lower()] = from_top * np.array([np.cos(around), np.sin(around)])
    return {name: place / np.hypot(*places["fpz"]) for name, place in places.items()}


def words_of(feature: str) -> list[str]:
    name = feature.partition(":")[2]
    return re.findall(r"[^\W_]+", name.lower())


def on_scalp(importance: pd.Series) -> pd.DataFrame:
    """Channels × bands of the EEG features, or nothing if the names carry no channels.

    A feature of several channels or bands, such as a coherence or a ratio, is shared equally.
    """
    rows = []
    for feature, value in importance[importance.index.str.startswith("eeg:")].items():
        words = [OLD_NAMES.get(word, word) for word in words_of(str(feature))]
        channels = [word for word in words if word in electrodes()]
        bands = [band for word in words if (band := word.rstrip("123")) in BANDS] or [NO_BAND]
        rows += [(c, b, value / (len(channels) * len(bands))) for c in channels for b in bands]
    table = pd.DataFrame(rows, columns=["channel", "band", "value"])
    # Columns that are merely numbered f1, f2, f3 are not a row of frontal electrodes.
    if table["channel"].map(lambda name: name[0]).nunique() < 2:
        return pd.DataFrame()
    sums = table.groupby(["channel", "band"])["value"].sum().unstack()
    shown = [band for band in (*BANDS, NO_BAND) if band in sums]
    return sums[[band for band in shown if sums[band].count() >= FEWEST_CHANNELS]]


def region_of(features: Sequence[str]) -> dict[str, str]:
    """Each MRI feature's name without its side and measure: `lh_insula_area` is `mri:insula`."""
    found = {}
    for feature in features:
        if feature.startswith("mri:"):
            region = " ".join(w for w in words_of(feature) if not NOT_A_REGION.fullmatch(w))
            found[feature] = f"mri:{region}" if region else feature
    return found
