"""Run models over splits, computing only what the cache lacks."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from mcnnrf.auc import auc
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.evaluation.cache import CODE, Cache, cohort_key, fingerprint
from mcnnrf.evaluation.fold import Condition, FoldTask, Inspection, fit_folds
from mcnnrf.evaluation.splits import Split, Splitter
from mcnnrf.evaluation.workers import Workers, progress_bar
from mcnnrf.models.paper import MCNN

HOST_MEMORY_PER_BATCH = 2**31  # for the training tables of the folds that a GPU trains together


class Results(NamedTuple):
    predictions: pd.DataFrame
    """Columns model, protocol, condition, repeat, fold, person, group, label and probability."""
    diagnostics: pd.DataFrame
    """A row per model and fold."""


class Runner:
    """Evaluates models on one cohort."""

    def __init__(self, cohort: Cohort, cache: Cache, workers: Workers) -> None:
        self.cohort, self.cache, self.workers = cohort, cache, workers
        self.splitter = Splitter(cohort)
        self._key = fingerprint(CODE, cohort_key(cohort))
        self.devices: set[str] = set()

    def on(self, cohort: Cohort) -> "Runner":
        """The same cache and workers for another cohort."""
        return Runner(cohort, self.cache, self.workers)

    def compute(self, function: Callable, tasks: Sequence[tuple], title: str = "") -> list[Any]:
        """`function(cohort, *task)` for each task, in parallel and cached. It returns JSON."""
        code = fingerprint(self._key, function)
        keys = [fingerprint(code, task) for task in tasks]
        found = [self.cache.get(key) for key in keys]
        if todo := [index for index, value in enumerate(found) if value is None]:
            running = self.workers.run(function, self.cohort, [tasks[index] for index in todo])
            with progress_bar(len(todo), title) as bar, closing(running):
                for number, value in running:
                    found[todo[number]] = self.cache.put(keys[todo[number]], value)
                    bar.update()
        return found

    def evaluate(
        self,
        models: Mapping[str, Any],
        splits: Sequence[Split],
        *,
        grid: Mapping[str, list] | None = None,
        inner_folds: int = 10,
        conditions: Mapping[str, Condition] | None = None,
        inspect: Inspection | None = None,
    ) -> Results:
        """Out-of-fold predictions of every model; the paper's models are first tuned on `grid`."""
        choices = self.tune(models, splits, grid or {}, inner_folds)
        tasks = [
            FoldTask(split, _with_settings(models, chosen), conditions or {}, inspect)
            for split, chosen in zip(splits, choices, strict=True)
        ]
        tables, diagnostics = [], []
        for split, chosen, fold in zip(splits, choices, self._fit(tasks, "Fitting"), strict=True):
            for name in models:
                place = {"model": name, "protocol": split.protocol, "condition": ""}
                place |= {"repeat": split.repeat, "fold": split.fold}  # type: ignore[dict-item]
                found = fold[name]["diagnostics"]
                diagnostics.append(place | found | {"settings": chosen.get(name, {})})
                self.devices.update([found["device"]] if "device" in found else [])
                for condition, values in fold[name]["probabilities"].items():
                    tables.append((place | {"condition": condition}, split.test, values))
        places, tests, probabilities = zip(*tables, strict=True)
        rows = np.concatenate(tests)
        predictions = pd.DataFrame(places).iloc[np.repeat(range(len(tests)), [*map(len, tests)])]
        predictions = predictions.reset_index(drop=True).assign(
            person=self.cohort.labels.index[rows],
            group=self.splitter.groups[rows],
            label=self.splitter.labels[rows],
            probability=np.concatenate(probabilities),
        )
        return Results(predictions, pd.DataFrame(diagnostics))

    def tune(
        self, models: Mapping[str, Any], splits: Sequence[Split], grid: Mapping, folds: int
    ) -> list[dict[str, dict]]:
        """For each split, the settings with the best AUC over folds of its training people."""
        tunable = {name: model for name, model in models.items() if isinstance(model, MCNN)}
        options = list(ParameterGrid({name: values for name, values in grid.items() if values}))
        if not tunable or len(options) == 1:
            return [dict.fromkeys(tunable, options[0]) for _ in splits]
        candidates = {
            f"{name} {number}": clone(model).set_params(**option)
            for name, model in tunable.items()
            for number, option in enumerate(options)
        }
        inner = [self.splitter.inner(split, folds) for split in splits]
        tasks = [FoldTask(split, candidates, {}, None) for own in inner for split in own]
        fitted, choices = iter(self._fit(tasks, "Tuning")), []
        for own in inner:
            aucs = []
            for split, fold in zip(own, fitted, strict=False):
                scores = np.transpose([fold[name]["probabilities"][""] for name in candidates])
                aucs.append(auc(self.splitter.labels[split.test], scores))
            best = np.mean(aucs, axis=0).round(10).reshape(len(tunable), -1).argmax(axis=1)
            choices.append({name: options[i] for name, i in zip(tunable, best, strict=True)})
        return choices

    def _fit(self, tasks: Sequence[FoldTask], title: str) -> list[dict[str, dict]]:
        described: dict[int, str] = {}

        def once(thing: Any) -> str:
            return described.get(id(thing)) or described.setdefault(id(thing), fingerprint(thing))

        keys, found, todo = [], [], {}
        for index, task in enumerate(tasks):
            fold = fingerprint(self._key, task.split[3:], once(task.conditions), once(task.inspect))
            keys.append({name: fingerprint(fold, once(m)) for name, m in task.models.items()})
            found.append({name: self.cache.get(key) for name, key in keys[-1].items()})
            if absent := {name: m for name, m in task.models.items() if found[-1][name] is None}:
                todo[index] = task._replace(models=absent)
        if todo:
            running, indices = self._run(list(todo.values())), list(todo)
            with progress_bar(len(todo), title) as bar, closing(running):
                for number, fold_results in running:
                    index = indices[number]
                    for name, value in fold_results.items():
                        found[index][name] = self.cache.put(keys[index][name], value)
                    bar.update()
        return found

    def _run(self, tasks: list[FoldTask]) -> Generator[tuple[int, dict], None, None]:
        """A fold per worker; or, with a GPU, many folds as one batch that the threads prepare."""
        networks = any(isinstance(m, MCNN) for task in tasks for m in task.models.values())
        if networks and not self.workers.scheduler and _has_gpu():
            size = int(np.clip(HOST_MEMORY_PER_BATCH // (8 * self.cohort.features.size), 1, 256))
            with self.workers.threads(self.cohort) as pool:
                for start in range(0, len(tasks), size):
                    batch = fit_folds(self.cohort, tasks[start : start + size], pool.map)
                    yield from enumerate(batch, start)
        else:
            for number, (fold,) in self.workers.run(
                fit_folds, self.cohort, [([t],) for t in tasks]
            ):
                yield number, fold


def _with_settings(models: Mapping[str, Any], chosen: Mapping[str, dict]) -> dict[str, Any]:
    return {
        name: clone(model).set_params(**chosen[name]) if chosen.get(name) else model
        for name, model in models.items()
    }


def _has_gpu() -> bool:
    from mcnnrf.networks.train import gpu

    return gpu() is not None
