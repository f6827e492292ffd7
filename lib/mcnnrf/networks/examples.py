"""Fixed inputs and weights, so that a notebook shows the same layer outputs on any machine."""

from typing import Any

import keras
import numpy as np


def ramp(*shape: int) -> np.ndarray:
    """An array of evenly rising values between -1 and 1."""
    return np.linspace(-1, 1, int(np.prod(shape)), dtype=np.float32).reshape(shape)


def worked_example(layer: keras.layers.Layer, inputs: Any) -> np.ndarray:
    """The first person's output, to three decimals, after giving the layer fixed weights."""
    layer.build(keras.tree.map_structure(np.shape, inputs))
    layer.set_weights(
        [np.sin(number + 7 * ramp(*weight.shape)) for number, weight in enumerate(layer.weights)]
    )
    return keras.ops.convert_to_numpy(layer(inputs))[0].astype(float).round(3) + 0.0
