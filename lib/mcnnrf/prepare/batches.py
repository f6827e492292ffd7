"""Read some modalities within each batch, such as each scanner."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

BATCH = "batch:number"


class WithinBatches(TransformerMixin, BaseEstimator):
    """Standardises `modalities` by the training people of each person's batch.

    The column `BATCH` numbers the batches. One of under 5 people takes everyone's mean and spread.
    """

    def __init__(self, modalities: Sequence[str]) -> None:
        self.modalities = modalities

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.columns_ = X.columns.str.startswith(tuple(f"{name}:" for name in self.modalities))
        table = X.loc[:, self.columns_]
        by_batch = table.groupby(X[BATCH])
        enough = by_batch.count() >= 5
        self.usual_ = table.mean(), table.std()
        self.own_ = by_batch.mean().where(enough), by_batch.std().where(enough)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        mean, spread = (
            np.where(np.isnan(rows := own.reindex(X[BATCH]).to_numpy()), usual, rows)
            for own, usual in zip(self.own_, self.usual_, strict=True)
        )
        values = X.to_numpy(copy=True)
        values[:, self.columns_] = (values[:, self.columns_] - mean) / np.where(
            spread > 0, spread, np.inf
        )
        return pd.DataFrame(values, X.index, X.columns, copy=False)
