import numpy as np
import pandas as pd
import pytest

from mcnnrf.cli import main
from mcnnrf.cohort.freesurfer import mri_features
from mcnnrf.cohort.recipe import head_size
from mcnnrf.cohort.volumes import icv_columns
from mcnnrf.errors import InputError

ASEG = """\
# cvs_version {version}
# Measure lh{white}WhiteMatter, lh{white}WhiteMatterVol, Left white matter, 240000.5, mm^3
# Measure MaskVol-to-eTIV, MaskVol-to-eTIV, Ratio, 1.1, unitless
# Measure SurfaceHoles, SurfaceHoles, Defects, 21, unitless
# Measure EstimatedTotalIntraCranialVol, eTIV, Intracranial, 1500000.0, mm^3
# NRows 2
# ColHeaders Index SegId NVoxels Volume_mm3 StructName
  1  10  8400  8000.5  {thalamus}
  2  17  4500  4400.5  Left-Hippocampus
"""
APARC = """\
# Measure Cortex, MeanThickness, Mean Thickness, 2.5, mm
# Measure Cortex, CortexVol Total cortical gray matter volume, 500000.0, mm^3
# ColHeaders StructName NumVert SurfArea GrayVol ThickAvg
entorhinal  600  400  1700  {thickness}
"""
OLD = {
    "version": "$Id: mri_segstats.c,v 1.75.2.2 $",
    "white": "Cortical",
    "thalamus": "Left-Thalamus-Proper",
}
NEW = {"version": "7.4.1", "white": "Cerebral", "thalamus": "Left-Thalamus"}
EXPECTED = {
    "Left-Thalamus_volume": 8000.5,
    "Left-Hippocampus_volume": 4400.5,
    "lhCerebralWhiteMatter_volume": 240000.5,
    "eTIV": 1500000,
    "lh_entorhinal_thickness": 3.1,
    "lh_entorhinal_volume": 1700,
    "lh_entorhinal_area": 400,
    "lh_MeanThickness_thickness": 2.5,
}


def subject(folder, names=NEW, atlases=(("aparc", 3.1),)):
    (folder / "stats").mkdir(parents=True)
    (folder / "stats/aseg.stats").write_text(ASEG.format(**names))
    for atlas, thickness in atlases:
        (folder / f"stats/lh.{atlas}.stats").write_text(APARC.format(thickness=thickness))
    return folder


def by_id(*paths, **options):
    return [table.set_index("participant_id") for table in mri_features(*paths, **options)]


def test_versions_share_columns_and_failed_subjects_are_reported(tmp_path, capsys):
    subject(tmp_path / "007", OLD)
    subject(tmp_path / "008")
    subject(tmp_path / "fsaverage")
    (subject(tmp_path / "cut") / "stats/aseg.stats").write_text(ASEG.format(**NEW)[:-42])
    (tmp_path / "unfinished/mri").mkdir(parents=True)
    assert main(["features", "mri", str(tmp_path), "-o", str(tmp_path / "mri.csv")]) == 0
    table = pd.read_csv(tmp_path / "mri.csv", dtype={"participant_id": str}, index_col=0)
    assert table.to_dict("index") == {"007": EXPECTED, "008": EXPECTED}
    quality = pd.read_csv(tmp_path / "mri_quality.csv", dtype=str).fillna("")
    assert list(quality["freesurfer_version"]) == ["5", "7.4.1", "", ""]
    assert list(quality["surface_holes"]) == ["21", "21", "", ""]
    assert quality["note"][0] == "No rh stats."
    errors = capsys.readouterr().err
    assert "cut: aseg.stats is cut short" in errors
    assert "unfinished: It has no stats files" in errors


def test_a_cohort_with_nobody_usable_is_an_error(tmp_path, capsys):
    (tmp_path / "unfinished/mri").mkdir(parents=True)
    assert main(["features", "mri", str(tmp_path), "-o", str(tmp_path / "mri.csv")]) == 1
    assert "Nobody could be included" in capsys.readouterr().err


def test_the_build_stamp_gives_the_exact_version(tmp_path):
    (subject(tmp_path / "a", OLD) / "scripts").mkdir()
    stamp = "freesurfer-Linux-centos6_x86_64-stable-pub-v5.3.0"
    (tmp_path / "a/scripts/build-stamp.txt").write_text(stamp)
    assert by_id(tmp_path / "a")[1].loc["a", "freesurfer_version"] == "5.3.0"


def test_atlases_are_never_mixed(tmp_path):
    subject(tmp_path / "free", atlases=[("aparc", 3.1), ("aparc.DKTatlas", 3.2)])
    subject(tmp_path / "fast", atlases=[("aparc.DKTatlas.mapped", 3.3)])
    assert list(by_id(tmp_path)[0]["lh_entorhinal_thickness"]) == [3.3, 3.2]
    subject(tmp_path / "old")
    with pytest.raises(InputError, match="Choose one with --atlas"):
        by_id(tmp_path)
    assert list(by_id(tmp_path, atlas="desikan")[0]["lh_entorhinal_area"].isna()) == [1, 0, 0]


@pytest.mark.parametrize("separator", ["\t", " ", ",", ";"])
@pytest.mark.parametrize("transposed", [False, True])
def test_tables_give_the_same_columns_as_stats_files(tmp_path, separator, transposed):
    tables = [
        "Measure:volume Left-Thalamus-Proper Left-Thalamus Left-Hippocampus "
        "lhCorticalWhiteMatterVol SurfaceHoles EstimatedTotalIntraCranialVol\n"
        "/data/007/ 8000.5 0.0 4400.5 240000.5 21 1500000.0",
        "lh.aparc.thickness lh_entorhinal_thickness lh_MeanThickness_thickness\n007 3.1 2.5",
        "lh.aparc.area lh_entorhinal_area eTIV\n007 400.0 1500000.0",
        "lh.aparc.volume lh_entorhinal_volume eTIV\n007 1700.0 1500000.0",
    ]
    for number, text in enumerate(tables):
        rows = [line.split() for line in text.splitlines()]
        rows = zip(*rows, strict=True) if transposed else rows
        (tmp_path / f"{number}.txt").write_text("\n".join(map(separator.join, rows)))
    (tmp_path / "notes.txt").write_text("Made on Monday.")
    features, quality = by_id(tmp_path)
    assert features.to_dict("index") == {"007": EXPECTED}
    assert quality.loc["007", "surface_holes"] == 21


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Measure:mean\tCSF\na\t80", "--meas volume"),
        ("Measure:volume\tCSF\na\t800\na\t900", "one row per id"),
        ("Measure:volume\tCSF\tBrain-Stem\na\t800", "has 3 columns"),
        ("Measure:volume\tCSF\na\tfailed", "'CSF' holds text"),
        ("id\tage\na\t80", "holds no FreeSurfer output"),
    ],
)
def test_tables_that_would_mislead_are_refused(tmp_path, text, message):
    (tmp_path / "aseg.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        mri_features(tmp_path)


def test_an_input_table_is_not_overwritten(tmp_path):
    (tmp_path / "mri.csv").write_text("Measure:volume,CSF\na,800\n")
    assert main(["features", "mri", str(tmp_path), "-o", str(tmp_path / "mri.csv")]) == 1
    assert (tmp_path / "mri.csv").read_text() == "Measure:volume,CSF\na,800\n"


def test_real_tables_match_their_stats_files(real_data):
    stats, quality = by_id(real_data / "formats/freesurfer")
    tables, _ = by_id(real_data / "formats/freesurfer_tables")
    assert stats.notna().all(axis=None)
    assert list(quality["freesurfer_version"]) == ["6.0", "7.2.0-beta", "6.0", "6.0"]
    for person, folder in {"bert": "ggseg_bert", "sub-0001": "aomic_sub-0001"}.items():
        row = tables.loc[person].dropna()
        assert len(row) > 70
        assert list(row) == pytest.approx(list(stats.loc[folder, row.index]))


def test_a_skull_smaller_than_its_brain_is_left_empty_with_a_note(tmp_path):
    brain = "# Measure BrainSeg, BrainSegVol, Brain, {}, mm^3\n"
    for name, size in (("good", 1.1e6), ("odd", 1.6e6)):
        stats = subject(tmp_path / name) / "stats/aseg.stats"
        stats.write_text(brain.format(size) + stats.read_text())
    features, quality = mri_features(tmp_path)
    assert features["eTIV"].isna().tolist() == [False, True]
    assert quality["note"].str.contains("impossible").tolist() == [False, True]


def simple_subject(folder, scale=1.0, **totals):
    """A made-up aseg.stats of a few structures."""
    totals = {"BrainSegVol": 1.1e6 * scale, "eTIV": 1.5e6} | totals
    lines = [f"# Measure {name}, {name}, text, {value}, mm^3" for name, value in totals.items()]
    lines.append("# ColHeaders Volume_mm3 StructName")
    lines += [f"{4000 * scale} {side}-Hippocampus" for side in ("Left", "Right")]
    (folder / "stats").mkdir(parents=True)
    (folder / "stats/aseg.stats").write_text("\n".join(lines))


def test_stiv_is_a_head_size_and_zero_is_no_value(tmp_path):
    simple_subject(tmp_path / "a", sTIV=1.52e6)
    simple_subject(tmp_path / "b", sTIV=0)
    table, quality = mri_features(tmp_path)
    assert table["sTIV"].fillna(-1).tolist() == [1.52e6, -1]
    assert "sTIV of 0 is impossible" in quality["note"][1]
    assert icv_columns(table.columns) == ["eTIV", "sTIV"]
    assert np.isnan(head_size(table, {"icv": "sTIV"}, "")).tolist() == [False, True]


def test_a_longitudinal_folder_gives_one_row_for_each_visit(tmp_path):
    visits = ["p_1.long.p", "p_2.long.p", "q_1"]
    for name in ("p", "p_1", "p_2", *visits):
        simple_subject(tmp_path / name)
    simple_subject(tmp_path / "q")
    (tmp_path / "q/base-tps").touch()
    (tmp_path / "q_1.long.q/mri").mkdir(parents=True)  # not finished
    table, quality = mri_features(tmp_path)
    assert list(table["participant_id"]) == visits
    assert (quality["included"] == (quality["reason"] == "")).all()


def test_an_outlying_scan_is_flagged_and_kept(tmp_path):
    for number, scale in enumerate([0.4, *np.linspace(0.85, 1.15, 19)]):
        holes = 900 if number == 5 else 30 + number
        simple_subject(tmp_path / f"s{number:02}", scale, SurfaceHoles=holes)
    table, quality = mri_features(tmp_path)
    flagged = quality["outlier"][quality["outlier"] != ""]
    assert (len(table), list(flagged.index)) == (20, [0, 5])
    assert ("Hippocampus" in flagged[0], "surface holes" in flagged[5]) == (True, True)


def test_few_real_scans_are_outliers(real_data):
    quality = mri_features(*sorted(real_data.glob("abide1/*.tsv")))[1]
    assert 0 < (quality["outlier"] != "").mean() < 0.05
