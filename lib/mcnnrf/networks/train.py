"""Train and apply networks, compiling each architecture once per process."""

import functools
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from mcnnrf.architecture import Architecture, Fit, Trained
from mcnnrf.networks import backend
from mcnnrf.networks.loop import Plan, State, training_loop, training_step
from mcnnrf.networks.network import Network
from mcnnrf.networks.packing import Packing
from mcnnrf.networks.schedule import (
    as_numpy,
    initial_state,
    lengthened,
    make_data,
    make_plan,
    steps_per_epoch,
)

# Inputs are padded to these sizes, so that folds of any size meet the same compiled program.
ROWS, STEPS, ROWS_APPLIED = 512, 1024, 64
LARGEST_STACK = 512

gpu = functools.cache(backend.find_gpu)


def device() -> str:
    return f"{found.name if (found := gpu()) else 'CPU'} ({backend.NAME})"


class Program:
    """One architecture's compiled functions."""

    def __init__(self, architecture: Architecture) -> None:
        network = Network(architecture)
        weights = [ops.convert_to_numpy(v) for v in network.trainable_variables]
        self.packing = packing = Packing(weights)
        zeros = [np.zeros_like(vector) for vector in packing.pack(weights)]
        untrained = [ops.convert_to_numpy(v) for v in network.non_trainable_variables]
        self.template = State(weights, zeros, zeros, untrained)
        self.has_attention = hasattr(network.fusion, "attention")
        self.compiling = False
        self.has_run = False

        def step(*arguments: Any) -> tuple:
            return training_step(network, packing, *arguments)

        def stacked_step(*arguments: Any) -> tuple:
            return ops.vectorized_map(lambda one: step(*one), arguments)

        def forward(packed: list, untrained: list, x: Any) -> dict:
            weights = packing.unpack(packed, ops)
            return network.stateless_call(weights, untrained, x, inspect=True)[0]

        self.loop = backend.compiled(functools.partial(training_loop, step))
        self.stacked_loop = backend.compiled(functools.partial(training_loop, stacked_step))
        self.forward = backend.compiled(forward)

    def stack_size(self, memory: int) -> int:
        """How many fits to train at once: room for weights, moments, gradients and their copies."""
        each = 16 * sum(weight.nbytes for weight in self.template.weights) + 2**22
        return int(np.clip(memory // (2 * each), 1, LARGEST_STACK))


_programs: dict[Architecture, Program] = {}
_building = threading.Lock()


def program_for(architecture: Architecture) -> Program:
    with _building:
        if architecture not in _programs:
            _programs[architecture] = Program(architecture)
        return _programs[architecture]


def train(fits: Sequence[Fit], stack: int | None = None) -> list[Trained]:
    """Train every fit: `stack` at a time in one batched program, or as suits the device."""
    pending = defaultdict(list)
    for index, fit in enumerate(fits):
        pending[fit.architecture, fit.settings.batch_size].append(index)
    done: dict[int, Trained] = {}
    while pending:
        # Rather than wait for another thread's compile, start on a different architecture.
        key = min(pending, key=lambda key: program_for(key[0]).compiling)
        program, indices = program_for(key[0]), pending.pop(key)
        size = stack or (program.stack_size(found.memory) if (found := gpu()) else 1)
        size = min(size, len(indices))
        program.compiling = not program.has_run
        for start in range(0, len(indices), size):
            chunk = indices[start : start + size]
            # A short last stack is filled with repeats, which is cheaper than another compile.
            filled = [fits[chunk[slot % len(chunk)]] for slot in range(size)]
            done.update(zip(chunk, _train_stack(program, filled), strict=False))
        program.compiling, program.has_run = False, True
    return [done[index] for index in range(len(fits))]


def _on_device(structure: Any) -> Any:
    return keras.tree.map_structure(ops.convert_to_tensor, structure)


def _train_stack(program: Program, fits: list[Fit]) -> list[Trained]:
    alone = len(fits) == 1

    def stacked(parts: list, axis: int = 0) -> Any:
        if alone:
            return parts[0]
        return keras.tree.map_structure(lambda *arrays: np.stack(arrays, axis), *parts)

    randoms = [np.random.default_rng(fit.seed) for fit in fits]
    plans = [make_plan(*pair) for pair in zip(fits, randoms, strict=True)]
    states = [initial_state(program.template, *pair) for pair in zip(fits, randoms, strict=True)]
    states = [state._replace(weights=program.packing.pack(state.weights)) for state in states]
    capacity = ROWS
    while capacity < max(len(fit.labels) for fit in fits):
        capacity *= 8
    state = _on_device(stacked(states))
    data = _on_device(stacked([make_data(fit, capacity) for fit in fits]))
    longest, losses = max(len(plan.rates) for plan in plans), []
    for start in range(0, longest, STEPS):
        parts = [Plan(*(lengthened(a[start : start + STEPS], STEPS) for a in p)) for p in plans]
        plan, steps = _on_device((stacked(parts, axis=1), np.int32(min(STEPS, longest - start))))
        state, loss = (program.loop if alone else program.stacked_loop)(state, data, plan, steps)
        losses.append(ops.convert_to_numpy(loss).reshape(STEPS, -1))

    final = as_numpy(state._replace(momentum=[], velocity=[]))
    trained = []
    for slot, (fit, curve) in enumerate(zip(fits, np.concatenate(losses).T, strict=True)):
        own = keras.tree.map_structure(lambda a, i=slot: a if alone else a[i].copy(), final)
        by_epoch = curve[: len(plans[slot].rates) - 1].reshape(-1, steps_per_epoch(fit))
        weights = program.packing.unpack(own.weights)
        trained.append(Trained(fit.architecture, weights, own.untrained, by_epoch.mean(axis=1)))
    return trained


def has_attention(network: Trained) -> bool:
    return program_for(network.architecture).has_attention


def apply(network: Trained, x: np.ndarray) -> dict[str, np.ndarray]:
    """Each row's `logit`, stacked `hidden` layers and, if the fusion has them, `attention` maps."""
    program = program_for(network.architecture)
    variables = _on_device([program.packing.pack(network.weights), list(network.untrained)])
    x = x.astype(np.float32)
    chunks = [
        program.forward(*variables, lengthened(x[start : start + ROWS_APPLIED], ROWS_APPLIED))
        for start in range(0, len(x), ROWS_APPLIED)
    ]
    return {
        name: np.concatenate([ops.convert_to_numpy(chunk[name]) for chunk in chunks])[: len(x)]
        for name in chunks[0]
    }
