"""A study file: where the cohort comes from, and the method's settings."""

# ruff: noqa: RUF012  (pydantic copies defaults)

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mcnnrf import files
from mcnnrf.errors import InputError
from mcnnrf.settings import Analysis, Evaluation, FinalModel, Network, Section, Selection

SHIPPED = ("simulated", "quick", "biofind", "alzheimer-composite")
TABLES = ("participants", "eeg", "mri")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list | tuple) else [value]  # type: ignore[return-value]


def as_texts(value: Any) -> list[Any]:
    return [str(item) if isinstance(item, int | float) else item for item in as_list(value)]


def beside_study(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path.cwd()) / path.expanduser()


Texts = Annotated[list[str], BeforeValidator(as_texts)]
Patterns = Annotated[
    list[str], BeforeValidator(lambda v: ["*"] * v if isinstance(v, bool) else as_list(v))
]
Files = Annotated[list[Annotated[Path, AfterValidator(beside_study)]], BeforeValidator(as_list)]
Codes = Annotated[
    dict[str, Texts], BeforeValidator(lambda v: v if isinstance(v, dict) else {"*": v})
]


class Table(Section):
    file: Files = Field(min_length=1)
    """One file or several, relative to the study file."""
    sheet: str | None = None
    """The sheet to read, if several in a workbook have the id column."""
    encoding: str = "utf-8"
    """The encoding of text files."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the table's numbers can be read both ways."""
    missing: Codes = {}
    """More codes for a missing value: a list, or a list for each column pattern."""
    strip_id: Texts = []
    """Beginnings and endings to cut from this table's ids, such as `sub-`."""
    accept: Patterns = []
    """Columns to keep although they look like the label or seem to hold missing-value codes."""


class Participants(Table):
    id: str
    """The column that joins the tables."""
    label: str
    """The column of diagnoses."""
    positive: Texts = Field(min_length=1)
    """The diagnoses that make a patient."""
    negative: Texts = Field(min_length=1)
    """The diagnoses that make a control."""
    covariates: Texts = []
    """Columns such as age and sex, which EEG must improve on."""
    categorical: Texts = []
    """The covariates whose numbers are codes of categories."""
    site: str | None = None
    """The column of recording sites or scanners."""
    sex: str | None = None
    """The column for results by sex; by default `sex` or `gender`."""
    visit: str | None = None
    """A column, in every table, that tells apart the rows of one id."""
    person: str | None = None
    """The column that says whose visit a row is, where each visit has its own id."""
    family: str | None = None
    """The column that relatives share."""
    # Left out of dumps, because settings are printed in the report and these are ids.
    accept_duplicates: Texts = Field(default=[], exclude=True)
    """Ids whose features may equal another id's; such rows are never split apart."""


class Features(Table):
    id: str | None = None
    """The id column, if it is named differently from the participants table's."""
    columns: Patterns = []
    """The columns to use; by default, all that hold numbers."""
    exclude: Patterns = []
    """Columns to leave out."""
    log: Patterns = []
    """Columns to replace by their natural logarithm; `true` means all."""


class Mri(Features):
    icv: bool | str = True
    """The column of intracranial volume; `true` finds it by name and `false` divides nothing."""
    volumes: Patterns | None = None
    """The columns to divide by it; by default, those named like volumes."""


class Simulation(Section):
    patients: PositiveInt | None = None
    """How many patients to simulate."""
    controls: PositiveInt | None = None
    """How many controls."""
    eeg_features: PositiveInt | None = None
    """How many EEG features."""
    mri_features: PositiveInt | None = None
    """How many MRI features."""
    missing: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The share of cells left empty."""
    kind: str | None = None
    """How the signal is laid out."""
    seed: Annotated[int, Field(ge=0)] | None = None
    """Fixes the people drawn."""


class Study(Section):
    name: str
    """Names the output folder; by default, the file's own name."""
    public: Literal["biofind", "alzheimer-composite"] | None = None
    """A public cohort to download, in place of tables."""
    simulation: Simulation | None = None
    participants: Participants | None = None
    eeg: Features | None = None
    mri: Mri | None = None
    evaluation: Evaluation = Evaluation.model_validate({})
    selection: Selection = Selection.model_validate({})
    network: Network = Network.model_validate({})
    analysis: Analysis = Analysis.model_validate({})
    final_model: FinalModel = FinalModel.model_validate({})
    _path: Path = PrivateAttr(Path())

    @property
    def path(self) -> Path:
        return self._path

    @property
    def tables(self) -> dict[str, Table]:
        return {name: getattr(self, name) for name in TABLES if getattr(self, name)}

    @property
    def shipped(self) -> bool:
        """Whether this is one of our own studies, whose results may go to a tracked folder."""
        ours = (files.STUDIES / f"{self.name}.toml").absolute()
        return self.name in SHIPPED and self.path == ours and not self.tables

    @field_validator("name")
    @classmethod
    def is_folder_name(cls, name: str) -> str:
        if not re.fullmatch(r"\w([\w .()+-]{0,78}[\w)])?", name):
            raise ValueError(
                f"{name!r} cannot name a folder. Set `name` to at most 80 letters, digits, "
                'spaces and hyphens, as in name = "memory-clinic"'
            )
        return name

    @model_validator(mode="after")
    def has_one_source(self) -> Self:
        if bool(self.tables) + (self.public is not None) + (self.simulation is not None) != 1:
            raise ValueError(
                "a study needs exactly one source of data: your tables ([participants], [eeg] "
                "and [mri]), `public`, or [simulation]"
            )
        lacking = [f"[{name}]" for name in TABLES if name not in self.tables]
        if self.tables and lacking:
            raise ValueError(f"add {' and '.join(lacking)}, with the `file` to read")
        return self


def all_settings(section: type[Section] = Study, *above: str) -> Iterator[tuple[str, ...]]:
    """The place of every section and setting, such as ("evaluation", "grid", "l2")."""
    for name, field in section.model_fields.items():
        yield (*above, name)
        for kind in getattr(field.annotation, "__args__", [field.annotation]):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from all_settings(kind, *above, name)


def spelled(place: tuple[str, ...]) -> str:
    return f"`{place[-1]}`" + (f" in [{'.'.join(place[:-1])}]" if len(place) > 1 else "")


def explain(error: Any) -> str:
    """One of pydantic's errors, in the study file's own terms."""
    place = tuple(str(part) for part in error["loc"])
    known = list(all_settings())
    if error["type"] == "extra_forbidden":
        siblings = [other[-1] for other in known if other[:-1] == place[:-1]]
        nearest = difflib.get_close_matches(place[-1].lower(), siblings, n=1, cutoff=0)[0]
        elsewhere = " or ".join(spelled(other) for other in known if other[-1] == place[-1])
        return f"{spelled(place)} is not a setting. Did you mean {elsewhere or f'`{nearest}`'}?"
    while place and place not in known:
        place = place[:-1]
    if error["type"] == "missing":
        return f"{spelled(place)} is required."
    if error["type"] == "value_error":
        return f"{error['ctx']['error']}."
    if error["type"] == "model_type":
        return f"{spelled(place)} must be a section, written [{'.'.join(place)}]."
    return f"{spelled(place)} is {error['input']!r}. {error['msg']}."


def find_study(name_or_path: str | Path) -> Path:
    path = Path(name_or_path).expanduser()
    if str(name_or_path) == path.stem and (files.STUDIES / f"{path}.toml").is_file():
        path = files.STUDIES / f"{path}.toml"
    if not path.is_file():
        raise InputError(
            f"There is no study {str(name_or_path)!r}. Give the path of a .toml file, or one of: "
            f"{', '.join(SHIPPED)}."
        )
    return path.resolve()


def load_study(name_or_path: str | Path) -> Study:
    """Read a shipped study by its bare name, or any study file by its path."""
    path = find_study(name_or_path)
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path} is not a TOML study file: {error}. Save it as UTF-8, put text in straight "
            'quotes, and write paths with forward slashes: file = "C:/data/eeg.csv".'
        ) from None
    try:
        study = Study.model_validate(
            {"name": path.stem} | settings, context={"folder": path.parent}
        )
    except ValidationError as error:
        # A misspelt name comes first, because it is the usual cause of a missing one.
        errors = sorted(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        problems = dict.fromkeys(map(explain, errors))
        raise InputError(f"{path}: " + "\n  ".join(problems)) from None
    study._path = path
    return study
