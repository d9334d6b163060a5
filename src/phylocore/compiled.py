"""Numba's `njit`, with the compiled code kept in our cache folder.

Numba's own cache writes into the package, fails on a damaged file, and notices only an edit to a function's
own file, though it bakes in the functions and constants of others. This one serves our functions alone,
and knows each by the text of its module and of all that this imports.
"""

import os
import pickle
import re
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from inspect import unwrap
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from phylocore.files import cache_root, digest, replacing

Kept = TypeVar("Kept")

VERSIONS_KEPT = 12
"""Of one function, so that going back to a branch compiles nothing."""
DAYS_KEPT = 30

_PACKAGE = Path(__file__).parent
_EDIT_TIMES = {
    path: path.stat().st_mtime_ns
    for pattern in ("*.py", *(f"{part}/**/[!.]*.py" for part in ("rtl", "host", "sim", "gpu")))
    for path in _PACKAGE.glob(pattern)
}
"""Of all that stored code can bake in. A function from any other file is compiled in each run."""
_IMPORT = re.compile(r"^from phylocore([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_FOLDER = cache_root() / "compiled"
_TOOLS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_CHECKSUM_BYTES = sha256().digest_size


def njit(function: Callable[..., Any] | None = None, *, cache: bool = False, **options: Any) -> Any:
    def decorate(function: Any) -> Any:
        dispatcher: Any = numba.jit(nopython=True, **options)(function)
        is_storable = not function.__closure__ and Path(function.__code__.co_filename) in _EDIT_TIMES
        if cache and is_storable and dispatcher is not function:  # as it is under NUMBA_DISABLE_JIT
            dispatcher._cache = _Store(function)
        return dispatcher

    return decorate(function) if function else decorate


_FOR_COMPILED_CALLERS: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
leaf = njit(**_FOR_COMPILED_CALLERS)
"""For a function that allocates nothing. It goes without the reference counts that keep loops scalar."""
inlined = njit(forceinline=True, **_FOR_COMPILED_CALLERS)


class _Store(NullCache):
    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # all that stored code needs of Numba's slow `refresh`
        stored = _Entry(self._function, sig, target_context.codegen().magic_tuple()).read()
        if stored is None:
            say_compiling()
            return None
        return CompileResult._rebuild(target_context, *pickle.loads(stored))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # addresses that hold in this process alone
            _Entry(self._function, sig, cres.codegen.magic_tuple()).write(dumps(cres._reduce()))


def remembered(function: Callable[..., Kept], *arguments: Any) -> Kept:
    """A slow result that follows from our sources and its arguments' reprs, kept with the compiled code."""
    entry = _Entry(unwrap(function), repr(arguments))
    if (stored := entry.read()) is not None:
        return pickle.loads(stored)
    result = function(*arguments)
    entry.write(pickle.dumps(result))
    return result


@cache
def say_compiling() -> None:
    print("Compiling with Numba; this is done once, and can take a minute.", file=sys.stderr)


class _Entry:
    """One file for each version of a function and each case of it: a checksum, then the content."""

    def __init__(self, function: Any, *case: Any) -> None:
        self._sources = _with_imports(Path(function.__code__.co_filename))
        self._name = f"{function.__module__}.{function.__qualname__}-{digest(*map(str, case), *_TOOLS)}"
        texts = sorted(_scan(path)[0] for path in self._sources)
        self._path = _FOLDER / f"{self._name}-{digest(str(function.__code__.co_firstlineno), *texts)}"

    def read(self) -> bytes | None:
        try:
            content = self._path.read_bytes() if self._is_unedited() else b""
        except OSError:
            return None
        with suppress(OSError):
            os.utime(self._path)  # its date is that of its last use
        checksum, stored = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return stored if checksum == sha256(stored).digest() else None

    def write(self, content: bytes) -> None:
        try:
            if self._is_unedited():
                with replacing(self._path) as scratch:
                    scratch.write_bytes(sha256(content).digest() + content)
                _remove_unused()
                self._remove_old_versions()
        except OSError as error:
            _say_not_kept(error.strerror)

    def _is_unedited(self) -> bool:
        """After an edit, a running program may hold old and new modules, and must keep out."""
        return all(path.stat().st_mtime_ns == _EDIT_TIMES.get(path) for path in self._sources)

    def _remove_old_versions(self) -> None:
        with suppress(OSError):  # another process may be at the same work
            for path in sorted(_FOLDER.glob(f"{self._name}-*"), key=os.path.getmtime)[:-VERSIONS_KEPT]:
                path.unlink()


@cache
def _with_imports(module: Path) -> list[Path]:
    found = [module]
    for path in found:  # this grows
        found += _scan(path)[1].difference(found)
    return found


@cache
def _scan(path: Path) -> tuple[str, set[Path]]:
    """A module's digest, and our modules that give it its names. Parsing would slow each start too much."""
    text, imported = path.read_text("utf-8"), set()
    for parent, names in _IMPORT.findall(text):
        stem = _PACKAGE.joinpath(*parent.split("."))
        if (module := stem.with_suffix(".py")) in _EDIT_TIMES:
            imported.add(module)
            continue
        for name in re.findall(r"(?<!as )\b(?!as )\w+", names):
            homes = stem / f"{name}.py", stem / name / "__init__.py"
            imported.add(next((home for home in homes if home in _EDIT_TIMES), stem / "__init__.py"))
    return digest(text), imported


@cache
def _remove_unused() -> None:
    with suppress(OSError):
        for path in _FOLDER.iterdir():
            if time.time() - path.stat().st_mtime > DAYS_KEPT * 86_400:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


@cache
def _say_not_kept(cause: str | None) -> None:
    print(
        f"Note: compiled code cannot be kept in {cache_root()} ({cause}), so each run compiles it again. "
        "Set PHYLOCORE_CACHE to a folder that can be written.",
        file=sys.stderr,
    )
