"""Writing files and cache entries so that a kill or a second run never leaves half of one."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block ends without an error."""
    if path.exists() and not path.is_file():  # a pipe or /dev/stdout must not be renamed over
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def digest(*parts: str) -> str:
    """A short name for a cache entry that is built from `parts`."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def cache_root() -> Path:
    return Path(os.environ.get("PHYLOCORE_CACHE") or user_cache_path("phylocore")).absolute()


def cached_folder(name: str, build: Callable[[Path], object]) -> Path:
    """The cache folder `name`, which `build` fills the first time.

    It is built in place, since installed tools record their own path, and counts only once marked whole.
    """
    folder = cache_root() / name
    whole = folder / ".whole"
    if not whole.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not whole.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                whole.touch()
    return folder
