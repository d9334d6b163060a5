import sys

import pytest

from phylocore.errors import InputError, MissingToolError
from phylocore.gpu.device import choose_device


def test_a_named_device_is_used(device):
    assert choose_device(device) == device


@pytest.mark.gpu
def test_auto_prefers_the_gpu():
    assert choose_device("auto") == "cuda"


def test_without_cupy_auto_is_the_cpu_and_cuda_is_an_error(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert choose_device("auto") == "cpu"
    with pytest.raises(MissingToolError, match="CuPy"):
        choose_device("cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(InputError, match="tpu"):
        choose_device("tpu")
