"""One fit of 160 people, 25 epochs and batches of 8, on one core, three ways."""

import os

os.environ |= {"TF_NUM_INTRAOP_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

from functools import partial

import numpy as np

from benchmarks.timing import seconds, show
from mcnnrf.architecture import Architecture, Fit
from mcnnrf.networks.train import apply, device, program_for, train

# isort: split
from benchmarks.stock_keras import BestKeras, PlainKeras, stock_network

NETWORKS = {
    "sCNN-EEG": Architecture(("eeg",)),
    "MCNNRF's network": Architecture(("eeg", "mri"), fusion="joint"),
}
PEOPLE, STEPS = 160, 500


def example(architecture: Architecture, seed: int = 0) -> Fit:
    x = np.random.default_rng(seed).random((PEOPLE, len(architecture.modalities), 64), np.float32)
    return Fit(architecture, x, np.arange(PEOPLE) % 2, seed=seed)


def with_keras(way: PlainKeras, fit: Fit) -> None:
    way.start()
    way.fit(fit.x, fit.labels)
    way.apply(fit.x[:18])


def floors(architecture: Architecture) -> tuple[float, float]:
    """The least seconds that a fit's arithmetic, and its passes over the weights, could take."""
    products = sum(
        np.prod(layer.kernel.shape) * np.prod(layer.output.shape[1:-1])
        for layer in stock_network(architecture)[0].layers
        if hasattr(layer, "kernel")
    )
    square = np.ones((1024, 1024), np.float32)
    per_operation = min(seconds(lambda: square @ square) for _ in range(5)) / (2 * 1024**3)
    size = sum(weight.size for weight in program_for(architecture).template.weights)
    one, other = np.ones((2, size), np.float32)
    per_pass = min(seconds(lambda: np.add(one, other, out=one)) for _ in range(200)) / 3
    # Forward and backward: 6 operations per product. Adam reads and writes w, m, v and the
    # gradient, and the two passes each read w.
    return STEPS * 8 * 6 * products * per_operation, STEPS * 10 * per_pass


def main() -> None:
    rows, limits = [], []
    for name, architecture in NETWORKS.items():
        fit = example(architecture)
        ways = [
            (partial(with_keras, PlainKeras(architecture), fit), 2),
            (partial(with_keras, BestKeras(architecture), fit), 7),
            (lambda fit=fit: apply(train([fit])[0], fit.x[:18]), 7),
        ]
        first = [seconds(way) for way, _ in ways]
        plain, best, ours = (np.median([seconds(way) for _ in range(n)]) for way, n in ways)
        times = [f"{value:.3g} s" for value in (plain, best, ours, first[2])]
        rows.append([name, *times, f"{plain / ours:.0f}×", f"{best / ours:.1f}×"])
        least = floors(architecture)
        limits.append([name, *(f"{value:.3f} s" for value in least), f"{ours / sum(least):.1f}×"])
    columns = ["Network", "New model and fit", "Keras at its best", "Ours", "Ours, first fit"]
    show(f"One fit on {device()}", rows, [*columns, "Against plain", "Against best"])
    show("Floors", limits, ["Network", "Arithmetic", "Memory", "Ours over their sum"])


if __name__ == "__main__":
    main()
