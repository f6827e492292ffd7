"""A small made-up clinic whose tables a test can change before loading them."""

import json

import numpy as np
import pandas as pd

from mcnnrf.cohort.load import load_cohort
from mcnnrf.study import load_study


class Clinic:
    def __init__(self, folder, people=60, seed=0):
        self.folder, self.rng = folder, np.random.default_rng(seed)
        normal = self.rng.normal
        self.ids = pd.Index([f"{number:03}" for number in range(1, people + 1)], name="id")
        self.label = np.arange(people) % 2
        self.participants = self.table(
            group=np.where(self.label, "AD", "control"),
            age=normal(70, 6, people).round(1),
            sex=self.rng.choice(["F", "M"], people),
        )
        self.eeg = self.table(**{f"alpha_{k}": self.rng.lognormal(size=people) for k in range(8)})
        self.mri = self.table(
            hippocampus_volume=normal(3500, 400, people),
            lh_insula_thickness=normal(2.5, 0.2, people),
            eTIV=normal(1.5e6, 1e5, people),
        )

    def table(self, **columns):
        return pd.DataFrame(columns, index=self.ids)

    def write(self, more="", **changes):
        """Save the tables and a study file that ends in `more`.

        Each keyword adds to the section of its name, or with None removes it.
        """
        sections = {name: {"file": f"{name}.csv"} for name in ("participants", "eeg", "mri")}
        for name in sections:
            getattr(self, name).to_csv(self.folder / f"{name}.csv")
        sections["participants"] |= {"id": "id", "label": "group", "covariates": ["age", "sex"]}
        sections["participants"] |= {"positive": ["AD"], "negative": ["control"]}
        lines = []
        for name in sections | changes:
            if changes.get(name, {}) is None:
                continue
            settings = sections.get(name, {}) | changes.get(name, {})
            lines.append(f"[{name}]")
            lines += [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
        path = self.folder / "clinic.toml"
        path.write_text("\n".join([*lines, more]))
        return path

    def load(self, **changes):
        return load_cohort(load_study(self.write(**changes)))
