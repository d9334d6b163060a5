"""Keeping Numba's cache of compiled code true to the sources."""

from contextlib import suppress
from pathlib import Path


def drop_stale_code(package: Path) -> None:
    """Forget all that was compiled before the last edit.

    Numba notices only an edit to a function's own file. It also bakes in the functions and constants of
    other files, such as the register map, and would go on using their old values.
    """
    folders = [package / name for name in ("rtl", "host", "sim", "gpu")]
    edited = max(source.stat().st_mtime for folder in folders for source in folder.rglob("[!.]*.py"))
    for index in (index for folder in folders for index in folder.rglob("*.nbi")):
        with suppress(OSError):  # another process may have been first
            if index.stat().st_mtime < edited:
                index.unlink()
