"""Settings for `pytest --nbval notebooks`; the kernels inherit them."""

import os
from pathlib import Path

os.environ["MCNNRF_REFERENCE"] = str(Path(__file__).with_name("reference.json").resolve())
os.environ["TQDM_DISABLE"] = "1"
