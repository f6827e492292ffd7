"""Feature families, such as alpha power or cortical thickness, from names or from the data."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

SMALLEST = 5
MOST = 30
OTHER = "other"
CLUSTERS = 8
COMPONENTS = 10
# A place on the head: anything numbered (O1, T7, 001), or a midline electrode.
PLACE = re.compile(r".*\d.*|(fp|af|f|fc|c|cp|p|po|o|i)z")
# Numbered, but sub-bands and not places.
SUB_BAND = re.compile(r"(delta|theta|alpha|beta|gamma)\d")


def find_families(names: Sequence[str]) -> tuple[str, ...]:
    """The family of each of one modality's columns; those that fit none are "other".

    A family is a name without its places (`relpower_theta_T7`: relpower_theta) or, where too
    few columns share that, the name's last word (`lh_entorhinal_thickness`: thickness).
    """
    words = [
        [
            word
            for word in re.findall(r"[^\W_]+", name.split(":", 1)[-1].lower())
            if SUB_BAND.fullmatch(word) or not PLACE.fullmatch(word)
        ]
        for name in names
    ]
    whole = ["_".join(parts) for parts in words]
    sizes = Counter(whole)
    keys = [key if sizes[key] >= SMALLEST else key.rpartition("_")[2] for key in whole]
    kept = {key for key, size in Counter(keys).most_common(MOST) if key and size >= SMALLEST}
    return tuple(key if key in kept else OTHER for key in keys)


@lru_cache(maxsize=16)
def family_positions(names: tuple[str, ...]) -> list[np.ndarray]:
    families = np.array(find_families(names))
    return [np.flatnonzero(families == family) for family in np.unique(families)]


def cluster_families(Z: np.ndarray, axes: np.ndarray) -> list[np.ndarray]:
    """Positions of columns that vary together: k-means on their leading principal loadings.

    It reads no label, and starts from columns far apart, so it needs no seed.
    """
    count = min(CLUSTERS, Z.shape[1] // (3 * SMALLEST))
    if count < 2:
        return []
    points = _directions(Z.T @ axes[:, -COMPONENTS:])
    # The start is the most typical column, so that the order of the columns plays no part.
    centres = points[[(points @ points.sum(axis=0)).argmax()]]
    varies = points.any(axis=1)
    for _ in range(count - 1):
        nearest = np.where(varies, (points @ centres.T).max(axis=1), np.inf)
        centres = np.vstack([centres, points[nearest.argmin()]])
    for _ in range(5):
        cluster = (points @ centres.T).argmax(axis=1)
        centres = _directions((cluster == np.arange(count)[:, None]) @ points)
    return [np.flatnonzero(cluster == one) for one in np.unique(cluster)]


def _directions(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)
