"""What `answer` and `reproduce` do: print the verdicts, run the notebooks, publish the results."""

import sys
import time
from pathlib import Path
from typing import Any

from jupyter_client import KernelManager

from mcnnrf import files, publishing
from mcnnrf.kernel import kernel
from mcnnrf.report.contents import RECORD, Contents, read_json
from mcnnrf.report.html import write_report
from mcnnrf.study import load_study
from mcnnrf.tables.names import slug

# In the notebooks' own kernel, so that they find the cohort read and each modality fitted.
VERDICTS = """
from mcnnrf.run import Run

run = Run({STUDY!r}, {OUT!r}, {JOBS!r}, {SCHEDULER!r})
run.save_record()
for answer in run.answers():
    print(answer.heading, answer, sep="\\n  ", end="\\n\\n")
del run
"""


def run_study(
    name: str, out: Path | None, jobs: int | None, scheduler: str | None, paper: bool
) -> None:
    """`paper` adds the notebooks that repeat Liu et al., as far as the modalities allow."""
    study = load_study(name)
    folder = (out or Path("runs") / study.name).absolute()
    parameters = {"STUDY": study.source, "OUT": str(folder), "JOBS": jobs, "SCHEDULER": scheduler}
    with publishing.staged(folder) as staging:
        files.make_private(staging / "notebooks")
        with kernel({files.STAGING: str(staging)}, staging / "notebooks") as manager:
            print_verdicts(manager, parameters, staging)
            notebooks = run_notebooks(manager, parameters, staging, paper)
        # `quick` is only a smoke test, and a run sent elsewhere leaves the checkout alone.
        if paper and study.shipped and study.name != "quick" and out is None:
            publishing.publish_figures(folder, staging, study.name)  # before a user's files join
        earlier = publishing.carry_over(folder, staging, notebooks, study.path)
        write_report(staging / "figures", staging / "report.html")
        entries, record = Contents(staging).entries, read_json(staging / RECORD)

    print()
    if paper and "left_out" in entries:
        print(entries["left_out"]["text"])
    if paper and "devices" in record:
        print(f"Networks were trained on: {', '.join(record['devices'])}")
    if earlier:
        print(f"The earlier results were edited, or of other data, settings or code: see {earlier}")
    if not (folder / "model" / "model.mcnnrf").exists():
        network = study.final_model.name
        print(f"Stack is saved as stack.mcnnrf. `mcnnrf reproduce` trains {network}.")
    print(f"Report: {folder / 'report.html'}")
    print(f"Tables and figures: {folder / 'figures'}\nModel: {folder / 'model'}")


def print_verdicts(manager: KernelManager, parameters: dict[str, Any], staging: Path) -> None:
    from mcnnrf import notebook  # slow to load, so the kernel has a head start

    cell = notebook.of_one_cell(VERDICTS.format(**parameters))
    outputs = notebook.execute(manager, cell, staging / "verdicts.ipynb").cells[0].outputs
    verdicts = "".join(output.text for output in outputs if output.get("name") == "stdout")
    caveat = read_json(staging / RECORD)["caveat"]
    print(f"{verdicts}[{caveat}]\n\n" if caveat else verdicts, end="", flush=True)


def run_notebooks(
    manager: KernelManager, parameters: dict[str, Any], staging: Path, paper: bool
) -> list[str]:
    """All for the first outcome, and the answer's again for each other. Returns their names."""
    from mcnnrf import notebook

    paths = notebook.all_notebooks() if paper else notebook.answer_notebooks()
    first, *others = read_json(staging / RECORD)["cohorts"]
    again = [path for path in paths if path in notebook.answer_notebooks()]
    todo = [(path, path.stem, None) for path in paths]
    for name in (cohort["outcome"] for cohort in others):
        todo += [(path, f"{path.stem}_{slug(name)}", name) for path in again]
    for path, title, outcome in todo:
        cells = notebook.prepared(path, parameters | {"OUTCOME": outcome})
        if notebook.fit_to(cells, len(first["branches"])):
            print(title, file=sys.stderr, flush=True)
            start, executed = time.monotonic(), staging / "notebooks" / f"{title}.ipynb"
            notebook.execute(manager, cells, executed)
            Contents(staging).credit(path.stem, executed)
            print(f"  {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
    return [path.stem for path in paths]
