"""A model that reads some modalities within each batch, such as each scanner."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from mcnnrf.outcomes.classifier import BinaryClassifier

BATCH = "batch:number"


class ByBatch(BinaryClassifier):
    """`model`, with `modalities` standardised by the training people of each person's batch.

    The column `BATCH` numbers the batches. One of under 5 people takes everyone's mean and spread.
    """

    chooses_columns = learns_from_partial_rows = True

    def __init__(self, model: Any, modalities: Sequence[str]) -> None:
        self.model, self.modalities = model, modalities

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        self.columns_ = X.columns.str.startswith(tuple(f"{name}:" for name in self.modalities))
        table = X.loc[:, self.columns_]
        by_batch = table.groupby(X[BATCH])
        enough = by_batch.count() >= 5
        self.usual_ = table.mean(), table.std()
        self.own_ = by_batch.mean().where(enough), by_batch.std().where(enough)
        self.model_ = clone(self.model).fit(self._standardised(X), y, groups)
        self.classes_ = self.model_.classes_
        return self

    def _standardised(self, X: pd.DataFrame) -> pd.DataFrame:
        mean, spread = (
            np.where(np.isnan(rows := own.reindex(X[BATCH]).to_numpy()), usual, rows)
            for own, usual in zip(self.own_, self.usual_, strict=True)
        )
        values = X.to_numpy(copy=True)
        values[:, self.columns_] = (values[:, self.columns_] - mean) / np.where(
            spread > 0, spread, np.inf
        )
        return pd.DataFrame(values, columns=X.columns, copy=False)

    def _probability(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(self._standardised(X))[:, 1]
