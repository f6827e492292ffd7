import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public cohorts and sample files."""
    folder = os.environ.get("MCNNRF_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data: set MCNNRF_DATA to its folder")
    return Path(folder).resolve()
