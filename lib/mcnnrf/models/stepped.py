"""A model whose covariates may act in any shape."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from mcnnrf.outcomes.classifier import BinaryClassifier

PEOPLE_PER_STEP = 12
MOST_STEPS = 60


class Stepped(BinaryClassifier):
    """`model`, with each of `columns` also given as yes-or-no steps at its training quantiles.

    A sum of steps can follow a threshold, a U, or the codes of categories in any order.
    """

    chooses_columns = learns_from_partial_rows = True

    def __init__(self, model: Any, columns: Sequence[str]) -> None:
        self.model, self.columns = model, columns

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        most = int(np.clip(len(X) // PEOPLE_PER_STEP, 8, MOST_STEPS))
        self.edges_ = {}
        for name in self.columns:
            values = X[name].dropna().to_numpy()
            if len(np.unique(values)) > max(most, min(len(X) // 5, MOST_STEPS)):
                values = np.quantile(values, np.linspace(0, 1, most + 2), method="lower")
            self.edges_[name] = np.unique(values)[:-1]
        self.model_ = clone(self.model).fit(self._with_steps(X), y, groups)
        self.classes_ = self.model_.classes_
        return self

    def _with_steps(self, X: pd.DataFrame) -> pd.DataFrame:
        steps, names = [X.to_numpy()], list(X.columns)
        for name, edges in self.edges_.items():
            values = X[[name]].to_numpy()
            steps.append(np.where(np.isnan(values), np.nan, values > edges))
            names += [f"{name} > step {number}" for number in range(len(edges))]
        return pd.DataFrame(np.hstack(steps), columns=pd.Index(names, object), copy=False)

    def _probability(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(self._with_steps(X))[:, 1]
