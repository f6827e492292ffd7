"""The area under the ROC curve, for many columns of scores at once."""

import numpy as np
from numpy.typing import ArrayLike


def auc(labels: ArrayLike, scores: ArrayLike) -> np.ndarray:
    """The chance that a patient outscores a control, ties counting half; one per column."""
    patient, values = np.asarray(labels) == 1, np.asarray(scores, dtype=float)
    if values.ndim > 1:
        return np.array([auc(patient, column) for column in values.T])
    controls, patients = np.sort(values[~patient]), values[patient]
    beaten = controls.searchsorted(patients, "left") + controls.searchsorted(patients, "right")
    return beaten.sum() / np.float64(2 * len(patients) * len(controls))
