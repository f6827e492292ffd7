"""Catch data on another scale than the study's, such as volts for microvolts or cm³ for mm³.

Another hospital's data do differ, and real tables hold outliers, so the evidence needed depends
on how widely it is shared: by a whole family of columns, one column or person, or one cell.
"""

from collections.abc import Collection, Sequence

import numpy as np

from mcnnrf.cohort.values import looks_like_a_code
from mcnnrf.errors import InputError
from mcnnrf.saved.container import Arrays, take
from mcnnrf.tables.names import counted, examples

# The grades of a cell; 0 is ordinary or missing. A value that passes near zero looks RESCALED.
UNUSUAL, RESCALED, FAR, ABSURD = 1, 2, 3, 4
USUAL_REACH = 6.0  # standard deviations, for a file that does not give its own
FEW, MANY = 3, 10  # people or features, for a verdict on most of them


class Scale:
    """Two views of each feature: its value, and its size, the logarithm of its absolute value.

    Value shows a shift, as of log power in other units. Size shows a shrinking, which brings a
    widely spread volume to nearly zero, only two standard deviations from its mean.
    """

    def __init__(
        self,
        names: Sequence[str],
        families: Sequence[str],
        arrays: Arrays,
        volumes: Collection[str],
        logs: Collection[str],
    ) -> None:
        self.names, family = names, np.unique(families, return_inverse=True)[1]
        self.families = [np.flatnonzero(family == one) for one in range(family.max() + 1)]
        self.logged = take(arrays, "scale/logged", "bool", len(names))
        self.centre, self.spread, self.size, self.size_spread = (
            take(arrays, f"scale/{name}", "float64", len(names))
            for name in ("centre", "spread", "size", "size_spread")
        )
        arrays = {
            "scale/reach": np.full(len(names), USUAL_REACH),
            "scale/yes_or_no": np.zeros(len(names), bool),
            **arrays,
        }
        self.reach = take(arrays, "scale/reach", "float64", len(names))
        self.yes_or_no = take(arrays, "scale/yes_or_no", "bool", len(names))
        self.divided, self.in_logs = (np.isin(names, list(own)) for own in (volumes, logs))

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Standard scores. A spread of 0 stands for too few different values to judge by."""
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            z = (np.where(self.logged, np.log(np.abs(X)), X) - self.centre) / self.spread
        z[:, self.spread == 0] = np.nan
        return z

    def grades(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            z, size = self.scores(X), np.log(np.abs(X))
        ratio = size - self.size
        ratio[:, self.size_spread == 0] = 0
        # A skewed measure, such as coherence or lesion load, may well come to nearly nothing.
        faint = self.logged & (z < 0)
        distance, times = np.where(faint, 0, np.abs(z)), np.abs(ratio)
        odd_size = (times > np.maximum(3 * self.size_spread, np.log(8))) & (X != 0)
        grades = ((distance > 4) | ((X < 0) & self.logged)).astype(np.int8)
        grades[odd_size] = RESCALED
        grades[(distance > 10) | (odd_size & ((distance > 4) | (times > np.log(50))))] = FAR
        shrunk = (distance > 5) & (ratio < -np.log(50))
        vanished = faint & odd_size & (ratio < -np.log(1e8))
        sunk = (z < -20) & ~faint
        swollen = odd_size & ((z > 100) | ((z > 5) & (ratio > np.log(1000))))
        grades[shrunk | vanished | sunk | swollen | self._impossible(X, z, distance)] = ABSURD
        return grades

    def _impossible(self, X: np.ndarray, z: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """Cells like a code for a missing value: typed, and beyond anyone or of the wrong sign."""
        given = X.copy()
        given[:, self.in_logs] = np.exp(X[:, self.in_logs].clip(max=700))
        whole = np.isclose(given, given.round(), rtol=1e-12, atol=0)
        coded = distance > self.reach + 1
        coded[coded] = [looks_like_a_code(value) for value in given[coded]]
        far = distance > np.where(whole | self.divided, 2, 8) * np.maximum(self.reach, 4)
        positive = self.logged | ((self.centre > 2 * self.spread) & (z < -3))
        negative = (X < 0) & ~self.in_logs & (self.divided | (whole & positive))
        coded |= self.yes_or_no & ((X < 0) | (X > 2))  # the study may lack two copies of an allele
        coded |= self.divided & ~self.logged & (z < -5)  # dividing has hidden how it was typed
        return coded | far | negative | ((X == 0) & ~self.logged & ~self.in_logs & (z < -6))

    def check(self, X: np.ndarray, grades: np.ndarray) -> np.ndarray:
        """Refuse a table on another scale; else return the cells that bar single people."""
        known = ~np.isnan(X)
        enough = known.sum(axis=0).clip(FEW, MANY)  # a handful of people must all agree
        columns, shifted = (_most((grades >= low).T, known.T, enough) for low in (FAR, UNUSUAL))
        columns |= _most((grades >= RESCALED).T, known.T, MANY)
        cells = grades == ABSURD
        for at in self.families:
            columns[at] |= shifted[at] & _most(shifted[at], known[:, at].any(axis=0))
            far = grades[:, at] >= FAR
            cells[:, at] |= far & _most(far, known[:, at])[:, None]
        if not columns.any() and cells.any(axis=1).all():
            columns = cells.any(axis=0)
        if not len(wrong := np.flatnonzero(columns)):
            return cells
        first = wrong[0]
        here = np.median(X[grades[:, first] > 0, first])
        there = np.exp(self.centre[first]) if self.logged[first] else self.centre[first]
        raise InputError(
            f"The data are on another scale than the study's in {counted(len(wrong), 'column')}: "
            f"{examples(np.array(self.names)[wrong], 10)}. After the study's transforms, the "
            f"first is about {here:.3g} here and was about {there:.3g} there. Nobody was scored. "
            "Check the units (volts or microvolts, cm³ or mm³, per cent or fractions), logarithms "
            "and codes for missing values. If the values are right, name the columns with --accept."
        )


def _most(odd: np.ndarray, known: np.ndarray, fewest: int | np.ndarray = FEW) -> np.ndarray:
    """Along the last axis: whether more than half of the known ones are odd, and enough."""
    count = odd.sum(axis=-1)
    return (count >= fewest) & (count > known.sum(axis=-1) / 2)
