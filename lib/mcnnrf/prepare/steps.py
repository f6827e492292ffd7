"""Let a linear model's covariates act in any shape."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

PEOPLE_PER_STEP = 12
MOST_STEPS = 60


class Steps(TransformerMixin, BaseEstimator):
    """Adds, for each of `columns`, yes-or-no steps at its training quantiles.

    A sum of steps can follow a threshold, a U, or the codes of categories in any order.
    """

    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = columns

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        most = int(np.clip(len(X) // PEOPLE_PER_STEP, 8, MOST_STEPS))
        self.edges_ = {}
        for name in self.columns:
            values = X[name].dropna().to_numpy()
            if len(np.unique(values)) > max(most, min(len(X) // 5, MOST_STEPS)):
                values = np.quantile(values, np.linspace(0, 1, most + 2), method="lower")
            self.edges_[name] = np.unique(values)[:-1]
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        steps, names = [X.to_numpy()], list(X.columns)
        for name, edges in self.edges_.items():
            values = X[[name]].to_numpy()
            steps.append(np.where(np.isnan(values), np.nan, values > edges))
            names += [f"{name} > step {number}" for number in range(len(edges))]
        return pd.DataFrame(np.hstack(steps), X.index, pd.Index(names, object), copy=False)
