"""The likelihood on a CUDA GPU."""

from phylocore.gpu.likelihood.engine import CudaEngine

__all__ = ["CudaEngine"]
