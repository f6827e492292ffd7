"""Convolution and multi-pooling.

As Keras layers they take maps laid out (people, positions, channels). Inside, maps are turned
to (channels, positions, people), where a convolution is shifted slices times a matrix and pooling
is a reshape, all along contiguous memory. On maps this small that is several times faster than
a convolution kernel, for the same numbers.
"""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

BIAS = 0.1
register = keras.saving.register_keras_serializable(package="mcnnrf")


def turned(x: Any) -> Any:
    """Between Keras's layout and the inner one, either way."""
    return ops.transpose(x, (2, 1, 0))


@register
class Convolution(keras.layers.Layer):
    """Conv1D with stride 1 and `same` padding; its weights have Conv1D's shapes."""

    def __init__(
        self, filters: int, size: int, activation: str | None = "tanh", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.size = filters, size
        self.activation = keras.activations.get(activation)

    def build(self, shape: tuple) -> None:
        self.kernel = self.add_weight(
            (self.size, shape[-1], self.filters), "glorot_normal", name="kernel"
        )
        self.bias = self.add_weight((self.filters,), keras.initializers.Constant(BIAS), name="bias")

    def call(self, x: Any) -> Any:
        return turned(convolve([self], turned(x)))


def convolution(channels: int, filters: int, size: int, activation: Any = "tanh") -> Convolution:
    """A Convolution with its weights made, for `convolve`."""
    layer = Convolution(filters, size, activation)
    layer.build((None, None, channels))
    return layer


def convolve(layers: Sequence[Convolution], x: Any) -> Any:
    """Apply layers of one activation side by side to a turned map, in one matrix product."""
    channels, positions, _ = x.shape
    people = ops.shape(x)[2]
    size = max(layer.size for layer in layers)
    before, after = (size - 1) // 2, size // 2
    kernels = [
        ops.pad(k.kernel, [(before - (k.size - 1) // 2, after - k.size // 2), (0, 0), (0, 0)])
        for k in layers
    ]
    kernel = ops.concatenate(kernels, axis=-1)
    bias = ops.concatenate([ops.convert_to_tensor(layer.bias) for layer in layers])
    filters = bias.shape[0]
    line = ops.pad(ops.reshape(x, (channels, -1)), [(0, 0), (before * people, after * people)])
    shifts = [slice(tap * people, (tap + positions) * people) for tap in range(size)]
    if filters > channels:  # shift whichever is smaller, the input or the products
        windows = ops.concatenate([line[:, shift] for shift in shifts])
        y = ops.matmul(ops.transpose(ops.reshape(kernel, (-1, filters))), windows)
    else:
        products = ops.matmul(ops.reshape(ops.swapaxes(kernel, 1, 2), (-1, channels)), line)
        y = sum(tap[:, shift] for tap, shift in zip(ops.split(products, size), shifts, strict=True))
    return ops.reshape(layers[0].activation(y + bias[:, None]), (filters, positions, -1))


def _pairs(x: Any) -> list:
    channels, positions, _ = x.shape
    pairs = ops.reshape(x[:, : positions // 2 * 2], (channels, positions // 2, 2, -1))
    return ops.unstack(pairs, 2, axis=2)


def max_pool(x: Any) -> Any:
    """MaxPooling1D(2) of a turned map. As there, a tie sends the gradient to the first."""
    first, second = _pairs(x)
    return ops.where(first >= second, first, second)


def average_pool(x: Any) -> Any:
    """AveragePooling1D(2) of a turned map."""
    first, second = _pairs(x)
    return 0.5 * (first + second)


@register
class MultiPooling(keras.layers.Layer):
    """conv(2)(max-pool S) ⊙ conv(2)(average-pool S); halves the positions."""

    def build(self, shape: tuple) -> None:
        self.of_maximum = convolution(shape[-1], shape[-1], 2)
        self.of_average = convolution(shape[-1], shape[-1], 2)

    def call(self, x: Any) -> Any:
        return turned(self.pool(turned(x)))

    def pool(self, x: Any) -> Any:
        maximum = convolve([self.of_maximum], max_pool(x))
        return maximum * convolve([self.of_average], average_pool(x))
