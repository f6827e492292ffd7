"""Many fits as one batched program, against one-at-a-time Keras `fit`, on the same device.

`KERAS_BACKEND=jax python -m benchmarks.gpu [FITS]` uses JAX. Without a GPU it runs a small batch
on the CPU, which checks the benchmark and says nothing about a GPU.
"""

import json
import os
import sys
from functools import partial

import numpy as np

from benchmarks.fit import NETWORKS, example
from benchmarks.stock_keras import PlainKeras
from benchmarks.timing import answer, seconds, show, start
from mcnnrf.architecture import Fit
from mcnnrf.networks.train import device, gpu, train


def keras_fit(fit: Fit) -> None:
    way = PlainKeras(fit.architecture)
    way.start()
    way.fit(fit.x, fit.labels)


def main(count: int) -> None:
    os.environ |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}  # for the child only
    on_cpu, rows = answer(start("benchmarks.gpu", "reference")), []
    for name, architecture in NETWORKS.items():
        fits = [example(architecture, seed) for seed in range(count)]
        batched = partial(train, fits, stack=None if gpu() else count)
        cold, warm = seconds(batched) / count, seconds(batched) / count
        plain = min(seconds(partial(keras_fit, fit)) for fit in fits[:2])
        gap = np.abs(batched()[0].losses - on_cpu[name]).max()
        times = [f"{value:.3g} s" for value in (plain, cold, warm)]
        rows.append([name, *times, f"{plain / cold:.1f}×", f"{plain / warm:.1f}×", f"{gap:.1e}"])
    columns = [
        "Network",
        "Keras fit",
        "Batched, cold",
        "Batched, warm",
        "Faster, cold",
        "Faster, warm",
    ]
    show(f"Per fit, {count} fits on {device()}", rows, [*columns, "Largest loss gap to the CPU"])


if __name__ == "__main__":
    if sys.argv[1:] == ["reference"]:
        print(json.dumps({n: train([example(a)])[0].losses.tolist() for n, a in NETWORKS.items()}))
    else:
        default = 256 if gpu() else 2  # this also claims the GPU before the child is hidden from it
        main(int(sys.argv[1]) if sys.argv[1:] else default)
