import shutil
from functools import cache

import pytest

from verif.rtl.export.packages import make_package


@pytest.fixture(scope="session")
def _exported(tmp_path_factory):
    return cache(lambda **settings: make_package(tmp_path_factory.mktemp("package"), **settings))


@pytest.fixture
def package(_exported, tmp_path):
    """A fresh copy, outside the checkout, of the package with some settings."""
    return lambda **settings: shutil.copytree(_exported(**settings), tmp_path / "package")
