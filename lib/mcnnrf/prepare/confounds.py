"""Regress covariates and site out of the features."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mcnnrf.cohort.columns import is_covariate
from mcnnrf.errors import InputError
from mcnnrf.outcomes.classifier import two_classes

RIDGE = 1e-6  # only so that a confound which never varies among controls gets no weight


class ConfoundRemover(TransformerMixin, BaseEstimator):
    """Subtract from each feature what the `covariate:…` columns predict of it, and drop those.

    The regression is fitted on the training controls (the first class). Fitted on patients too,
    it would remove the part of the disease that goes with age or site. Missing cells stay missing.
    """

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        values, y = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", [])
        self.is_confound_ = np.array([is_covariate(name) for name in names], dtype=bool)
        if not self.is_confound_.any():
            raise InputError("X must be a DataFrame with at least one 'covariate:…' column.")
        controls = values[two_classes(y)[1] == 0]
        confounds = pd.DataFrame(controls[:, self.is_confound_])
        self.centre_ = confounds.mean().fillna(0).to_numpy()
        self.scale_ = confounds.std().where(confounds.nunique() > 1, np.inf).to_numpy()
        design = np.column_stack([np.ones(len(controls)), self._standardised(controls)])
        features = controls[:, ~self.is_confound_]
        # One least-squares fit per feature, each on the controls who have it.
        products = np.einsum("ij,ik->ijk", design, design)
        grams = np.tensordot((~np.isnan(features)).astype(float), products, (0, 0))
        moments = np.nan_to_num(features).T @ design
        penalty = np.diag([1e-12] + [RIDGE] * (design.shape[1] - 1))
        self.coef_ = np.linalg.solve(grams + penalty, moments[..., None])[:, 1:, 0]
        return self

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((values[:, self.is_confound_] - self.centre_) / self.scale_)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=False)
        adjusted = values[:, ~self.is_confound_] - self._standardised(values) @ self.coef_.T
        return pd.DataFrame(adjusted, X.index, self.get_feature_names_out(), copy=False)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self.feature_names_in_[~self.is_confound_]
