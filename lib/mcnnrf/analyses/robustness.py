"""Ways to spoil the test people's data, for `evaluate(..., conditions=)`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcnnrf.errors import InputError


@dataclass(frozen=True)
class Noise:
    """Add Gaussian noise of `level` times each feature's spread among the training people."""

    level: float

    def __call__(
        self, test: pd.DataFrame, train: pd.DataFrame, random: np.random.Generator
    ) -> pd.DataFrame:
        spread = train.std().fillna(0).to_numpy()
        return test + self.level * spread * random.standard_normal(test.shape)


@dataclass(frozen=True)
class Gaps:
    """Empty this share of the cells, at random."""

    level: float

    def __call__(
        self, test: pd.DataFrame, train: pd.DataFrame, random: np.random.Generator
    ) -> pd.DataFrame:
        return test * np.where(random.random(test.shape) < self.level, np.nan, 1)


@dataclass(frozen=True)
class Without:
    """Empty a whole modality."""

    modality: str

    def __call__(
        self, test: pd.DataFrame, train: pd.DataFrame, random: np.random.Generator
    ) -> pd.DataFrame:
        if not (own := test.columns.str.startswith(f"{self.modality}:")).any():
            raise InputError(f"The cohort has no modality {self.modality!r} to empty.")
        return test * np.where(own, np.nan, 1)
