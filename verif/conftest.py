import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

CHECKOUT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The reference data, which is not part of the repository."""
    folder = Path(os.environ.get("PHYLOCORE_DATA", CHECKOUT.parent / "shared" / "data")).absolute()
    if not folder.is_dir():
        pytest.skip("no reference data: set PHYLOCORE_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def examples():
    return CHECKOUT / "examples" / "data"


@pytest.fixture(scope="session")
def phylocore():
    """Run the command line as a user would."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "phylocore", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run
