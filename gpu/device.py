"""Choosing between the GPU and the CPU, and compiling .cu files. CuPy is optional and imported late."""

from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from phylocore.errors import InputError, MissingToolError
from phylocore.files import digest

Device = Literal["cuda", "cpu"]

COMPILE_OPTIONS = ("--std=c++17",)


def require_cupy() -> ModuleType:
    """CuPy, with a GPU behind it."""
    try:
        import cupy
    except ImportError as error:
        raise MissingToolError("the GPU needs CuPy: pip install 'phylocore[gpu]'") from error
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise MissingToolError(f"no CUDA GPU was found ({error})") from error
    return cupy


def choose_device(wanted: str = "auto") -> Device:
    """Resolve `auto`, `cuda` or `cpu` to the device that will do the work."""
    if wanted not in ("auto", "cuda", "cpu"):
        raise InputError(f"the device must be auto, cuda or cpu, not {wanted!r}")
    if wanted == "cpu":
        return "cpu"
    try:
        require_cupy()
    except MissingToolError:
        if wanted == "cuda":
            raise
        return "cpu"
    return "cuda"


def gpu_name() -> str:
    """The current card, such as `NVIDIA H200`."""
    runtime = require_cupy().cuda.runtime
    return runtime.getDeviceProperties(runtime.getDevice())["name"].decode()


@cache
def load_module(source: Path, **defines: int) -> Any:
    """A .cu file as a `cupy.RawModule`; `get_function(name)` gives one of its `extern "C"` kernels.

    Each keyword becomes a macro. The file must also compile with none set, and may include the .cuh files
    beside it.
    """
    # CuPy's disk cache is keyed on the code alone, and would miss a change to a header.
    headers = "".join(header.read_text() for header in sorted(source.parent.glob("*.cuh")))
    code = f"{source.read_text()}\n// {digest(headers)}\n"
    macros = (f"-D{name}={int(value)}" for name, value in defines.items())
    return require_cupy().RawModule(code=code, options=(*COMPILE_OPTIONS, f"-I{source.parent}", *macros))
