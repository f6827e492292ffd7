"""The study's final model, fitted on everyone."""

import base64
from typing import Any

import numpy as np

from mcnnrf.cohort.cohort import Cohort
from mcnnrf.cohort.names import suggestion
from mcnnrf.errors import InputError
from mcnnrf.evaluation.fold import fit_model, rows_of, seeded
from mcnnrf.evaluation.runner import Runner
from mcnnrf.evaluation.splits import seed_from
from mcnnrf.models import PAPER_MODELS, Stack, paper_model
from mcnnrf.saved.container import pack, unpack
from mcnnrf.saved.description import Layout
from mcnnrf.saved.export import FEWEST, Learned, described, layout_of, learned
from mcnnrf.saved.model import SavedModel
from mcnnrf.settings import Evaluation
from mcnnrf.study import Study


def final_model(study: Study) -> Any:
    """The unfitted model that the study names. Cheap, so a run can call it before it starts."""
    name, names = study.final_model.name, ["Stack", *PAPER_MODELS]
    if name not in names:
        raise InputError(
            f"`name` in [final_model] is {name!r}.{suggestion(name, names)} "
            f"It must be one of {', '.join(names)}."
        )
    if name == "Stack":
        return Stack()
    return paper_model(name, **study.selection.model_dump(), **study.network.model_dump())


def fit_final(runner: Runner, name: str, model: Any, settings: Evaluation) -> SavedModel:
    """Fit on everyone, through the cache; a network's grid is first searched on inner folds."""
    layout_of(model)
    splitter, seed = runner.splitter, seed_from(settings.seed, 8)
    split = splitter.split(("final", 0, 0), splitter.everyone, np.empty(0, int), seed)
    (chosen,) = runner.tune({name: model}, [split], settings.grid.model_dump(), settings.folds)
    model = seeded(model, seed).set_params(**chosen.get(name, {}))
    rows = splitter.everyone if isinstance(model, Stack) else split.train
    (text,) = runner.compute(_fit, [(model, rows)], "Final model")
    (features, layout), arrays = unpack(base64.b64decode(text))
    found = Learned(features, layout and Layout(**layout), dict(arrays))
    return described(found, runner.cohort, name)


def _fit(cohort: Cohort, model: Any, rows: np.ndarray) -> str:
    """What was learned, as text for the cache."""
    X, y, groups = rows_of(cohort, rows)
    if (rare := X.count().between(1, FEWEST - 1)).any():
        X = X * np.where(rare, np.nan, 1)
    features, layout, arrays = learned(fit_model(model, X, y, groups))
    return base64.b64encode(pack([features, layout and layout.model_dump()], arrays)).decode()
