"""What a notebook works with: one study's settings, cohort, cache and output folder."""

import os
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mcnnrf import files, reference
from mcnnrf.cohort.load import load_cohort
from mcnnrf.errors import InputError
from mcnnrf.evaluation.cache import CODE, LIBRARIES, Cache, fingerprint
from mcnnrf.evaluation.metrics import summarise
from mcnnrf.evaluation.runner import Results, Runner
from mcnnrf.evaluation.splits import Split
from mcnnrf.evaluation.workers import Workers
from mcnnrf.prepare.folds import most_folds
from mcnnrf.report.outputs import Outputs, read_json, update_json
from mcnnrf.report.text import write_csv
from mcnnrf.study import load_study

RECORD = "record.json"


class Run:
    """`out` holds the cache. Results go to `out/lab`, so that trying things out in a notebook
    never changes a finished run; `mcnnrf reproduce` collects them and publishes them whole.
    """

    def __init__(
        self,
        study: str | Path = "quick",
        out: str | Path | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        section: str = "Results",
    ) -> None:
        self.study = load_study(study)
        self.cohort = load_cohort(self.study)
        # A notebook opened in the checkout shares the cache of `make reproduce`.
        here = files.NOTEBOOKS.parent if Path.cwd() == files.NOTEBOOKS else Path()
        out = Path(out or here / "runs" / self.study.name)
        self.folder = Path(os.environ.get(files.STAGING) or out / "lab")
        files.make_private(self.folder)
        self.runner = Runner(self.cohort, Cache(out / "cache"), Workers(jobs, scheduler))
        self.show = Outputs(self.folder / "figures", section, self.cohort.caveat)
        if os.environ.get(files.STAGING):
            self._refuse_changed_inputs()

    def _refuse_changed_inputs(self) -> None:
        """All notebooks of one `mcnnrf reproduce` must see the same settings and data."""
        inputs = {"hash": fingerprint(self.study.model_dump_json(), self.cohort.checksums)}
        if read_json(self.folder / "inputs.json") not in ({}, inputs):
            raise InputError("The study or its tables changed during the run. Run it again.")
        update_json(self.folder / "inputs.json", inputs)

    @property
    def settings(self) -> dict[str, Any]:
        """The study's parameters for `paper_model` and `MCNN`."""
        return self.study.selection.model_dump() | self.study.network.model_dump()

    def splits(self, protocol: str = "cv", repeats: int | None = None) -> list[Split]:
        """The study's splits; with `repeats`, at most that many of its repeats."""
        settings, splitter = self.study.evaluation, self.runner.splitter
        if protocol == "holdout":
            splits = [splitter.holdout(settings.holdout, settings.seed)]
        elif protocol == "cv":
            repeats = min(repeats or settings.repeats, settings.repeats)
            splits = splitter.cv(settings.folds, repeats, settings.seed)
        else:
            raise InputError(f"protocol must be 'cv' or 'holdout'; got {protocol!r}.")
        if min(most_folds(splitter.labels[s.train], splitter.groups[s.train]) for s in splits) < 2:
            raise InputError(
                "One family is so large that a training fold has fewer than 2 unrelated people in "
                "a group. Use more folds, or fewer members of that family."
            )
        return splits

    def evaluate(
        self,
        models: Mapping[str, Any],
        protocol: str = "cv",
        repeats: int | None = None,
        **options: Any,
    ) -> Results:
        """Fit scikit-learn classifiers inside the study's splits; `options` go to the Runner."""
        settings = self.study.evaluation
        grid = settings.holdout_grid if protocol == "holdout" else settings.grid
        options = {"grid": grid.model_dump(), "inner_folds": settings.folds, **options}
        results = self.runner.evaluate(models, self.splits(protocol, repeats), **options)
        if self.runner.devices:
            record = self.show.folder / RECORD
            devices = self.runner.devices.union(read_json(record).get("devices", []))
            update_json(record, {"devices": sorted(devices)})
        return results

    def save_metrics(self, *results: Results) -> pd.DataFrame:
        """The six metrics of these results, which join the others in `metrics.csv`."""
        predictions = pd.concat([result.predictions for result in results], ignore_index=True)
        metrics = summarise(predictions[predictions["condition"] == ""])
        _merge(metrics.round(6), self.show.folder / "metrics.csv")
        files.make_private(self.folder / "people")
        _merge(predictions, self.folder / "people" / "predictions.csv")
        areas = metrics.query("metric == 'auc' and protocol == 'cv'").set_index("model")["value"]
        self.expect("auc", areas, tolerance=0.02)
        return metrics

    def expect(self, name: str, values: Any, tolerance: float) -> None:
        """Under the notebook tests, hold trained results to the reference; otherwise do nothing."""
        reference.check(f"{self.show.section}: {name}", dict(values), tolerance)

    def save_record(self) -> dict[str, Any]:
        """What it takes to repeat this run, without paths or ids."""
        cohort, paired = self.cohort, self.cohort.paired
        no_paths = {table: {"file", "strip_id"} for table in self.study.tables}
        record = {
            "caveat": self.cohort.caveat,
            "credit": self.cohort.credit,
            "seed": self.study.evaluation.seed,
            "settings": self.study.model_dump(mode="json", exclude=no_paths, exclude_none=True),
            "data_sha256": self.cohort.checksums,
            "versions": {"python": platform.python_version()}
            | files.versions(["mcnnrf", *LIBRARIES]),
            "code_hash": CODE,
            "cohort": {
                "patients": int(paired.labels.sum()),
                "controls": int((paired.labels == 0).sum()),
                "partial": len(cohort) - len(paired),
                "group_names": cohort.group_names,
                "eeg_features": cohort.block("eeg").shape[1],
                "mri_features": cohort.block("mri").shape[1],
                "covariates": [str(n) for n, c in cohort.covariates.items() if c.nunique() > 1],
                "sites": 0 if paired.site is None else paired.site.nunique(),
                "grouped": bool(cohort.groups.duplicated().any()),
                "notes": cohort.notes,
            },
        }
        update_json(self.show.folder / RECORD, record)
        return record


def _merge(rows: pd.DataFrame, path: Path) -> None:
    """Add rows to a CSV file, in place of earlier ones of the same model and protocol."""
    if path.exists():
        earlier = pd.read_csv(path, dtype=str, keep_default_na=False)
        old, new = (pd.MultiIndex.from_frame(t[["model", "protocol"]]) for t in (earlier, rows))
        numbers = dict(rows.select_dtypes("number").dtypes)
        rows = pd.concat([earlier[~old.isin(new)].astype(numbers), rows])
    write_csv(rows, path)
