"""The features of a simulated cohort: names, units, what they share, and what disease does."""

from dataclasses import dataclass
from itertools import combinations, islice, zip_longest
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import expit, logit

T = TypeVar("T")


class Feature(NamedTuple):
    name: str
    link: str  # how a standard score becomes the unit: "linear", "log" or "logit"
    typical: float
    spread: float
    disease: float  # direction and relative size of the change in patients
    ageing: float


@dataclass(frozen=True)
class Catalogue:
    features: list[Feature]
    nuisance: np.ndarray
    """Features × factors: loadings on variation that has nothing to do with the diagnosis."""

    def column(self, field: str) -> np.ndarray:
        return np.array([getattr(feature, field) for feature in self.features])

    def in_units(self, scores: np.ndarray) -> np.ndarray:
        """Standard scores as measurements. Each map is increasing, so no information is lost."""
        link, typical = self.column("link"), self.column("typical")
        values = scores * self.column("spread")
        linear, log, share = link == "linear", link == "log", link == "logit"
        values[:, linear] += typical[linear]
        values[:, log] = typical[log] * np.exp(values[:, log])
        values[:, share] = expit(logit(typical[share]) + values[:, share])
        return values


def _words(text: str) -> list[str]:
    return text.split()


def _in_turn(lists: list[list[T]], count: int) -> list[T]:
    """The first `count` items, taking one from each list in turn, then regrouped by list."""
    turns = (item for row in zip_longest(*lists) for item in enumerate(row) if item[1] is not None)
    return [item for _, item in sorted(islice(turns, count), key=lambda pair: pair[0])]


# Typical log10 power and share of power, then the change in patients (slowing) and with age.
BANDS = {
    "delta": (1.0, 0.30, 0.0, 0.10),
    "theta": (0.6, 0.15, 1.0, 0.15),
    "alpha": (0.9, 0.30, -0.9, -0.15),
    "beta": (0.5, 0.17, -0.6, 0.0),
    "gamma": (-0.2, 0.05, 0.0, 0.0),
}
# Ordered so that any first few span the scalp, the measures and the bands.
TEN_TWENTY = _words("O1 T7 Fz O2 P4 C3 T8 F4 P7 Cz P3 F7 P8 Fp2 Pz C4 F3 F8 Fp1")
FAMILIES = [
    tuple(family.split("_"))
    for family in _words(
        """logpower_alpha relpower_theta coherence_alpha logpower_beta relpower_alpha
        logpower_theta coherence_theta relpower_delta relpower_beta logpower_delta coherence_beta
        logpower_gamma relpower_gamma coherence_delta coherence_gamma"""
    )
]


def _scalp() -> dict[str, tuple[float, float]]:
    """10-10 channels on a grid from -1 to 1: left to right, back to front."""
    places: dict[str, tuple[float, float]] = {}
    for row, front in zip(_words("PO P CP C FC F AF"), np.linspace(-0.75, 0.75, 7), strict=True):
        for mark, right in zip("7531z2468", np.linspace(-1, 1, 9), strict=True):
            places[(row.replace("C", "T") if mark in "78" else row) + mark] = (right, front)
    for row, end in (("O", -1.0), ("Fp", 1.0)):
        places |= {row + "1": (-0.3, end), row + "z": (0.0, end), row + "2": (0.3, end)}
    return places


def eeg_catalogue(count: int) -> Catalogue:
    scalp = _scalp()
    families = FAMILIES[: max(2, count // 8)]
    if count > 1000:
        families = families + [("wpli", band) for band in BANDS]
    channels = TEN_TWENTY + [name for name in scalp if name not in TEN_TWENTY and count > 1900]
    pairs = sorted(combinations(channels, 2), key=lambda pair: max(map(channels.index, pair)))
    centres = np.array([(x, y) for x in (-0.7, 0.7) for y in (-0.8, 0.0, 0.8)])
    nearness = {
        name: np.exp(-((centres - at) ** 2).sum(axis=1) / 0.8) for name, at in scalp.items()
    }
    # Slowing shows most over the back and the sides of the head.
    affected = {name: max(-y, 0.8 * abs(x) * (y <= 0)) for name, (x, y) in scalp.items()}
    by_family: list[list[tuple[str, str, tuple[str, ...]]]] = [
        [
            (measure, band, where)
            for where in ([(name,) for name in channels] if "power" in measure else pairs)
        ]
        for measure, band in families
    ]
    features = [Feature("dominant_frequency_posterior", "linear", 9.7, 0.9, -1.0, -0.25)]
    # Axis 1: amplitude, spectrum shape, coupling. Axis 2: each band, then all. Axis 3: region.
    nuisance = np.zeros((count, 3, len(BANDS) + 1, len(centres) + 1))
    nuisance[0, 1, 1:3, -1] = -0.25, 0.25
    for row, (measure, band, where) in enumerate(_in_turn(by_family, count - 1), start=1):
        power, share, slowing, ageing = BANDS[band]
        name, at = "_".join([measure, band, *where]), list(BANDS).index(band)
        region = np.mean([nearness[channel] for channel in where], axis=0)
        pattern = np.append(0.8 * region / np.linalg.norm(region), 1.0)
        reach = min(affected[channel] for channel in where)
        change = slowing * reach * (reach >= 0.5)
        if measure == "logpower":
            features.append(Feature(name, "linear", power, 0.35, 0.8 * change, ageing))
            nuisance[row, 0, -1], nuisance[row, 1, at] = 0.45 * pattern, 0.4 * pattern
        elif measure == "relpower":
            features.append(Feature(name, "logit", share, 0.55, change, ageing))
            nuisance[row, 1, :-1] = -0.12 * pattern
            nuisance[row, 1, at] = 0.55 * pattern
        else:
            distance = np.hypot(*np.subtract(scalp[where[0]], scalp[where[1]]))
            typical = 0.15 + 0.45 * np.exp(-distance) * (measure == "coherence")
            change = 0.7 * change * (band == "alpha")
            features.append(Feature(name, "logit", typical, 0.6, change, -0.05))
            nuisance[row, 2, -1], nuisance[row, 2, at] = 0.3 * pattern, 0.4 * pattern
    return Catalogue(features, nuisance[:, nuisance.any(axis=0)])


# Typical mm³ and the change in patients.
STRUCTURES = {
    "Hippocampus": (3700, -1.0),
    "Amygdala": (1450, -0.8),
    "Lateral-Ventricle": (15000, 0.5),
    "Thalamus": (6600, 0.0),
    "Caudate": (3400, 0.0),
    "Inf-Lat-Vent": (650, 0.7),
    "Putamen": (4400, 0.0),
    "Pallidum": (1850, 0.0),
    "Accumbens-area": (450, 0.0),
    "VentralDC": (3800, 0.0),
    "Cerebellum-Cortex": (50000, 0.0),
    "Cerebellum-White-Matter": (13500, 0.0),
    "choroid-plexus": (800, 0.0),
}
MIDLINE = {
    "Brain-Stem": 20500,
    "3rd-Ventricle": 1600,
    "4th-Ventricle": 1800,
    "CSF": 1200,
    "CC_Posterior": 950,
    "CC_Anterior": 850,
}
# The Desikan-Killiany atlas, a lobe to a line; temporal, parietal, frontal, occipital, cingulate.
LOBES = [
    """entorhinal middletemporal parahippocampal inferiortemporal fusiform superiortemporal
    temporalpole bankssts transversetemporal""",
    "precuneus postcentral inferiorparietal superiorparietal supramarginal",
    """precentral superiorfrontal rostralmiddlefrontal caudalmiddlefrontal parsopercularis
    parstriangularis parsorbitalis lateralorbitofrontal medialorbitofrontal paracentral
    frontalpole""",
    "pericalcarine lingual cuneus lateraloccipital",
    "insula isthmuscingulate posteriorcingulate caudalanteriorcingulate rostralanteriorcingulate",
]
THINNING = {
    "entorhinal": -0.95,
    "middletemporal": -0.65,
    "inferiortemporal": -0.6,
    "parahippocampal": -0.55,
    "fusiform": -0.5,
    "inferiorparietal": -0.5,
    "precuneus": -0.5,
}


def mri_catalogue(count: int) -> Catalogue:
    """Each feature loads on a global factor, a regional one, and one shared with its twin."""
    volumes, cortex, extra = [], [], []
    for name, (size, change) in STRUCTURES.items():
        fluid = "Vent" in name and name != "VentralDC"
        shape = ("log", size, 0.42, change, 0.4) if fluid else ("log", size, 0.13, change, -0.3)
        volumes += [
            (Feature(f"{side}-{name}_volume", *shape), "size", f"fluid {fluid}", name)
            for side in ("Left", "Right")
        ]
    for name, size in MIDLINE.items():
        feature = Feature(f"{name}_volume", "log", size, 0.2, 0.0, 0.0)
        volumes.append((feature, "size", "midline", name))
    parcels = [(name, lobe) for lobe, names in enumerate(LOBES) for name in _words(names)]
    parcels.sort(key=lambda parcel: _words(LOBES[parcel[1]]).index(parcel[0]))
    for name, lobe in parcels:
        change, mm = THINNING.get(name, 0.0), (2.8, 2.25, 2.5, 1.9, 2.6)[lobe]
        for side in ("lh", "rh"):
            thickness = Feature(f"{side}_{name}_thickness", "linear", mm, 0.07 * mm, change, -0.25)
            area = Feature(f"{side}_{name}_area", "log", 2200, 0.14, 0.0, -0.1)
            volume = Feature(f"{side}_{name}_volume", "log", 2200 * mm, 0.15, 0.6 * change, -0.2)
            cortex.append((thickness, "thickness", f"lobe {lobe}", name))
            extra += [(one, "size", f"area {lobe}", f"area {name}") for one in (area, volume)]
    rows = (volumes[:2] + _in_turn([cortex, volumes[2:]], count - 2) + extra)[:count]
    for vertex in range(count - len(rows)):  # a surface map, for tables wider than any atlas
        feature, whole, region, twin = cortex[vertex % len(cortex)]
        name = f"{feature.name[:2]}_vertex{vertex:05d}_thickness"
        feature = feature._replace(name=name, disease=0.6 * feature.disease)
        rows.append((feature, whole, region, twin))
    nuisance = []
    for level, loading in enumerate((0.45, 0.35, 0.45), start=1):
        _, factor = np.unique([row[level] for row in rows], return_inverse=True)
        nuisance.append(loading * np.eye(factor.max() + 1)[factor])
    return Catalogue([row[0] for row in rows], np.hstack(nuisance))
