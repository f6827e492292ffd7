"""Which columns are volumes, which grow with the head; and which head sizes are possible."""

import re
from collections.abc import Iterable
from statistics import NormalDist

import numpy as np
import pandas as pd

from mcnnrf.tables.names import name_key

ICV = re.compile(
    r"([es]tiv|(estimated|segmented)totalintracranial|(total)?intracranial|e?icv|(sb)?tiv)(vol|volume)?"
)
SIDE = "(left|right|lh|rh|l|r)?"
# FreeSurfer's aseg tables name a volume by its structure alone.
STRUCTURE = re.compile(
    SIDE
    + "(lateralventricle|inflatvent|cerebellum(whitematter|cortex)|cerebral(whitematter|cortex)"
    "|thalamus(proper)?\\*?|caudate|putamen|pallidum|(whole)?hippocampus|amygdala|accumbens(area)?"
    "|ventraldc|vessel|choroidplexus|(non)?wmhypointensities|x?(3rd|4th|5th)ventricle|ventricles"
    "|brainstem|csf|opticchiasm|cc(mid)?(anterior|central|posterior)|unsegmentedwhitematter"
    "|wholebrain)" + SIDE
)
VOLUME_WORDS = {"vol", "volume", "volumes", "mm3", "cm3", "ml", "nvox"}
RATIO_WORDS = {"ratio", "norm", "normalised", "normalized", "adj", "adjusted", "percent", "pct"}
RATIO_WORDS |= {"%", "fraction", "relative", "asymmetry", "z", "icv", "tiv", "etiv"}
OTHER_MEASURES = re.compile(r"thick|area|surf|curv|fold|gyri|holes|vert|intensity|mean|std|depth")
SKULL_LITRES = (0.8, 2.5)


def is_icv(name: str) -> bool:
    return bool(ICV.fullmatch(name_key(re.sub(r"\s*[(\[].*", "", name))))


def is_segmented(head_size: str) -> bool:
    """FreeSurfer 8's sTIV is another measure than eTIV, and neither stands in for the other."""
    return name_key(head_size).startswith(("stiv", "segmented"))


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("³", "3")).lower()
    return set(re.findall(r"[a-z]+3?|%", spaced))


def is_volume(name: str) -> bool:
    words = _words(name)
    if is_icv(name) or words & RATIO_WORDS:
        return False
    key = name_key(name)
    whole_brain = re.search(r"(seg|mask|cortex|matter|gray|tentorial|choroid)vol", key)
    return bool(
        words & VOLUME_WORDS
        or STRUCTURE.fullmatch(key)
        or (whole_brain and not key.endswith("etiv"))
        or re.match(r"(wm|ctx)[-_.][lr]h[-_.][a-z]+$", name.lower())
    )


def icv_columns(names: Iterable[str]) -> list[str]:
    return [name for name in names if is_icv(name)]


def unnamed_volumes(table: pd.DataFrame, head: pd.Series) -> list[str]:
    """Columns that their names leave open, and that are as large as volumes or grow like them."""
    open_names = [
        name
        for name in table.columns[table.min() >= 0]
        if not (is_volume(name) or is_icv(name) or _words(name) & RATIO_WORDS)
        and not OTHER_MEASURES.search(name.lower())
    ]
    ranks = table[open_names].rank(pct=True)
    if ranks.empty or head.nunique() < 2:
        return []
    z = ranks.corrwith(head.rank()) * np.sqrt(ranks[head.notna()].count())
    large = (head.median() > 1e5) & (table[open_names].median() > 300)
    return list(ranks.columns[large | (z > -NormalDist().inv_cdf(0.001 / len(open_names)))])


def unnamed_head_size(table: pd.DataFrame) -> str | None:
    """The largest column, if it has the size and the spread of skulls, in mm³ or cm³."""
    medians = table.median()
    name = medians.idxmax()
    litres = medians[name] / (1e6 if medians[name] > 1e4 else 1e3)
    quartiles = table[name].quantile([0.25, 0.75]).to_numpy() / max(medians[name], 1)
    if not (1.25 < litres < 1.8 and 0.05 < np.ptp(quartiles) < 0.3):
        return None
    # Beside a skull, most structures are small, and some grow with it.
    rest = table.drop(columns=name)
    inside = medians[rest.columns].median() < medians[name] / 10
    grows = any(map(is_volume, rest.columns)) or unnamed_volumes(rest, table[name])
    return str(name) if inside and grows else None


def inside_the_skull(volumes: pd.DataFrame, head: pd.Series) -> list[str]:
    """Those that are smaller than the head in most people; none if the units differ."""
    shares = volumes.div(head.where(head > 0), axis=0).median()
    return [] if shares.max() > 1.5 else list(shares.index[shares < 0.95])


def like_a_skull(head: np.ndarray) -> np.ndarray:
    """In litres, cm³ or mm³."""
    sizes = head[:, None] / [1, 1e3, 1e6]
    return ((sizes >= SKULL_LITRES[0]) & (sizes <= SKULL_LITRES[1])).any(axis=1)


def impossible(head: np.ndarray, inside: np.ndarray, skull: bool = True) -> np.ndarray:
    """Head sizes that are not positive, less than what they contain, or no size for a `skull`."""
    wrong = (head <= 0) | (inside > head[:, None]).any(axis=1)
    return wrong | (~like_a_skull(head) & ~np.isnan(head)) if skull else wrong
