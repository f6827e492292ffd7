"""Data flows down the layers, and imports point up them, even inside functions."""

import ast

import pytest

from mcnnrf import files

LAYERS = [
    *(
        "errors",
        "files",
        "receipts",
        "settings",
        "study",
        "tables",
        "cohort",
        "outcomes",
        "prepare",
    ),
    *("architecture", "networks", "models", "evaluation", "analyses", "saved", "report"),
    *(
        "run",
        "kernel",
        "notebook",
        "publishing",
        "whole_study",
        "validation",
        "commands",
        "cli",
        "__main__",
    ),
]
SOURCES = [path for path in files.PACKAGE.rglob("*.py") if path != files.PACKAGE / "__init__.py"]


def layer_of(path):
    return path.relative_to(files.PACKAGE).parts[0].removesuffix(".py")


def imported(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would escape this test"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def downward(layer, source):
    below = [f"mcnnrf.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :]]
    return [name for name in imported(source) if f"{name}.".startswith(tuple(below))]


def test_no_module_imports_from_a_layer_below_its_own():
    found = {str(path): downward(layer_of(path), path.read_text("utf-8")) for path in SOURCES}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    ["import mcnnrf.saved", "def f():\n from mcnnrf import saved", "from mcnnrf.run import R"],
)
def test_a_downward_import_is_noticed(source):
    assert downward("evaluation", source)


def test_only_networks_imports_keras_or_its_back_ends():
    users = {
        layer_of(path)
        for path in SOURCES
        for name in imported(path.read_text("utf-8"))
        if name.partition(".")[0] in ("keras", "tensorflow", "jax")
    }
    assert users == {"networks"}
