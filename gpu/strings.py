"""From Python's strings to the addresses of their bytes, which threads can read with no GIL, and back."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numba.core.types import ExternalFunction, Opaque, int32, intp
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox

from phylocore.compiled import njit
from phylocore.errors import InputError
from phylocore.gpu.machine import CACHE_LINE, prefetch

STRINGS_AHEAD = 16


def locate(sequences: Iterable[str]) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The strings, and the address and length of each one's UTF-8, which hold while it lives."""
    texts = tuple(sequences)
    addresses, lengths = np.empty((2, len(texts)), np.int64)
    try:
        _locate(_Handle(texts), addresses, lengths)
    except ValueError:
        if all(isinstance(text, str) for text in texts):
            raise InputError("a sequence has a character that is not a letter") from None
        return locate(map(str, texts))  # such as Biopython's Seq
    return texts, addresses, lengths


def strings_at(addresses: np.ndarray, lengths: np.ndarray) -> list[str]:
    """A new string of the ASCII at each address."""
    texts = [""] * addresses.size
    _make(_Handle(texts), addresses, lengths)
    return texts


class _Handle:
    """An object that compiled code receives as a borrowed `PyObject *`, through Numba's extension API."""

    def __init__(self, target: object) -> None:
        self.target = target


class _HandleType(Opaque):
    pass


_HANDLE = _HandleType("handle")
register_model(_HandleType)(models.OpaqueModel)
typeof_impl.register(_Handle)(lambda _handle, _context: _HANDLE)


@unbox(_HandleType)
def _unbox_handle(_type: _HandleType, handle: Any, context: Any) -> NativeValue:
    target = context.pyapi.object_getattr_string(handle, "target")
    context.pyapi.decref(target)  # the handle holds it until the call returns
    return NativeValue(target)


# These belong to CPython's stable ABI, and need the GIL.
_item_of_tuple: Any = ExternalFunction("PyTuple_GetItem", intp(_HANDLE, intp))
_bytes_of_string: Any = ExternalFunction("PyUnicode_AsUTF8AndSize", intp(intp, intp))
_new_string: Any = ExternalFunction("PyUnicode_FromStringAndSize", intp(intp, intp))
_put_in_list: Any = ExternalFunction("PyList_SetItem", int32(_HANDLE, intp, intp))


@njit(cache=True)
def _locate(texts: _Handle, addresses: np.ndarray, lengths: np.ndarray) -> None:
    for index in range(addresses.size):
        prefetch(_item_of_tuple(texts, min(index + STRINGS_AHEAD, addresses.size - 1)))
        length_address = lengths.ctypes.data + index * lengths.itemsize
        addresses[index] = _bytes_of_string(_item_of_tuple(texts, index), length_address)
        if not addresses[index]:
            raise ValueError("not a string that has a UTF-8 form")


@njit(cache=True)
def _make(texts: _Handle, addresses: np.ndarray, lengths: np.ndarray) -> None:
    for index in range(addresses.size):
        later = addresses[min(index + STRINGS_AHEAD, addresses.size - 1)]
        prefetch(later)
        prefetch(later + CACHE_LINE)
        text = _new_string(addresses[index], lengths[index])
        if not text:
            raise MemoryError("no room for a string")
        _put_in_list(texts, index, text)  # which takes over the reference
