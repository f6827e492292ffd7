"""Settings for `pytest --nbval notebooks`; the kernels inherit them."""

import os

os.environ["TQDM_DISABLE"] = "1"
