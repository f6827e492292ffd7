"""Stack, the recommended model: late fusion of linear learners, tuned without inner refits."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit

from mcnnrf.errors import InputError
from mcnnrf.models.columns import BLOCKS, Columns, find_blocks
from mcnnrf.models.families import family_positions
from mcnnrf.models.incomplete import IncompleteDataClassifier
from mcnnrf.models.stacking import LEARNERS, fit_weights


class Stack(IncompleteDataClassifier):
    """One score per modality, combined on held-out scores into log-odds for equal priors.

    Cells may be NaN, and a person may lack whole modalities, in training and in prediction.

    Parameters
    ----------
    modalities : any of "eeg", "mri" and "covariate".
    columns : positions of each modality's columns, for an X without names like `eeg:…`.
    specificity : the specificity that `cutoff_` aims at.
    learners : any of "dense", "families", "clusters", "sparse" and "cross"; for ablations.

    Attributes
    ----------
    weights_ : `Weights`, the whole fitted state as named arrays. It holds no training row.
    cutoff_ : the probability above which that specificity is reached, from held-out scores.
    """

    def __init__(
        self,
        modalities: Sequence[str] = ("eeg", "mri"),
        columns: Columns = None,
        specificity: float = 0.9,
        learners: Sequence[str] = LEARNERS,
    ) -> None:
        self.modalities = modalities
        self.columns = columns
        self.specificity = specificity
        self.learners = learners

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows that share a value of `groups` are always left out together."""
        for name, allowed in (("modalities", BLOCKS), ("learners", LEARNERS)):
            given = getattr(self, name)
            if not len(given) or not set(given) <= set(allowed):
                raise InputError(f"{name} must be a list of some of {allowed}; got {given!r}.")
        if not 0 < self.specificity < 1:
            raise InputError(f"specificity must be between 0 and 1; got {self.specificity!r}.")
        X, labels, groups = self._training_data(X, y, groups)
        blocks = find_blocks(self, self.modalities)
        names = getattr(self, "feature_names_in_", None)
        families = {
            name: family_positions(tuple(names[columns]))
            for name, columns in blocks.items()
            if names is not None and name != "covariate"
        }
        self.weights_ = fit_weights(
            X, labels, groups, blocks, families, self.learners, self.specificity
        )
        return self

    @property
    def cutoff_(self) -> float:
        return float(self.weights_.cutoff)

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds of the second class; 0 for someone who has none of the modalities."""
        X = self._new_data(X)
        return self.weights_.log_odds(X)

    def contributions(self, X: Any) -> np.ndarray:
        """People × features: each one's share of the log-odds, 0 for a missing cell.

        A row sums to the person's log-odds minus `baseline`.
        """
        X = self._new_data(X)
        return self.weights_.contributions(X)

    def baseline(self, X: Any) -> np.ndarray:
        """The log-odds of someone with each person's modalities and average features."""
        X = self._new_data(X)
        return self.weights_.intercept[self.weights_.patterns(X)]

    def _probability(self, X: Any) -> np.ndarray:
        return expit(self.decision_function(X))
