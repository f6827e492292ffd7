import numpy as np
import pytest
from tests.cohort.clinic import Clinic

from mcnnrf.cohort.recipe import plan_recipe, transform
from mcnnrf.cohort.volumes import icv_columns, is_volume
from mcnnrf.errors import InputError
from mcnnrf.saved.people import read_features
from mcnnrf.study import Mri
from mcnnrf.tables.ids import read_by_id

VOLUMES = "Left-Hippocampus Left-Accumbens-area Left-Accumbens-area_volume lh_insula_volume"
VOLUMES += " Left.Hippocampus hippocampus_l CC_Central BRAINSEGVOLNOTVENT lhCortexVol wm-lh-insula"
OTHERS = "lh_insula_thickness lh_insula_area Left-Hippocampus_mean BrainSegVol-to-eTIV eTIV"
OTHERS += " hippocampus_volume_norm SurfaceHoles voltage lh_insula_meancurv ICV_volume"


@pytest.mark.parametrize("name", f"{VOLUMES} {OTHERS}".split())
def test_volumes_are_known_by_name(name):
    assert is_volume(name) == (name in VOLUMES.split())


def test_freesurfers_own_tables(real_data):
    folder = real_data / "formats/freesurfer_tables"
    aseg = read_by_id(folder / "aseg.volume.table", {})
    assert icv_columns(aseg.columns) == ["EstimatedTotalintracranialVol"]
    others = [name for name in aseg if not is_volume(name)]
    assert others == list(aseg.filter(regex="Holes|eTIV|intracranial").columns)
    area = read_by_id(folder / "aparc.area.table", {})
    assert [name for name in area if is_volume(name)] == ["BrainSegVolNotVent"]


@pytest.mark.parametrize("head", [0, 1500, 0.7e6, 1.05e6, 3e6])
def test_nothing_is_divided_by_an_impossible_head(head, tmp_path):
    clinic = Clinic(tmp_path)
    clinic.mri["BrainSeg_volume"] = clinic.mri["eTIV"] * clinic.rng.normal(0.75, 0.02, 60)
    clinic.mri["Mask_volume"] = clinic.mri["eTIV"] * clinic.rng.normal(1, 0.05, 60)
    clinic.mri.loc["007", ["eTIV", "BrainSeg_volume"]] = head, 1.1e6
    cohort = clinic.load(mri={"exclude": ["Brain*"]})
    again = read_features("mri", clinic.mri[2:8], cohort.recipe["mri"] | {"title": "MRI"})
    for volumes in (cohort.features["mri:hippocampus_volume"], again["hippocampus_volume"]):
        assert list(volumes.index[volumes.isna()]) == ["007"]
    assert "1 row count as missing" in " ".join(cohort.notes)


@pytest.mark.parametrize(
    ("names", "head", "unit", "message"),
    [
        ("Hippocampus Entorhinal Fusiform", "ICV", 1, "'Entorhinal', 'Fusiform' .* may be volumes"),
        ("CSF lHip rHip", "TIV", 0.001, "'lHip', 'rHip' .* may be volumes"),
        ("ST29SV ST88SV ST24CV", "ST10CV", 1, "'ST10CV' .* looks like intracranial"),
    ],
)
def test_all_volumes_are_divided_or_the_run_asks(names, head, unit, message, tmp_path):
    clinic = Clinic(tmp_path)
    size = clinic.mri["eTIV"] * unit
    volumes = {name: size * clinic.rng.normal(0.003, 0.0002, 60) for name in names.split()}
    clinic.mri = clinic.table(**volumes, **{head: size})
    with pytest.raises(InputError, match=message):
        clinic.load()
    divided = clinic.load(mri={"icv": head, "volumes": ["*"]}).block("mri")
    assert divided.mean().tolist() == pytest.approx([0.003] * 3, rel=0.05)
    np.testing.assert_allclose(clinic.load(mri={"icv": False}).block("mri"), clinic.mri)


def test_abides_skulls_that_are_smaller_than_their_brains(real_data):
    table = read_by_id(real_data / "abide1/aseg_table.tsv", {})
    recipe, _ = plan_recipe(table, dict(Mri(file=["unread"])) | {"visit": None}, [], "[mri]")
    divided = transform(table, recipe, "[mri]")["SupraTentorialVol"]
    assert divided.max() <= 1
    assert 0.2 < divided.isna().mean() < 0.23
