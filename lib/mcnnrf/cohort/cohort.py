"""The people of a study, with everything that the analysis may know about them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

MODALITIES = ("eeg", "mri")


@dataclass(frozen=True)
class Cohort:
    """One row per id in every table, in the same order."""

    features: pd.DataFrame
    """Floats named `eeg:…`, `mri:…` and `covariate:…`; a modality someone lacks is all NaN."""
    labels: pd.Series
    """1 for a patient, 0 for a control."""
    groups: pd.Series
    """Integer codes; rows of one person or family share one, and are never split apart."""
    covariates: pd.DataFrame
    """The covariates as the participants table gives them, for describing the cohort."""
    site: pd.Series | None = None
    sex: pd.Series | None = None
    group_names: tuple[str, str] = ("control", "patient")
    exclusions: pd.Series = field(default_factory=lambda: pd.Series(dtype=str))
    """Why each id that is in a table, but not in the cohort, was left out."""
    caveat: str = ""
    """One short line that goes wherever this cohort's numbers appear, such as "Simulated"."""
    credit: str = ""
    notes: tuple[str, ...] = ()
    """What was done to the tables, in sentences without ids."""
    checksums: dict[str, str] = field(default_factory=dict)
    best_auc: dict[str, float] = field(default_factory=dict)
    """Simulated cohorts only: the best possible AUC from `eeg`, `mri` and `both`."""
    planted: tuple[str, ...] = ()
    """Simulated cohorts only: the features that carry the signal."""
    recipe: dict[str, Any] = field(default_factory=dict)
    """Plain JSON, without paths or ids: how to turn new people's tables into these features."""

    def __len__(self) -> int:
        return len(self.labels)

    def block(self, name: str) -> pd.DataFrame:
        """The columns of `eeg`, `mri` or `covariate`."""
        return self.features.loc[:, self.features.columns.str.startswith(f"{name}:")]

    def has(self, modality: str) -> np.ndarray:
        return self.block(modality).notna().to_numpy().any(axis=1)

    @property
    def is_paired(self) -> np.ndarray:
        return self.has("eeg") & self.has("mri")

    @property
    def paired(self) -> Self:
        """The people with both modalities, on whom all models are compared."""
        keep = self.is_paired
        return self if keep.all() else self.subset(keep)

    def subset(self, keep: np.ndarray) -> Self:
        return self._with_tables(lambda table: table.loc[keep])

    def without_ids(self) -> Self:
        numbered = self._with_tables(lambda table: table.reset_index(drop=True))
        return replace(numbered, exclusions=self.exclusions.reset_index(drop=True))

    def _with_tables(self, change: Callable) -> Self:
        names = ("features", "labels", "groups", "covariates", "site", "sex")
        tables = {name: getattr(self, name) for name in names}
        return replace(self, **{n: change(t) for n, t in tables.items() if t is not None})
