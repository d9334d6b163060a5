"""Reading alignments and trees, whose formats are told apart by content."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from phylocore.errors import InputError
from phylocore.host.alignment import Alignment
from phylocore.host.formats import fasta, newick, nexus, phylip
from phylocore.host.formats.names import taxon_numbers
from phylocore.host.tree import Tree

__all__ = ["read_alignment", "read_tree", "taxon_numbers"]

_GZIP_MAGIC = b"\x1f\x8b"


def read_alignment(path: Path | str) -> Alignment:
    """Read DNA or RNA from a FASTA, PHYLIP or NEXUS file, plain or gzipped."""
    with _text_of(path) as text:
        for reader in (nexus, fasta, phylip):
            if reader.START.match(text):
                return reader.parse_alignment(text)
        raise _not_recognised("a FASTA, PHYLIP or NEXUS alignment", text)


def read_tree(path: Path | str, names: Sequence[str], default_length: float | None = None) -> Tree:
    """Read the tree in a Newick or NEXUS file, plain or gzipped, with its tips numbered as in `names`.

    A branch with no length is refused, unless there is a `default_length`.
    """
    with _text_of(path) as text:
        if nexus.START.match(text):
            return nexus.parse_tree(text, names, default_length)
        if newick.START.match(text):
            return newick.parse_tree(text, names, default_length)
        raise _not_recognised("a Newick or NEXUS tree", text)


@contextmanager
def _text_of(path: Path | str) -> Iterator[str]:
    """Yield a file's text, and put the file's name on whatever is wrong with it."""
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


def _not_recognised(expected: str, text: str) -> InputError:
    return InputError(f"not {expected} in UTF-8 text: it starts with {text[:24]!r}")
