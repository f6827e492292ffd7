"""What the models share: checking a table that may have missing cells."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from mcnnrf.prepare.binary import BinaryClassifier, two_classes


class IncompleteDataClassifier(BinaryClassifier):
    def _training_data(
        self, X: Any, y: Any, groups: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """X as floats, y as 0 and 1, and the groups as an array."""
        values = _floats(X)
        validate_data(self, X, y, skip_check_array=True)
        check_consistent_length(values, y, groups)
        self.classes_, labels = two_classes(column_or_1d(y, warn=True))
        return values, labels, None if groups is None else np.asarray(groups)

    def _new_data(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        values = _floats(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags


def _floats(X: Any) -> np.ndarray:
    if isinstance(X, pd.DataFrame):  # scikit-learn would inspect it column by column
        X = X.to_numpy(dtype=float, na_value=np.nan)
    return check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", input_name="X")
