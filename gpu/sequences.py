"""FASTA files of DNA or protein, plain or gzipped."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from Bio.SeqIO.FastaIO import SimpleFastaParser

from phylocore.errors import InputError
from phylocore.files import replacing

GZIP_MAGIC = b"\x1f\x8b"
LINE_WIDTH = 60
NOT_A_RESIDUE = re.compile(r"[^A-Za-z*]")


class Record(NamedTuple):
    header: str
    sequence: str

    @property
    def name(self) -> str:
        """The header's first word."""
        return next(iter(self.header.split()), "")


def read_fasta(path: Path, *, drop_gaps: bool = False) -> list[Record]:
    """Every record, in upper case. A sequence may be empty, and holds only letters and `*`.

    The gaps of an aligned file, `-` and `.`, are refused unless `drop_gaps` is set.
    """
    stripped = (line.strip() for line in io.StringIO(_read_text(path), newline=None))
    lines = list(dropwhile(_is_preamble, (line for line in stripped if line and line[0] != ";")))
    if not lines:
        raise InputError(f"{path}: there are no sequences in it")
    if not lines[0].startswith(">"):
        raise InputError(f"{path}: not FASTA: expected a line that starts with '>', found {lines[0][:40]!r}")
    records = []
    for header, text in SimpleFastaParser(iter(lines)):
        sequence = "".join(text.split())
        if drop_gaps:
            sequence = sequence.replace("-", "").replace(".", "")
        if bad := NOT_A_RESIDUE.search(sequence):
            kind = "a gap" if bad[0] in "-." else "not a base or an amino acid"
            raise InputError(f"{path}: {bad[0]!r} at position {bad.end()} of {header!r} is {kind}")
        records.append(Record(header.strip(), sequence.upper()))
    return records


def fasta_lines(records: Iterable[Record]) -> Iterator[str]:
    for header, sequence in records:
        yield f">{header}\n"
        for start in range(0, len(sequence), LINE_WIDTH):
            yield f"{sequence[start : start + LINE_WIDTH]}\n"


def write_fasta(path: Path, records: Iterable[Record]) -> None:
    write_lines(path, fasta_lines(records))


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Write atomically, and gzipped if the name ends in .gz."""
    opener = gzip.open if path.suffix == ".gz" else open
    with replacing(path) as scratch, opener(scratch, "wt", encoding="utf-8") as file:
        file.writelines(lines)


def _is_preamble(line: str) -> bool:
    return line.startswith("#")


def _read_text(path: Path) -> str:
    try:
        content = path.read_bytes()
        if content.startswith(GZIP_MAGIC):
            content = gzip.decompress(content)
        return content.decode("utf-8-sig")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: the gzip file is damaged or cut short ({error})") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8 FASTA, plain or gzipped") from error
