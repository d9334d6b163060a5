"""The text of a user's file, plain or gzipped."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from phylocore.errors import InputError

_GZIP_MAGIC = b"\x1f\x8b"


@contextmanager
def text_of(path: Path | str) -> Iterator[str]:
    """Yield a file's text, and put the file's name on whatever is wrong with it.

    Bytes that are not UTF-8 become U+FFFD: they do no harm in a comment, and a reader refuses them elsewhere.
    """
    try:
        with Path(path).open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
            text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace").read().strip()
        if not text:
            raise InputError("the file is empty")
        yield text
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged or cut short ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except MemoryError:
        raise InputError(f"{path}: the file does not fit in memory") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
