import pytest

from mcnnrf.cohort.clinical_names import is_diagnosis, is_score

SCORES = "MMSE NACCMMSE CDRGLOB CDR-SB ADAS13 moca_total z_memory RAVLT_immediate disease_duration"
DIAGNOSES = "dx DX_bl Diagnose Gruppe ICD10 clinical_diagnosis"
OTHERS = "memory_clinic ace_inhibitor MMSE_date age_dx dx_centre scanner_group cognitive_enhancer"
OTHERS += " age_at_cognitive_test surface_area total site"


@pytest.mark.parametrize("name", f"{SCORES} {DIAGNOSES} {OTHERS}".split())
def test_only_a_whole_name_excuses(name):
    assert (is_score(name), is_diagnosis(name)) == (
        name in SCORES.split(),
        name in DIAGNOSES.split(),
    )
