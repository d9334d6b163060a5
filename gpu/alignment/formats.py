"""Pairwise alignments as text, in which positions count from 1 and include both ends."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from phylocore.gpu.alignment.cigar import gapped_rows
from phylocore.gpu.alignment.seqtypes import comparable
from phylocore.gpu.sequences import LINE_WIDTH, Record, fasta_lines

POSITIONS = "a_start", "a_end", "b_start", "b_end"


class Aligned(NamedTuple):
    headers: tuple[str, str]
    sequences: tuple[str, str]
    score: float
    cigar: str | None
    span: tuple[int, ...] | None  # as `Alignments` has it, unless both sequences are always whole
    seqtype: str | None

    def rows(self) -> tuple[str, str]:
        a, b = self.sequences
        if self.span:
            a, b = a[self.span[0] : self.span[1]], b[self.span[2] : self.span[3]]
        return gapped_rows(a, b, self.cigar or "")

    def positions(self) -> tuple[int, ...]:
        """Of the first and last letters of a and of b. An empty alignment has zeros."""
        if not self.span:
            return ()
        a_start, a_end, b_start, b_end = self.span
        return (a_start + 1, a_end, b_start + 1, b_end) if a_end else self.span

    def names(self) -> tuple[str, str]:
        if not self.span:
            return self.headers
        a_first, a_last, b_first, b_last = self.positions()
        return f"{self.headers[0]}/{a_first}-{a_last}", f"{self.headers[1]}/{b_first}-{b_last}"


def as_table(aligned: Aligned) -> Iterator[str]:
    cigar = "" if aligned.cigar is None else f"\t{aligned.cigar or '*'}"
    positions = "\t{}\t{}\t{}\t{}".format(*aligned.positions()) if aligned.span else ""
    yield f"{aligned.headers[0]}\t{aligned.headers[1]}\t{aligned.score}{cigar}{positions}\n"


def as_fasta(aligned: Aligned) -> Iterator[str]:
    return fasta_lines(map(Record, aligned.names(), aligned.rows()))


def json_entry(aligned: Aligned) -> str:
    entry = {"a": aligned.headers[0], "b": aligned.headers[1], "score": aligned.score, "cigar": aligned.cigar}
    return json.dumps(entry | dict(zip(POSITIONS, aligned.positions(), strict=False)))


def as_view(aligned: Aligned) -> Iterator[str]:
    """Blocks of columns, each row between the positions of its first and last letters."""
    rows, names = aligned.rows(), aligned.headers
    columns = zip(*(comparable(row, aligned.seqtype) for row in rows), strict=True)
    marks = "".join("|" if x == y else " " if "-" in (x, y) else "." for x, y in columns)
    yield (
        f"# {' against '.join(aligned.names())}: score {aligned.score}, {len(marks)} columns, "
        f"{marks.count('|')} identical, {marks.count(' ')} with a gap\n\n"
    )
    span = aligned.span or (0, 0, 0, 0)
    name_width, digits = max(map(len, names)), len(str(max(len(marks), *span)))
    used = [span[0], span[2]]
    for start in range(0, len(marks), LINE_WIDTH):
        lines = []
        for side, (name, row) in enumerate(zip(names, rows, strict=True)):
            piece = row[start : start + LINE_WIDTH]
            before, used[side] = used[side], used[side] + len(piece) - piece.count("-")
            lines.append(f"{name:<{name_width}} {min(before + 1, used[side]):>{digits}} {piece} {used[side]}")
        between = " " * (name_width + digits + 2) + marks[start : start + LINE_WIDTH]
        yield f"{lines[0]}\n{between.rstrip()}\n{lines[1]}\n\n"


FORMATS: dict[str, Callable[[Aligned], Iterator[str]]] = {
    "view": as_view,
    "fasta": as_fasta,
    "cigar": as_table,
}
