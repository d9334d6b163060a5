"""NEXUS alignments and trees.

Biopython fails on {AG}, (A,G), U in DNA and annotated trees, and the other libraries are many times slower.
None of them notices the commands that change which data is meant.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from phylocore.errors import InputError
from phylocore.host.alignment import Alignment
from phylocore.host.formats import newick
from phylocore.host.formats.names import canonical, shown
from phylocore.host.formats.rows import (
    LETTER_OF_STATES,
    Row,
    check_size,
    sequential_rows,
    states_of,
    to_alignment,
    without_spaces,
)
from phylocore.host.formats.syntax import QUOTED, statements, unquoted
from phylocore.host.tree import Tree
from phylocore.progress import console

START = re.compile(r"#NEXUS", re.IGNORECASE)

_FIRST_WORD = re.compile(rf"\s*({QUOTED}|\S*)")
_WORD = re.compile(rf"{QUOTED}|[^\s,]+")
_OPTION = re.compile(rf"(\w+)(?:\s*=\s*({QUOTED}|\S+))?")
_TREE_NAME = re.compile(rf"(?:{QUOTED}|[^=(])*+=")
_STATE_SET = re.compile(r"\{[^{}]*\}|\([^()]*\)")

# Commands that change the data or split the model, and the pattern of their text that puts them in force.
# A * marks a set as the default, and ordinary weights and types are all that Mesquite's defaults hold.
_IN_FORCE = {
    "eliminate": ("excluded sites", r"."),
    "exclude": ("excluded sites", r"."),
    "exset": ("excluded sites", r"\*[^=]*=\s*\S"),
    "delete": ("deleted taxa", r"."),
    "weights": ("site weights", r"(?!1\s*:\s*all$)."),
    "wtset": ("site weights", r"\*[^=]*=(?!\s*1\s*:[^,]*$)\s*\S"),
    "charpartition": ("partitions", r"\*[^=]*=.*,"),
    "set": ("partitions", r".*\bpartition\s*=(?!\s*(?:default|1)\b)"),
}


class _Command(NamedTuple):
    block: str
    name: str
    text: str


def parse_alignment(text: str) -> Alignment:
    commands = list(_commands(text))
    data = [command for command in commands if command.block in ("data", "characters")]
    matrices = [command.text for command in data if command.name == "matrix"]
    if not matrices:
        raise InputError("the file has no MATRIX in a DATA or CHARACTERS block")
    if len(matrices) > 1:
        raise InputError(
            f"the file has {len(matrices)} matrices: mixed data and partitions are not supported"
        )
    sizes = _options([command for command in commands if command.block == "taxa"] + data, "dimensions")
    taxa, sites = _dimension(sizes, "ntax"), _dimension(sizes, "nchar")
    check_size(taxa, sites)
    layout = _options(data, "format")
    _check_format(layout)
    _check_whole_matrix_is_meant(commands)
    lines = [line for line in matrices[0].split("\n") if line.strip()]
    if _is_on(layout, "interleave"):
        rows = _interleaved_rows(lines)
    else:
        rows = sequential_rows(lines, sites, _first_word, _letters)
    return to_alignment(_with_plain_symbols(rows, layout), taxa, sites)


def parse_tree(text: str, names: Sequence[str], default_length: float | None) -> Tree:
    trees = []
    translation: dict[str, str] = {}
    for block, name, body in _commands(text):
        if (block, name) == ("taxa", "taxlabels"):  # tips may be numbered in this order
            labels = _words(body)
            translation = {str(number): label for number, label in enumerate(labels, 1)}
            translation |= {label: label for label in labels}
        elif (block, name) == ("trees", "translate"):
            words = _words(body)
            translation = dict(zip(words[::2], words[1::2], strict=False))
            if 2 * len(translation) != len(words):
                raise InputError("TRANSLATE must hold pairs of a distinct key and a name")
        elif block == "trees" and name in ("tree", "utree"):
            tree_name = _TREE_NAME.match(body)
            trees.append(body[tree_name.end() if tree_name else 0 :])
    tree = newick.only_tree(trees)
    return newick.build_tree(tree, names, default_length, lambda label: translation.get(label, label))


def _commands(text: str) -> Iterator[_Command]:
    block = ""
    for statement in statements(text[len("#NEXUS") :]):
        name, rest = re.split(r"(?![A-Za-z])", statement, maxsplit=1)
        name = name.lower()
        if name == "begin":
            block = rest.strip().lower()
        elif name in ("end", "endblock"):
            block = ""
        else:
            yield _Command(block, name, rest.strip())


def _words(text: str) -> list[str]:
    return [unquoted(word) for word in _WORD.findall(text)]


def _first_word(line: str) -> Row:
    _, word, rest = _FIRST_WORD.split(line, maxsplit=1)
    return unquoted(word), rest


def _options(commands: list[_Command], name: str) -> dict[str, str]:
    text = " ".join(command.text for command in commands if command.name == name)
    return {key.lower(): unquoted(value) for key, value in _OPTION.findall(text)}


def _is_on(options: dict[str, str], key: str) -> bool:
    return options.get(key, "no").lower() not in ("no", "false")


def _dimension(sizes: dict[str, str], key: str) -> int:
    if not re.fullmatch("[0-9]{1,30}", sizes.get(key, "")):
        raise InputError(f"DIMENSIONS gives no whole number for {key.upper()}")
    return int(sizes[key])


def _check_format(layout: dict[str, str]) -> None:
    datatype = layout.get("datatype", "dna").lower().partition("(")[0]
    if datatype not in ("dna", "rna", "nucleotide"):
        raise InputError(f"datatype={datatype} is not supported: only DNA and RNA are")
    for option in ("transpose", "nolabels", "tokens"):
        if _is_on(layout, option):
            raise InputError(f"FORMAT {option.upper()} is not supported: save one named row a taxon")
    if "labels" in layout and not _is_on(layout, "labels"):
        raise InputError("FORMAT LABELS=NO is not supported: save one named row a taxon")


def _check_whole_matrix_is_meant(commands: list[_Command]) -> None:
    for _, name, text in commands:
        if name in _IN_FORCE and re.match(_IN_FORCE[name][1], text, re.IGNORECASE | re.DOTALL):
            command = shown(" ".join([name, *text.split()]))
            raise InputError(
                f"{_IN_FORCE[name][0]} are not supported: remove the command {command} to use the whole "
                "matrix under one model, or save only the data that you want"
            )
    if any(command.name in ("partition", "charpartition") for command in commands):
        console.print("The NEXUS file defines a partition that is not in force: one model covers all sites.")


def _letters(text: str) -> str:
    letters = without_spaces(text)
    return _STATE_SET.sub(_letter_of_set, letters) if "{" in letters or "(" in letters else letters


def _letter_of_set(match: re.Match[str]) -> str:
    members = states_of(match[0][1:-1].replace(",", "").replace("/", ""))
    return LETTER_OF_STATES[reduce(or_, members)] if members and all(members) else match[0]


def _interleaved_rows(lines: list[str]) -> list[Row]:
    names: dict[str, str] = {}
    parts = defaultdict(list)
    for name, rest in map(_first_word, lines):
        parts[names.setdefault(canonical(name), name)].append(_letters(rest))
    return [(name, "".join(letters)) for name, letters in parts.items()]


def _with_plain_symbols(rows: list[Row], layout: dict[str, str]) -> list[Row]:
    """Replace the symbols that the file defines for itself."""
    meanings = dict(re.findall(r"(\S)\s*=\s*(\{[^}]*\}|\([^)]*\)|\S)", layout.get("equate", "")))
    meanings |= {layout[key]: "?" for key in ("missing", "gap") if key in layout}
    match_symbol = layout.get("matchchar")
    if match_symbol:
        meanings[match_symbol] = "\0"
    table: dict[str, str] = {}
    for symbol, meaning in meanings.items():
        if len(symbol) != 1 or len(letter := _letters(meaning)) != 1:
            raise InputError(f"FORMAT defines {shown(symbol)}, which is not one symbol for DNA states")
        table |= {symbol.lower()[0]: letter, symbol.upper()[0]: letter}
    rows = [(name, letters.translate(str.maketrans(table))) for name, letters in rows]
    if not (match_symbol and rows):
        return rows
    if "\0" in rows[0][1]:
        raise InputError(f"the first sequence holds the match character {match_symbol!r}")
    return [(name, _matched(letters, rows[0][1])) for name, letters in rows]


def _matched(letters: str, first: str) -> str:
    if len(letters) != len(first):
        return letters  # reported with the other checks on rows
    own, above = (np.frombuffer(row.encode("utf-32-le"), np.uint32) for row in (letters, first))
    return np.where(own == 0, above, own).tobytes().decode("utf-32-le")
