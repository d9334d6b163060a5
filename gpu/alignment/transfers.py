"""Copies to and from the GPU on the current stream, through pinned memory."""

from typing import Any

import numpy as np

from phylocore.gpu.device import require_cupy


class Transfers:
    """Uploads do not wait, so this must be kept until a download, or the stream, has been waited for."""

    def __init__(self) -> None:
        self.cupy = require_cupy()
        self.in_flight: list[np.ndarray] = []

    def upload(self, array: np.ndarray) -> Any:
        staged = self._pinned_like(array)
        np.copyto(staged, array)  # NumPy lets other threads run meanwhile
        self.in_flight.append(staged)
        copy = self.cupy.empty(array.shape, array.dtype)
        copy.data.copy_from_host_async(staged.ctypes.data, staged.nbytes)
        return copy

    def download(self, array: Any) -> np.ndarray:
        return array.get(out=self._pinned_like(array))

    def _pinned_like(self, array: Any) -> np.ndarray:
        memory = self.cupy.cuda.alloc_pinned_memory(max(1, array.nbytes))
        return np.frombuffer(memory, array.dtype, array.size).reshape(array.shape)
