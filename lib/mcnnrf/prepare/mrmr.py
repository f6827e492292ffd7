"""Maximum relevance, minimum redundancy ranking (Zhao, Anand and Wang 2019)."""

from collections.abc import Callable

import numpy as np
from scipy.special import entr

from mcnnrf.errors import InputError

CRITERIA = ("FCQ", "FCD", "MIQ")
REDUNDANCY_FLOOR = 1e-3  # keeps the quotient finite
LOOKAHEAD = 192  # likely next picks whose redundancies come from one matrix product

Redundancy = Callable[[np.ndarray], np.ndarray]


def mrmr_ranking(
    X: np.ndarray, labels: np.ndarray, count: int, criterion: str = "FCQ"
) -> np.ndarray:
    """Column positions of the best `count` features, best first. Constant columns never rank."""
    if criterion not in CRITERIA:
        raise InputError(f"criterion must be one of {', '.join(CRITERIA)}; got {criterion!r}.")
    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
    if not len(varying):
        return varying
    z = X.T[varying].astype(float, copy=False)  # a row per feature
    z -= z.mean(axis=1, keepdims=True)
    z /= np.sqrt(np.einsum("ij,ij->i", z, z))[:, None]
    relevance, redundancy_with = (_information if criterion == "MIQ" else _correlation)(z, labels)

    ranking: list[int] = []
    known: dict[int, np.ndarray] = {}
    score, summed = relevance.copy(), np.zeros(len(z))
    for chosen in range(1, min(count, len(z)) + 1):
        best = int(score.argmax())
        if best not in known:
            score[list(known)] = -np.inf
            likely = np.argsort(-score, kind="stable")[: min(LOOKAHEAD, count - chosen + 1)]
            likely = likely[score[likely] > -np.inf]
            rows = np.maximum(redundancy_with(likely), REDUNDANCY_FLOOR)
            known.update(zip(likely.tolist(), rows, strict=True))
        ranking.append(best)
        summed += known.pop(best)
        relevance[best] = -np.inf
        score = relevance - summed / chosen if criterion == "FCD" else relevance / summed
    return varying[ranking]


def _correlation(z: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, Redundancy]:
    """The F statistic against the label, and absolute correlation between features."""
    centred = labels - labels.mean()
    explained = (z @ centred) ** 2 / (centred @ centred)
    f_statistic = (len(labels) - 2) * explained / np.maximum(1 - explained, 1e-12)
    return f_statistic, lambda rows: np.abs(z[rows] @ z.T)


def _information(z: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, Redundancy]:
    """Mutual information, with each feature cut into three levels at ± half a deviation."""
    people = len(labels)
    level = np.digitize(z * np.sqrt(people), [-0.5, 0.5])
    states = [(level == value).astype(np.float32) for value in range(3)]

    def entropy(counts: list[np.ndarray]) -> np.ndarray:
        return np.sum([entr(count.astype(float) / people) for count in counts], axis=0)

    def shared_with(others: list[np.ndarray]) -> np.ndarray:
        joint = entropy([other @ state.T for other in others for state in states])
        return entropy([other.sum(axis=1) for other in others])[:, None] + own - joint

    own = entropy([state.sum(axis=1) for state in states])
    classes = [(labels == value).astype(np.float32)[None] for value in (0, 1)]
    return shared_with(classes)[0], lambda rows: shared_with([state[rows] for state in states])
