"""The paper's preparation of one modality, fitted once for all the models that share it."""

import uuid
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler

from mcnnrf.models.reuse import NETWORKS, digest
from mcnnrf.prepare.gaps import with_even_gaps
from mcnnrf.prepare.impute import WeightedKNNImputer
from mcnnrf.prepare.select import MRMRSelector
from mcnnrf.settings import Selection


def preparation(selection: Selection, trees: int = 200, seed: int = 0) -> Pipeline:
    """Fill missing cells, scale to [0, 1], and keep the best features in mRMR order."""
    selector = MRMRSelector(
        selection.criterion, selection.max_features, selection.width, trees, seed
    )
    return Pipeline(
        [
            ("impute", WeightedKNNImputer(selection.neighbours)),
            ("scale", MinMaxScaler(clip=True)),
            ("select", selector),
        ]
    )


class Prepared(NamedTuple):
    """A fitted preparation."""

    pipeline: Pipeline
    key: str

    def transform(self, X: np.ndarray) -> np.ndarray:
        key = (self.key, digest(X))
        return NETWORKS.results(
            [key], [X], lambda _: [self.pipeline.transform(X)], lambda x: x.nbytes
        )[0]


class Request(NamedTuple):
    X: np.ndarray
    columns: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    selection: Selection
    trees: int
    seed: int

    def fit(self) -> tuple[Prepared, np.ndarray]:
        pipeline = preparation(self.selection, self.trees, self.seed)
        X = with_even_gaps(self.X[:, self.columns], self.labels)
        x = pipeline.fit_transform(X, self.labels, select__groups=self.groups)
        return Prepared(pipeline, uuid.uuid4().hex), x.astype(np.float32)


def prepare(
    requests: Sequence[Request], spread: Callable = map
) -> list[tuple[Prepared, np.ndarray]]:
    """Each request's fitted preparation, and its training rows prepared."""
    tables = {id(request.X): request.X for request in requests}
    digests = {identity: digest(table) for identity, table in tables.items()}
    return NETWORKS.results(
        [(digests[id(r.X)], digest(r.columns, r.labels, r.groups), *r[4:]) for r in requests],
        requests,
        lambda new: spread(Request.fit, new),
        lambda done: done[0].pipeline["impute"].donors_.nbytes + done[1].nbytes,
    )
