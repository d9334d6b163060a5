"""Every kernel builds for an old card and for Hopper, on a machine with no GPU."""

from pathlib import Path

import pytest

from phylocore import gpu

ROOT = Path(gpu.__file__).parent
SOURCES = sorted(ROOT.rglob("*.cu"))


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: str(source.relative_to(ROOT)))
def test_builds(compile_cuda, source, architecture):
    assert b".text." in compile_cuda(architecture, source), "the file holds no kernel"
