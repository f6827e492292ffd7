"""Turn a seed into everything random about one fit. NumPy draws it, so every device agrees."""

import keras
import numpy as np

from mcnnrf.architecture import Fit
from mcnnrf.networks.loop import BETA_1, BETA_2, Data, Plan, State
from mcnnrf.networks.network import DROPOUT, HEAD_WEIGHTS, HIDDEN
from mcnnrf.outcomes.folds import balanced_weights

CONSTANT_KERNEL = 0.1


def glorot_normal(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """As Keras draws it: a normal cut at two deviations, with variance 2 / (fan in + fan out)."""
    fans = np.prod(shape[:-2]) * sum(shape[-2:])
    values = random.standard_normal(int(np.prod(shape)), np.float32)
    outside = np.flatnonzero(np.abs(values) > 2)
    while len(outside):
        values[outside] = random.standard_normal(len(outside), np.float32)
        outside = outside[np.abs(values[outside]) > 2]
    return values.reshape(shape) * np.float32(np.sqrt(2 / fans) / 0.87962566)


def initial_state(template: State, fit: Fit, random: np.random.Generator) -> State:
    """Weights that a layer starts from a constant keep it; all others are drawn afresh."""
    weights = []
    for built in template.weights:
        if built.ndim == 3 and fit.settings.kernels == "constant":
            weights.append(np.full_like(built, CONSTANT_KERNEL))
        elif built.min() == built.max() and (built.ndim < 2 or built.size > 1):
            weights.append(built)
        else:
            weights.append(glorot_normal(built.shape, random))
    inherited = [w for branch in fit.branches for w in branch.weights[:-HEAD_WEIGHTS]]
    weights[: len(inherited)] = inherited
    untrained = [  # whole numbers are the seeds of random layers
        random.integers(2**30, size=built.shape).astype(built.dtype)
        if built.dtype.kind in "iu"
        else built
        for built in template.untrained
    ]
    return template._replace(weights=weights, untrained=untrained)


def steps_per_epoch(fit: Fit) -> int:
    return -(-len(fit.labels) // fit.settings.batch_size)


def make_plan(fit: Fit, random: np.random.Generator) -> Plan:
    """Shuffled batches for every epoch, and a last step that only applies the last update."""
    people, size, epochs = len(fit.labels), fit.settings.batch_size, fit.settings.epochs
    slots = np.arange(steps_per_epoch(fit) * size)
    order = random.permuted(np.tile(np.arange(people, dtype=np.int32), (epochs, 1)), axis=1)
    rows = order[:, slots % people].reshape(-1, size)
    real = np.tile(slots < people, epochs).reshape(-1, size)
    shares = real * balanced_weights(fit.labels)[rows] / real.sum(axis=1, keepdims=True)
    kept = random.random((*rows.shape, HIDDEN), np.float32) >= DROPOUT
    step = np.arange(1, len(rows) + 1)
    rates = fit.settings.learning_rate * np.sqrt(1 - BETA_2**step) / (1 - BETA_1**step)
    batches = (lengthened(part, len(rows) + 1) for part in (rows, shares.astype(np.float32), kept))
    return Plan(*batches, rates=np.append(0, rates).astype(np.float32))  # type: ignore[misc]


def lengthened(array: np.ndarray, length: int) -> np.ndarray:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def make_data(fit: Fit, capacity: int) -> Data:
    x, y = (lengthened(part.astype(np.float32), capacity) for part in (fit.x, fit.labels))
    return Data(x, y, np.float32(fit.settings.l2))


def as_numpy(structure: State) -> State:
    return keras.tree.map_structure(keras.ops.convert_to_numpy, structure)
