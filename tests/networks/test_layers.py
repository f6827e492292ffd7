"""Each layer against a plain NumPy reading of its equations, and against stock Keras."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from mcnnrf.errors import InputError
from mcnnrf.networks import backend
from mcnnrf.networks.branches import EEGBranch, MRIBranch
from mcnnrf.networks.fusion import BimodalAttention, JointAttention
from mcnnrf.networks.layers import Convolution, MultiPooling, average_pool, max_pool, turned

keras = backend.keras
RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def same(found, expected):
    np.testing.assert_allclose(np.array(found), np.array(expected), atol=2e-5)


def randomised(layer, inputs):
    """The layer's output with random weights, and those weights as (kernel, bias) pairs."""
    layer(inputs)
    weights = [0.5 * normal(*weight.shape) for weight in layer.weights]
    layer.set_weights(weights)
    return layer(inputs), iter(zip(weights[::2], weights[1::2], strict=True))


def conv(x, weights, size, activation=np.tanh):
    kernel, bias = next(weights)
    assert len(kernel) == size
    y = np.zeros((*x.shape[:2], len(bias))) + bias
    for position in range(x.shape[1]):
        for tap in range(size):
            if 0 <= (source := position + tap - (size - 1) // 2) < x.shape[1]:
                y[:, position] += x[:, source] @ kernel[tap]
    return activation(y)


def pool(x, reduce=np.max):
    return np.stack([reduce(x[:, i : i + 2], axis=1) for i in range(0, x.shape[1] - 1, 2)], axis=1)


def multi_pool(x, weights):
    return conv(pool(x), weights, 2) * conv(pool(x, np.mean), weights, 2)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 7, 2), (8, 16, 8)])
def test_convolution_equals_numpy_and_conv1d(size, shape):
    x, ours = normal(*shape), Convolution(5, size)
    found, weights = randomised(ours, x)
    same(found, conv(x, weights, size))
    stock = keras.layers.Conv1D(5, size, padding="same", activation="tanh")
    stock.build(shape)
    stock.set_weights(ours.get_weights())
    same(found, stock(x))


@pytest.mark.parametrize("positions", [2, 7, 16])
@pytest.mark.parametrize(
    ("ours", "stock"),
    [(max_pool, keras.layers.MaxPooling1D), (average_pool, keras.layers.AveragePooling1D)],
)
def test_pooling_and_its_gradient_equal_keras_even_with_ties(positions, ours, stock):
    x = keras.ops.convert_to_tensor(normal(3, positions, 4).round())
    weight = normal(3, positions // 2, 4)

    def gradient_and_value(function):
        def total(xs):
            return keras.ops.sum(weight * function(xs[0])), function(xs[0])

        return backend.gradient(total, [x])

    found = gradient_and_value(lambda x: turned(ours(turned(x))))
    for one, other in zip(found, gradient_and_value(stock(2)), strict=True):
        same(one, other)


def test_multi_pooling():
    x = normal(3, 10, 4)
    found, weights = randomised(MultiPooling(), x)
    same(found, multi_pool(x, weights))


@pytest.mark.parametrize("multi_pooling", [True, False])
def test_eeg_branch(multi_pooling):
    x = normal(3, 12)
    found, w = randomised(EEGBranch(3, multi_pooling), x)
    x1 = conv(conv(x[..., None], w, 2), w, 2)
    s1, s2 = x1 * conv(conv(x1, w, 3), w, 3), x1 * conv(conv(x1, w, 4), w, 4)
    if multi_pooling:
        s1, s2, x1 = multi_pool(s1, w), multi_pool(s2, w), pool(x1)
    same(found, pool(np.concatenate([s1 * s2, x1], axis=-1)))


@pytest.mark.parametrize("multi_pooling", [True, False])
def test_mri_branch(multi_pooling):
    x = normal(3, 12)
    found, w = randomised(MRIBranch(3, multi_pooling), x)
    x1 = conv(conv(x[..., None], w, 2), w, 2)
    a1 = np.concatenate([conv(x1, w, 3) * conv(x1, w, 4), conv(x1, w, 4) * conv(x1, w, 2)], -1)
    same(found, pool(multi_pool(a1, w) if multi_pooling else a1))


def test_bimodal_attention():
    maps = [normal(2, 5, 3), normal(2, 5, 3)]
    for found, a, b in zip(BimodalAttention()(maps), *maps, strict=True):
        attended = [softmax(a @ b.T, axis=1) @ b * a, softmax(b @ a.T, axis=1) @ a * b]
        same(found, np.hstack([*attended, a, b]))


@pytest.mark.parametrize("crossed", [True, False])
@pytest.mark.parametrize("activation", ["sigmoid", "softmax"])
@pytest.mark.parametrize("channels", [4, 16])
def test_joint_attention(activation, crossed, channels):
    maps, layer = (
        [normal(1, 5, channels), normal(1, 5, channels)],
        JointAttention(activation, crossed),
    )
    found, w = randomised(layer, maps)
    # As in the paper: channels × positions.
    qa, qb, ka, kb, va, vb = (conv(x, w, 1, lambda y: y)[0].T for x in maps * 3)
    assert len(qa) == max(channels // 8, 1)
    squash = {"sigmoid": lambda s: expit(s) / 5, "softmax": lambda s: softmax(s, axis=0)}[
        activation
    ]
    sa, sb = squash(qa.T @ ka), squash(qb.T @ kb)
    ca, cb = (va @ sb, vb @ sa) if crossed else (va @ sa, vb @ sb)
    same(found[0], np.hstack([maps[0][0], ca.T, maps[1][0], cb.T]))
    same(np.array(layer.attention(maps))[:, 0], [sa, sb])


def test_unknown_attention_is_named():
    with pytest.raises(InputError, match="'sigmoid' or 'softmax'; got 'relu'"):
        JointAttention("relu")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_layers_train_and_save_in_a_users_own_model(tmp_path):
    eeg, mri = keras.Input((16,)), keras.Input((16,))
    maps = [EEGBranch(2)(eeg), MultiPooling()(MRIBranch(2, multi_pooling=False)(mri))]
    fused = BimodalAttention()([JointAttention(crossed=False)(maps)] * 2)
    output = keras.layers.Dense(1)(keras.layers.Flatten()(Convolution(3, 2, "relu")(fused)))
    model = keras.Model([eeg, mri], output)
    model.compile(keras.optimizers.Adam(0.01), "mse", jit_compile=False)
    x = [normal(10, 16), normal(10, 16)]
    losses = model.fit(x, x[0][:, 0], batch_size=4, epochs=10, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    model.save(tmp_path / "own.keras")
    same(keras.saving.load_model(tmp_path / "own.keras")(x), model(x))
