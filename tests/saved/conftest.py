import pytest
from tests.saved.people import TINY, cohort_of

from mcnnrf.models import Stack, paper_model
from mcnnrf.saved.export import export


@pytest.fixture(scope="package")
def cohort():
    return cohort_of()


@pytest.fixture(scope="package")
def stack(cohort):
    return Stack().fit(cohort.features, cohort.labels)


@pytest.fixture(scope="package")
def network(cohort):
    return paper_model("MCNNRF", **TINY).fit(cohort.features, cohort.labels)


@pytest.fixture(scope="package")
def saved(stack, cohort):
    return export(stack, cohort)
