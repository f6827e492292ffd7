"""A model behind one step of preparation. Unlike in a Pipeline, it is still told the groups."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from mcnnrf.outcomes.classifier import BinaryClassifier


class After(BinaryClassifier):
    chooses_columns = learns_from_partial_rows = True

    def __init__(self, step: Any, model: Any) -> None:
        self.step, self.model = step, model

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        self.step_ = clone(self.step)
        self.model_ = clone(self.model).fit(self.step_.fit_transform(X), y, groups)
        self.classes_ = self.model_.classes_
        return self

    def _probability(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(self.step_.transform(X))[:, 1]
