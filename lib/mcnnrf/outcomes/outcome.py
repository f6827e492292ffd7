"""An outcome: what splits, comparisons and sentences need to know about the labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mcnnrf.cohort.cohort import Cohort
from mcnnrf.outcomes.auc import auc

Scorer = Callable[[ArrayLike, ArrayLike], np.ndarray]
"""`score(labels, predictions)`; higher is better."""


@dataclass(frozen=True)
class Outcome:
    """One diagnosis against another."""

    name: str
    negative: str
    positive: str

    metric: ClassVar[str] = "auc"
    """As in `answers.csv`."""
    metric_title: ClassVar[str] = "AUC"

    @property
    def task(self) -> str:
        """What a model does for this outcome, as in "a model of EEG can …"."""
        return f"tell {self.positive} from {self.negative}"

    @property
    def purpose(self) -> str:
        """The same, as in "EEG adds to MRI …"."""
        return f"in telling {self.positive} from {self.negative}"

    def score(self, labels: ArrayLike, predictions: ArrayLike) -> np.ndarray:
        return auc(labels, predictions)

    def strata(self, labels: ArrayLike) -> np.ndarray:
        """What every fold must have its share of."""
        return np.asarray(labels)


def outcome_of(cohort: Cohort) -> Outcome:
    negative, positive = cohort.group_names
    return Outcome(cohort.outcome_name or f"{positive} against {negative}", negative, positive)
