"""The same networks from stock Keras layers: the speed baselines, and the tests' reference."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from mcnnrf.architecture import Architecture
from mcnnrf.networks.schedule import glorot_normal, lengthened
from mcnnrf.outcomes.folds import balanced_weights


def stock_network(
    architecture: Architecture, l2: float = 1e-4, masked: bool = False
) -> tuple[keras.Model, keras.Model, list]:
    """The model, a view of its hidden layers, and its weights in the order of ours.

    With `masked`, the dropout mask is a second input.
    """
    made: list[layers.Layer] = []
    options = {
        "kernel_initializer": "glorot_normal",
        "bias_initializer": keras.initializers.Constant(0.1),
        "kernel_regularizer": keras.regularizers.L2(l2 / 2),
    }

    def conv(x: Any, size: int, filters: int = architecture.filters, act: Any = "tanh") -> Any:
        made.append(layers.Conv1D(filters, size, padding="same", activation=act, **options))
        return made[-1](x)

    def dense(x: Any, units: int, activation: str) -> Any:
        made.append(layers.Dense(units, activation, **options))
        return made[-1](x)

    def multi_pool(x: Any) -> Any:
        maximum, average = layers.MaxPooling1D(2)(x), layers.AveragePooling1D(2)(x)
        return conv(maximum, 2, x.shape[-1]) * conv(average, 2, x.shape[-1])

    def eeg(x: Any) -> Any:
        s1, s2 = x * conv(conv(x, 3), 3), x * conv(conv(x, 4), 4)
        if architecture.multi_pooling:
            s1, s2, x = multi_pool(s1), multi_pool(s2), layers.MaxPooling1D(2)(x)
        return layers.Concatenate()([s1 * s2, x])

    def mri(x: Any) -> Any:
        a1 = layers.Concatenate()([conv(x, 3) * conv(x, 4), conv(x, 4) * conv(x, 2)])
        return multi_pool(a1) if architecture.multi_pooling else a1

    def bimodal(a: Any, b: Any) -> list:
        return [layers.Attention()([a, b]) * a, layers.Attention()([b, a]) * b, a, b]

    def joint(a: Any, b: Any) -> list:
        _, positions, channels = a.shape
        qa, qb, ka, kb = (conv(x, 1, max(channels // 8, 1), None) for x in (a, b, a, b))
        va, vb = (conv(x, 1, channels, None) for x in (a, b))
        sa, sb = (ops.sigmoid(layers.Dot(2)(pair)) / positions for pair in ([qa, ka], [qb, kb]))
        return [a, layers.Dot(1)([sb, va]), b, layers.Dot(1)([sa, vb])]

    inputs = keras.Input((len(architecture.modalities), architecture.width))
    maps = [
        layers.MaxPooling1D(2)(
            {"eeg": eeg, "mri": mri}[name](conv(conv(inputs[:, i, :, None], 2), 2))
        )
        for i, name in enumerate(architecture.modalities)
    ]
    if fuse := {"bimodal": bimodal, "joint": joint}.get(str(architecture.fusion)):
        maps = fuse(*maps)
    hidden = layers.Flatten()(layers.Concatenate()(maps) if len(maps) > 1 else maps[0])
    stacked = []
    for units in (200, 150, 50) if architecture.modalities == ("mri",) else (150, 100, 50):
        hidden = dense(hidden, units, "tanh")
        stacked.append(hidden)
    mask = keras.Input((50,))
    output = dense(hidden * mask * 2 if masked else layers.Dropout(0.5)(hidden), 1, "sigmoid")
    model = keras.Model([inputs, mask] if masked else inputs, output)
    view = keras.Model(inputs, layers.Concatenate()(stacked))
    return model, view, [w for layer in made for w in layer.weights]


class PlainKeras:
    """A new model and `fit` for every fold."""

    def __init__(self, architecture: Architecture) -> None:
        self.architecture = architecture

    def start(self) -> None:
        self.model, self.hidden, self.weights = stock_network(self.architecture)
        self.model.compile("adam", "binary_crossentropy")

    def fit(self, x: np.ndarray, y: np.ndarray) -> None:
        weight = balanced_weights(y)
        self.model.fit(x, y, sample_weight=weight, batch_size=8, epochs=25, verbose=0)

    def apply(self, x: np.ndarray, hidden: bool = False) -> np.ndarray:
        return (self.hidden if hidden else self.model).predict(x, verbose=0)


class BestKeras(PlainKeras):
    """Compiled once with XLA, and the weights reset between folds.

    All epochs are shuffled beforehand and passed as one, with many steps per call, which is over
    twice as fast as an epoch per call. The steps are rounded down to whole calls and full batches,
    so that no other shape is ever compiled.
    """

    def __init__(self, architecture: Architecture, steps_per_execution: int = 25) -> None:
        self.model, self.hidden, self.weights = stock_network(architecture)
        self.model.compile(
            "adam", "binary_crossentropy", jit_compile=True, steps_per_execution=steps_per_execution
        )
        self.model.optimizer.build(self.model.trainable_variables)
        self.fresh = [np.array(variable) for variable in self.model.optimizer.variables]
        self.per_call, self.random = 8 * steps_per_execution, np.random.default_rng(0)

    def start(self) -> None:
        self.model.optimizer.set_weights(self.fresh)
        for weight in self.weights:
            kernel = weight.name == "kernel"
            weight.assign(
                glorot_normal(tuple(weight.shape), self.random)
                if kernel
                else np.full(weight.shape, 0.1)
            )

    def fit(self, x: np.ndarray, y: np.ndarray) -> None:
        order = np.concatenate([self.random.permutation(len(y)) for _ in range(25)])
        order = order[: len(order) // self.per_call * self.per_call]
        weight = balanced_weights(y)[order]
        self.model.fit(
            x[order], y[order], sample_weight=weight, batch_size=8, shuffle=False, verbose=0
        )

    def apply(self, x: np.ndarray, hidden: bool = False) -> np.ndarray:
        padded = lengthened(x, -(-len(x) // 256) * 256)  # one shape, so one compile
        return (self.hidden if hidden else self.model).predict_on_batch(padded)[: len(x)]
