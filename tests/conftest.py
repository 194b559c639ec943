import os
from pathlib import Path

import pytest
from running import SMALL, handforge


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("HANDFORGE_DATA", ""))
    if not (folder / "motion").is_dir():
        pytest.skip("needs the public data in $HANDFORGE_DATA")
    return folder


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """60 samples, made undisturbed by two workers. Tests that change it work on a copy."""
    out = tmp_path_factory.mktemp("reference") / "out"
    result = handforge("generate", out, *SMALL, "--samples", 60, "--workers", 2)
    assert result.returncode == 0, result.stderr
    return out
