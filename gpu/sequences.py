"""FASTA and FASTQ files of DNA or protein, plain or gzipped."""

import codecs
import gzip
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple, TextIO

from charset_normalizer.utils import identify_sig_or_bom

from phylocore.errors import InputError
from phylocore.files import replacing
from phylocore.host.formats import fasta
from phylocore.host.formats.names import shown
from phylocore.host.formats.text import blaming, text_of

LINE_WIDTH = 60
GAPS = "-.~"
NOT_A_RESIDUE = re.compile(r"[^A-Za-z*?!]")
BLOCK, LONGEST_RECORD = 2**20, 2**28  # characters of a stream
BLANKS = " \t\n\ufeff\x1a"  # joining files leaves their byte-order and end-of-file marks


def _as_cp1252(error: Any) -> tuple[str, int]:
    """A stream cannot be tried in one encoding after another, so what is not UTF-8 is taken as Windows's."""
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("as_cp1252", _as_cp1252)


class Record(NamedTuple):
    header: str
    sequence: str

    @property
    def name(self) -> str:
        """The header's first word."""
        return (self.header.split(None, 1) or [""])[0]


class Records(NamedTuple):
    """Many, as columns: making a `Record` of a short read takes longer than parsing it."""

    headers: list[str]
    sequences: list[str]

    @classmethod
    def of(cls, records: list[Record]) -> "Records":
        return cls([record.header for record in records], [record.sequence for record in records])


def read_fasta(path: Path) -> list[Record]:
    """Every record, in upper case. A sequence may be empty, and holds only letters, `*`, `?` and `!`.

    The gaps of an aligned file, `-`, `.` and `~`, are refused.
    """
    with text_of(path) as text:
        return [_record(header, letters, drop_gaps=False) for header, letters in fasta.records(text)]


def read_records(path: Path) -> list[Record]:
    """The records of FASTA or FASTQ, in upper case and without gaps."""
    with text_of(path) as text:
        return [record for block in _blocks(io.StringIO(text)) for record in map(Record, *block)]


def stream_records(path: Path) -> Iterator[Records]:
    """The same from a file of any size, a block at a time."""
    with blaming(path), _text_stream(path) as text:
        yield from _blocks(text)


def _blocks(text: TextIO) -> Iterator[Records]:
    starts = (line.lstrip(BLANKS) for line in _lines(text))
    first = next((line for line in starts if line and not line.startswith((";", "#"))), None)
    if first is None:
        raise InputError("the file is empty, with no sequences in it")
    if "\0" in first[:8]:
        raise InputError("it is not plain text, or is UTF-16 with no byte-order mark: save it as UTF-8")
    if not first.startswith(("@", ">", '">')):
        raise InputError(f"not FASTA or FASTQ: it starts with {first.strip()[:24]!r}, not with '>' or '@'")
    return _fastq_blocks(first, text) if first[0] == "@" else _fasta_blocks(first, text)


def _lines(text: TextIO) -> Iterator[str]:
    return iter(partial(text.readline, LONGEST_RECORD), "")


def _whole_lines(text: TextIO) -> str:
    return text.read(BLOCK) + text.readline(LONGEST_RECORD)


@contextmanager
def _text_stream(path: Path) -> Iterator[TextIO]:
    with path.open("rb") as file:
        stream: Any = gzip.GzipFile(fileobj=file) if file.peek(1).startswith(b"\x1f") else file
        encoding, _ = identify_sig_or_bom(stream.peek(4))
        with io.TextIOWrapper(stream, encoding or "utf_8", "as_cp1252") as text:
            yield text


def _fasta_blocks(first_line: str, text: TextIO) -> Iterator[Records]:
    held, size = [first_line], len(first_line)
    while block := _whole_lines(text):
        if (cut := block.rfind("\n>") + 1) or block[0] == ">":
            yield from _fasta_records("".join([*held, block[:cut]]))
            held, size, block = [], 0, block[cut:]
        held.append(block)
        _check_size(size := size + len(block))
    yield from _fasta_records("".join(held).rstrip(BLANKS))


def _fasta_records(text: str) -> Iterator[Records]:
    """Tidy text is cut up all at once, and any other is read line by line."""
    if text[0] == ">" and "\ufeff" not in text:
        headers, sequences = [], []
        for entry in text[1:].split("\n>"):
            header, _, letters = entry.partition("\n")
            headers.append(header.strip())
            sequences.append(letters.replace("\n", ""))
        if _are_capitals(sequences):
            return iter([Records(headers, sequences)])
    return _cleaned(fasta.records(text))


def _fastq_blocks(first_line: str, text: TextIO) -> Iterator[Records]:
    """Tidy records of four lines are cut up a block at a time. From any other on, each line is looked at."""
    block = first_line + _whole_lines(text)
    while block:
        block += "".join(islice(_lines(text), -block.count("\n") % 4))
        *lines, unfinished = block.split("\n")
        titles, sequences, separators, qualities = (lines[start::4] for start in range(4))
        is_tidy = (
            not unfinished
            and len(lines) % 4 == 0
            and {line[:1] for line in titles} == {"@"}
            and {line[:1] for line in separators} == {"+"}
            and [len(line.strip(BLANKS)) for line in qualities] == list(map(len, sequences))
            and _are_capitals(sequences)
        )
        if not is_tidy:
            yield from _cleaned(_fastq_rows(chain(io.StringIO(block), _lines(text))))
            return
        yield Records([title.rstrip(BLANKS)[1:].strip() for title in titles], sequences)
        block = _whole_lines(text)


def _are_capitals(sequences: list[str]) -> bool:
    return not "".join(sequences).encode().translate(None, ascii_uppercase.encode())


def _cleaned(rows: Iterable[tuple[str, str]]) -> Iterator[Records]:
    held, size = [], 0
    for header, letters in rows:
        held.append(_record(header, letters, drop_gaps=True))
        size += 1 + len(header) + len(letters)
        if size >= BLOCK:
            yield Records.of(held)
            held, size = [], 0
    yield Records.of(held)


def _fastq_rows(lines: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Letters and qualities may be wrapped, and qualities may start with `@`, so they are counted."""
    for line in lines:
        if not (title := line.strip(BLANKS)):
            continue
        if title[0] != "@":
            raise InputError(f"{shown(title)} stands where a FASTQ header, with its '@', should")
        header, letters = title[1:].strip(), ""
        while (line := next(lines, "@").strip())[:1] not in ("+", "@"):
            letters += line
            _check_size(len(letters))
        if line[0] == "@":
            raise InputError(f"the record {shown(header)} is cut short: it has no '+' line")
        missing = len(letters)
        while missing > 0 and (line := next(lines, "")):
            missing -= len(line.strip(BLANKS))
        if missing:
            raise InputError(f"the record {shown(header)} does not have one quality for each letter")
        yield header, letters.replace(".", "N")  # as older sequencers write a base that they did not call


def _check_size(size: int) -> None:
    if size >= LONGEST_RECORD:
        raise InputError(f"a record is past the limit of {LONGEST_RECORD:,} characters")


def _record(header: str, sequence: str, drop_gaps: bool) -> Record:
    if not sequence.encode().isalpha():  # which is quicker than the rest
        for gap in GAPS if drop_gaps else "":
            sequence = sequence.replace(gap, "")
        if bad := NOT_A_RESIDUE.search(sequence):
            kind = "a gap" if bad[0] in GAPS else "not a base or an amino acid"
            raise InputError(f"{bad[0]!r} at position {bad.end()} of {header!r} is {kind}")
    return Record(header, sequence.upper())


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
