"""Any scikit-learn classifier, held to the same rules as our own models."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import BaseCrossValidator, GridSearchCV, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from mcnnrf.cohort.columns import is_covariate, positions_by_block
from mcnnrf.errors import InputError
from mcnnrf.outcomes.classifier import BinaryClassifier
from mcnnrf.study import COVARIATE


class WholeGroups(BaseCrossValidator):
    """`cv`, dealing out whole people or families instead of rows.

    `codes` are those of all training rows, for estimators that pass no groups to their `cv`.
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, cv: Any, codes: np.ndarray) -> None:
        self.cv, self.codes = cv, codes

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple]:
        if groups is None and len(y) != len(self.codes):
            raise InputError(
                "This cohort has relatives or repeat visits, and the model nests a `cv` where "
                "scikit-learn cannot tell it who they are. Remove one level of tuning."
            )
        codes = self.codes if groups is None else groups
        units, first, unit = np.unique(codes, return_index=True, return_inverse=True)
        labels = np.asarray(y)[first]
        cv = check_cv(self.cv, labels, classifier=True)
        for sides in cv.split(units, labels, units if _takes_groups(cv, "split") else None):
            yield tuple(np.flatnonzero(np.isin(unit, side)) for side in sides)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return check_cv(self.cv).get_n_splits() if y is None else len([*self.split(X, y, groups)])


class Guest(BinaryClassifier):
    """`model` on the modalities' columns, with relatives kept together in its inner folds.

    It gets the covariates if `covariates` is set, or if one of its parameters names them. If it
    refuses missing cells, they are filled with the training means.
    """

    def __init__(self, model: Any, covariates: bool = False) -> None:
        self.model, self.covariates = model, covariates

    def fit(self, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> Self:
        named = COVARIATE in str(self.model.get_params())
        self.columns_ = [name for name in X if self.covariates or named or not is_covariate(name)]
        self.modalities_ = tuple(positions_by_block(tuple(self.columns_)))
        self.means_ = X[self.columns_].mean().fillna(0).to_numpy()
        self.classes_ = np.unique(y)
        self.model_ = self._on(X, lambda table: _fit(clone(self.model), table, y, groups))
        return self

    def _on(self, X: pd.DataFrame, action: Callable[[pd.DataFrame], Any]) -> Any:
        table = X[self.columns_]
        try:
            return action(table)
        except ValueError as error:
            # Asking is the only way to know: a pipeline's tags do not say whether it imputes.
            if "NaN" not in str(error):
                raise
        filled = np.where(table.isna(), self.means_, table)
        return action(pd.DataFrame(filled, table.index, table.columns))

    def _probability(self, X: pd.DataFrame) -> np.ndarray:
        if hasattr(self.model_, "predict_proba"):
            return self._on(X, self.model_.predict_proba)[:, 1]
        return expit(self._on(X, self.model_.decision_function))


def _takes_groups(thing: Any, method: str) -> bool:
    return bool(get_routing_for_object(thing).consumes(method, ["groups"]))


def _fit(model: Any, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray) -> Any:
    related, parameters = len(np.unique(groups)) < len(groups), model.get_params()
    splitters = {
        name: WholeGroups(cv, groups)
        for name, cv in parameters.items()
        if name.split("__")[-1] == "cv"
        and not isinstance(cv, str)
        and (related or _takes_groups(cv, "split"))
    }
    parts = [part for part in (model, *parameters.values()) if isinstance(part, BaseEstimator)]
    grouped = [part for part in parts if hasattr(part, "fit") and has_fit_parameter(part, "groups")]
    if not (splitters or grouped):
        return model.fit(X, y)
    with config_context(enable_metadata_routing=True):
        for part in grouped:
            part.set_fit_request(groups=True)
        model.set_params(**splitters)
        for part in parts:
            if isinstance(part, StackingClassifier) and _takes_groups(part, "fit"):
                # It hands `groups` on to its last step unasked. A search of nothing accepts them.
                last = (
                    LogisticRegression() if part.final_estimator is None else part.final_estimator
                )
                part.final_estimator = GridSearchCV(last, {}, cv=WholeGroups(2, groups))
        return model.fit(X, y, **({"groups": groups} if _takes_groups(model, "fit") else {}))
