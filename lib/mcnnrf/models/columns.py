"""Which columns of X belong to which modality."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcnnrf.errors import InputError

Columns = Mapping[str, Sequence[int] | slice] | None
BLOCKS = ("eeg", "mri", "covariate")


def find_blocks(estimator: Any, wanted: Sequence[str]) -> dict[str, np.ndarray]:
    """Column positions of each wanted block, for an estimator that has just validated X.

    They come from the estimator's `columns`, else from names such as `eeg:alpha_O1`. A model of
    one block takes the whole of an X that has neither.
    """
    positions = np.arange(estimator.n_features_in_)
    if estimator.columns is not None:
        found = {name: positions[where] for name, where in estimator.columns.items()}
    else:
        names = getattr(estimator, "feature_names_in_", [])
        prefixes = np.array([name.partition(":")[0] for name in names], dtype=str)
        found = {name: positions[prefixes == name] for name in BLOCKS if name in prefixes}
        if not found and len(wanted) == 1:
            found = {wanted[0]: positions}
    for name in wanted:
        if not len(found.get(name, [])):
            raise InputError(
                f"X has no {name} columns. Name them '{name}:…' in a DataFrame, or give their "
                "positions, as in columns={'eeg': slice(0, 500), 'mri': slice(500, None)}."
            )
    return {name: found[name] for name in wanted}
