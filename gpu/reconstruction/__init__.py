"""Suffix arrays, and rebuilding a sequence from two cuttings of it."""

from phylocore.gpu.reconstruction.answer import Answer
from phylocore.gpu.reconstruction.assembly import Reconstruction, reconstruct
from phylocore.gpu.reconstruction.cutting import shotgun
from phylocore.gpu.reconstruction.index import SuffixIndex, suffix_array

__all__ = ["Answer", "Reconstruction", "SuffixIndex", "reconstruct", "shotgun", "suffix_array"]
