"""The notebook checks can fail: a broken metric or layer turns nbval red."""

import json
import os
import shutil
import subprocess
import sys

import nbformat
import pytest

from mcnnrf import files, notebook, reference

FAULTS = {
    "nothing": ("auc.py", "", ""),
    "metric": ("evaluation/metrics.py", "ratio(tn, tn + fp)", "ratio(tn, tn + fn)"),
    "layer": ("networks/layers.py", "first >= second", "first <= second"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_nbval_is_red_exactly_when_something_is_broken(tmp_path, fault):
    path, right, wrong = FAULTS[fault]
    shutil.copytree(files.PACKAGE, tmp_path / "lib" / "mcnnrf")
    shutil.copytree(files.STUDIES, tmp_path / "studies")
    source = (files.PACKAGE / path).read_text("utf-8")
    assert right in source
    (tmp_path / "lib" / "mcnnrf" / path).write_text(source.replace(right, wrong), "utf-8")
    committed = nbformat.read(files.NOTEBOOKS / "03_unimodal_models.ipynb", as_version=4)
    training = next(i for i, cell in enumerate(committed.cells) if "run.evaluate(" in cell.source)
    committed.cells = committed.cells[:training]
    nbformat.write(committed, tmp_path / "start.ipynb")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "start.ipynb"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "lib")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == (fault != "nothing"), done.stdout[-2000:]
    assert ("Cell outputs differ" in done.stdout) == (fault != "nothing")


def test_trained_results_are_held_to_the_reference(tmp_path, monkeypatch):
    (tmp_path / "reference.json").write_text(json.dumps({"auc: MCNNRF": 0.8}))
    monkeypatch.setenv(reference.COMPARE, str(tmp_path / "reference.json"))
    reference.check("auc", {"MCNNRF": 0.81}, 0.02)
    for values in ({"MCNNRF": 0.83}, {"MCNNRF": float("nan")}, {"unknown": 0.8}):
        with pytest.raises(AssertionError, match="make reference"):
            reference.check("auc", values, 0.02)


@pytest.mark.parametrize("path", notebook.all_notebooks(), ids=lambda path: path.stem)
def test_committed_notebooks_hold_the_outputs_of_quick_only(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert cells[0].source.startswith('STUDY = "quick"')
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert outputs
    assert not [output for output in outputs if output.get("name") == "stderr"]


def test_working_copies_are_set_to_the_study_ignored_by_git_and_keep_edits(tmp_path):
    notebook.working_copies({"STUDY": 'my "own".toml'}, tmp_path)
    first, second = sorted(tmp_path.glob("*.ipynb"))[:2]
    settings = {}
    for cell in nbformat.read(second, as_version=4).cells:
        if cell.metadata.get("tags", [""])[-1:] in (["parameters"], ["injected-parameters"]):
            exec(cell.source, settings)
    assert settings["STUDY"] == 'my "own".toml'
    first.write_text("edited")
    notebook.working_copies({"STUDY": "quick"}, tmp_path)
    assert first.read_text() == "edited"
    assert (tmp_path / ".gitignore").read_text() == "*\n"
