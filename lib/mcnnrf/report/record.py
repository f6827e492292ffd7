"""`record.json`: what it takes to repeat a run and to describe it, without paths or ids."""

import platform
from collections.abc import Sequence
from typing import Any

from mcnnrf import files
from mcnnrf.analyses import information, permutation
from mcnnrf.analyses.confounds import SITE_DECIDES
from mcnnrf.analyses.questions import Question
from mcnnrf.analyses.trial import CHECK_REPEATS, KEPT
from mcnnrf.cohort.cohort import Cohort
from mcnnrf.evaluation.cache import CODE, LIBRARIES
from mcnnrf.outcomes.outcome import outcome_of
from mcnnrf.study import TITLES, Study

PRIVATE = {"file", "strip_id"}


def record_of(
    study: Study, cohorts: Sequence[Cohort], questions: Sequence[Question]
) -> dict[str, Any]:
    private: dict[str, Any] = dict.fromkeys(["participants", *TITLES], PRIVATE)
    private["modalities"] = {"__all__": PRIVATE}
    return {
        "caveat": cohorts[0].caveat,
        "credit": cohorts[0].credit,
        "seed": study.evaluation.seed,
        "settings": study.model_dump(mode="json", exclude=private, exclude_none=True),
        "method": {
            "holdout_grid": study.grid("holdout"),
            "check_repeats": min(CHECK_REPEATS, study.evaluation.repeats),
            "gain_kept": KEPT,
            "site_decides": SITE_DECIDES,
            "permutation_folds": permutation.FOLDS,
            "resamples": information.RESAMPLES,
            "caution": information.CAUTION,
        },
        "data_sha256": cohorts[0].checksums,
        "versions": {"python": platform.python_version()} | files.versions(["mcnnrf", *LIBRARIES]),
        "code_hash": CODE,
        "cohorts": [_described(cohort) for cohort in cohorts],
        "questions": [
            {
                "outcome": one.outcome.name,
                "text": one.text,
                "proposed": one.name_of(one.proposed),
                "baseline": one.name_of(one.baseline),
                "margin": one.margin,
            }
            for one in questions
        ],
    }


def _described(cohort: Cohort) -> dict[str, Any]:
    complete = cohort.complete
    return {
        "outcome": outcome_of(cohort).name,
        "group_names": cohort.group_names,
        "group_sizes": [int((complete.labels == label).sum()) for label in (0, 1)],
        "partial": len(cohort) - len(complete),
        "features": {one.title: len(one.columns) for one in cohort.modalities},
        "required": list(cohort.required.values()),
        "branches": [name for name in cohort.required if name in TITLES],
        "covariates": [str(name) for name, own in cohort.covariates.items() if own.nunique() > 1],
        "sites": 0 if complete.site is None else complete.site.nunique(),
        "grouped": bool(cohort.groups.duplicated().any()),
        "notes": cohort.notes,
    }
