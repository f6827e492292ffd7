"""Which network is meant and how to train it, said without importing Keras."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mcnnrf.settings import Network

Fusion = str | Callable[..., Any]
"""A name in `networks.fusion.FUSIONS`, or a Keras layer class that takes `[eeg_map, mri_map]`."""


@dataclass(frozen=True)
class Architecture:
    """Everything that changes the compiled program; equal architectures share one."""

    modalities: tuple[str, ...]
    width: int = 64
    filters: int = 8
    multi_pooling: bool = True
    fusion: Fusion | None = None
    fusion_options: tuple[tuple[str, Any], ...] = ()


class Trained(NamedTuple):
    """A trained network, as plain arrays."""

    architecture: Architecture
    weights: list[np.ndarray]
    untrained: list[np.ndarray]
    losses: np.ndarray
    """Mean cross-entropy in each epoch."""


class Fit(NamedTuple):
    """One network to train."""

    architecture: Architecture
    x: np.ndarray
    """(people, modalities, width)"""
    labels: np.ndarray
    settings: Network = Network()
    seed: int = 0
    branches: tuple[Trained, ...] = ()
    """Unimodal networks whose branches this one starts from."""
