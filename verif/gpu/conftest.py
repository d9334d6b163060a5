import os

import pytest

from phylocore.errors import MissingToolError
from phylocore.gpu.device import require_cupy


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            require_cupy()
        except MissingToolError as error:
            if os.environ.get("PHYLOCORE_REQUIRE_GPU") == "1":
                pytest.fail(f"PHYLOCORE_REQUIRE_GPU is set, but {error}", pytrace=False)
            pytest.skip(str(error))


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def compile_cuda():
    """Compile a .cu file to machine code as CuPy would, but with no GPU."""
    from cuda.bindings import nvrtc
    from cuda.pathfinder import find_nvidia_header_directory

    from phylocore.gpu.device import COMPILE_OPTIONS

    def compile_for(architecture, source, **defines):
        folders = [source.parent, *map(find_nvidia_header_directory, ("cudart", "cccl"))]
        options = [
            *COMPILE_OPTIONS,
            f"--gpu-architecture={architecture}",
            *(f"-I{folder}" for folder in folders),
            *(f"-D{name}={int(value)}" for name, value in defines.items()),
        ]
        _, program = nvrtc.nvrtcCreateProgram(source.read_bytes(), source.name.encode(), 0, [], [])
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
        log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
        nvrtc.nvrtcGetProgramLog(program, log)
        assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
        machine_code = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
        nvrtc.nvrtcGetCUBIN(program, machine_code)
        nvrtc.nvrtcDestroyProgram(program)
        return bytes(machine_code)

    return compile_for
