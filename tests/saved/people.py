"""Small simulated cohorts, and the tables in which a hospital would hand them over."""

from mcnnrf.cohort.simulate import simulate

TINY = {"width": 8, "filters": 2, "epochs": 3, "trees": 5, "max_features": 10}


def cohort_of(seed=0, people=60, **more):
    sizes = {"eeg_features": 24, "mri_features": 12, "missing": 0.03} | more
    return simulate(patients=people // 2, controls=people // 2, seed=seed, **sizes)


def tables_of(cohort):
    return {
        name: cohort.block(name).rename(columns=lambda column: column.partition(":")[2])
        for name in ("eeg", "mri")
    }
