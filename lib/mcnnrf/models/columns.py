"""Which columns of X belong to which modality."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcnnrf.cohort.columns import positions_by_block
from mcnnrf.errors import InputError
from mcnnrf.study import COVARIATE
from mcnnrf.tables.names import suggestion

Columns = Mapping[str, Sequence[int] | slice] | None


def find_blocks(estimator: Any, wanted: Sequence[str] | None) -> dict[str, np.ndarray]:
    """Column positions of each wanted block, for an estimator that has just validated X.

    They come from the estimator's `columns`, else from names such as `eeg:alpha_O1`. A model of
    one block takes the whole of an X that has neither. None stands for all but the covariates.
    """
    if isinstance(wanted, str) or (wanted is not None and not len(wanted)):
        raise InputError(f"modalities must be a list of names; got {wanted!r}.")
    positions = np.arange(estimator.n_features_in_)
    if estimator.columns is not None:
        found = {name: positions[where] for name, where in estimator.columns.items()}
    else:
        found = positions_by_block(tuple(getattr(estimator, "feature_names_in_", [])))
        if wanted and len(wanted) == 1 and not found:
            found = {wanted[0]: positions}
    wanted = wanted or [name for name in found if name != COVARIATE] or ["modality"]
    for name in wanted:
        if not len(found.get(name, [])):
            raise InputError(
                f"X has no {name} columns.{suggestion(name, found)} Name them '{name}:…' in a "
                f"DataFrame, or give their positions, as in columns={{'{name}': slice(0, 500)}}."
            )
    return {name: found[name] for name in wanted}
