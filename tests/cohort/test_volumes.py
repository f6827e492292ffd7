import pytest

from mcnnrf.cohort.volumes import icv_columns, is_volume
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
