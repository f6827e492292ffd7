"""The paper's eight models at 10 × 10 folds on the simulated cohort, cold, three ways.

Ours runs whole. Each baseline runs the first few folds in one process per core, and is projected
to 100: start-up and each process's first fold once, and the mean of the other folds for the rest.
"""

import json
import os
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import psutil
from sklearn.ensemble import RandomForestClassifier

from benchmarks.timing import answer, show, start
from mcnnrf.cohort.simulate import simulate
from mcnnrf.evaluation.cache import Cache
from mcnnrf.evaluation.fold import rows_of
from mcnnrf.evaluation.metrics import fold_scores
from mcnnrf.evaluation.runner import Runner
from mcnnrf.evaluation.splits import Split, Splitter
from mcnnrf.evaluation.workers import Workers
from mcnnrf.models import MCNN, PAPER_MODELS, paper_model
from mcnnrf.models.paper import network_fits
from mcnnrf.outcomes.auc import auc
from mcnnrf.outcomes.folds import stratified_folds
from mcnnrf.prepare.select import INNER_FOLDS

COHORT = simulate()
SPLITS = Splitter(COHORT).cv(10, 10, 0)
MODELS = {name: paper_model(name) for name in PAPER_MODELS}
CORES = joblib.cpu_count()
FOLDS_EACH = {"plain": 2, "best": 10}


def age() -> float:
    return time.time() - psutil.Process().create_time()


def ours() -> dict:
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(COHORT, Cache(Path(folder)), Workers())
        from mcnnrf.models import paper, preparation
        from mcnnrf.networks import train
        from mcnnrf.prepare import impute, select

        stages, nested = Counter({"Start-up": CORES * age()}), threading.local()

        def watch(owner: Any, name: str, stage: Callable[..., str]) -> None:
            """Add a function's time, less that of the watched ones it calls, to a stage."""
            function = getattr(owner, name)

            def timed(*arguments: Any, **options: Any) -> Any:
                title, outer, nested.time = stage(*arguments), getattr(nested, "time", 0), 0
                begun = time.perf_counter()
                result = function(*arguments, **options)
                took = time.perf_counter() - begun
                stages[title] += took - nested.time
                nested.time = outer + took
                return result

            setattr(owner, name, timed)

        watch(train, "_train_stack", lambda p, _: "Training" if p.has_run else "Compiling")
        watch(train, "program_for", lambda *_: "Compiling")
        watch(train, "apply", lambda *_: "Applying networks")
        watch(paper.Forest, "fit", lambda *_: "Forests")
        watch(select, "mrmr_ranking", lambda *_: "mRMR")
        watch(preparation.Request, "fit", lambda *_: "Search over N, scaling")
        watch(impute.WeightedKNNImputer, "transform", lambda *_: "Imputation")
        aucs = fold_scores(runner.evaluate(MODELS, SPLITS).predictions)
    total = age()
    stages["Everything else"] = CORES * total - sum(stages.values())
    return {"seconds": total, "aucs": aucs.to_numpy().tolist(), "stages": stages}


def keras_fold(split: Split, ways: dict, with_mrmr_selection: bool) -> tuple[list, float]:
    """The eight models' AUCs, and the seconds in mrmr_selection. MCNNBA's network is reused."""
    train, test = rows_of(COHORT, split.train), rows_of(COHORT, split.test)
    both = MCNN(random_state=split.seed)
    x, new, ranking = network_fits([(both, *train)])[0].x, both.prepared(test.X), 0.0
    for name, columns in both.blocks_.items() if with_mrmr_selection else ():
        from mrmr import mrmr_classif

        # The method ranks six times: on all training people, and afresh in each inner fold.
        pipeline = both.preparation_[name].pipeline
        table = pipeline[:-1].transform(train.X.to_numpy()[:, columns])
        inner = stratified_folds(train.y, train.groups, INNER_FOLDS, split.seed)
        ranking -= time.perf_counter()
        for rows in [np.arange(len(table)), *(rows for rows, _ in inner)]:
            data = pd.DataFrame(table[rows]), pd.Series(train.y[rows])
            mrmr_classif(*data, int(pipeline[-1].sizes_[-1]), n_jobs=1, show_progress=False)
        ranking += time.perf_counter()
    aucs, trained = [], set()
    for model in MODELS.values():
        way, at = ways[model.architecture()], [("eeg", "mri").index(m) for m in model.modalities]
        if way not in trained:
            way.start()
            way.fit(x[:, at], train.y)
            trained.add(way)
        if model.classifier == "forest":
            forest = RandomForestClassifier(200, class_weight="balanced", random_state=split.seed)
            forest.fit(way.apply(x, hidden=True), train.y)
            scores = forest.predict_proba(way.apply(new, hidden=True))[:, 1]
        else:
            scores = way.apply(new[:, at])[:, 0]
        aucs.append(float(auc(test.y, scores)))
    return aucs, ranking


def baseline(kind: str, worker: int) -> dict:
    from benchmarks.stock_keras import BestKeras, PlainKeras

    way = {"plain": PlainKeras, "best": BestKeras}[kind]
    ways = {shape: way(shape) for shape in {model.architecture() for model in MODELS.values()}}
    folds, ends = [], []
    for split in SPLITS[worker * FOLDS_EACH[kind] :][: FOLDS_EACH[kind]]:
        folds.append(keras_fold(split, ways, kind == "plain"))
        ends.append(age())
    aucs, ranking = zip(*folds, strict=True)
    share = len(SPLITS) / CORES
    total = ends[0] + (share - 1) * np.diff(ends).mean()
    return {"seconds": total, "aucs": aucs, "mrmr": share * np.mean(ranking)}


def main() -> None:
    own = answer(start("benchmarks.study", "ours"))
    rows = [["Ours", len(SPLITS), f"{own['seconds']:,.0f} s", "", ""]]
    every_gap: list[float] = []
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    os.environ |= dict.fromkeys(["TF_NUM_INTRAOP_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    for kind, title in {"best": "Keras at its best", "plain": "New model and fit"}.items():
        parts = [answer(p) for p in [start("benchmarks.study", kind, i) for i in range(CORES)]]
        total, ranking = (np.mean([part[key] for part in parts]) for key in ("seconds", "mrmr"))
        aucs = np.concatenate([part["aucs"] for part in parts])
        gaps = (np.array(own["aucs"])[: len(aucs)] - aucs).mean(axis=1)
        every_gap += list(gaps)  # a few folds alone cannot say how noisy a fold is
        gap = f"{gaps.mean():+.3f} ± {np.std(every_gap, ddof=1) / np.sqrt(len(gaps)):.3f}"
        ways = {title: total - ranking} | ({f"{title}, mrmr_selection": total} if ranking else {})
        for name, took in ways.items():
            rows.append([name, len(aucs), f"{took:,.0f} s", f"{took / own['seconds']:.1f}×", gap])
    columns = ["Way", "Folds run", "100 folds", "Ours is faster", "Our AUC minus theirs (± SE)"]
    show(f"Eight models, 10 × 10 folds, simulated cohort, {CORES} cores", rows, columns)
    shares = pd.Series(own["stages"]).sort_values(ascending=False) / (CORES * own["seconds"])
    show(
        "Our stages", [(name, f"{share:.0%}") for name, share in shares.items()], ["Stage", "Share"]
    )


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        print(
            json.dumps(ours() if sys.argv[1] == "ours" else baseline(sys.argv[1], int(sys.argv[2])))
        )
