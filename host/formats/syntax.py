"""The quoting, comments and semicolons that Newick and NEXUS share."""

import re
from collections.abc import Iterator

from phylocore.errors import InputError

QUOTED = r"""'(?:[^'\n]|'')*+'|"[^"\n]*+\""""

_QUOTED = re.compile(QUOTED)
_SPECIAL = re.compile(r"""[\[;'"]""")
_BRACKET = re.compile(r"[\[\]]")


def unquoted(word: str) -> str:
    return word[1:-1].replace("''", "'").strip() if _QUOTED.fullmatch(word) else word


def statements(text: str) -> Iterator[str]:
    """The text between semicolons, without its comments. The last semicolon may be missing."""
    parts: list[str] = []
    kept_from = position = 0
    while special := _SPECIAL.search(text, position):
        start, position = special.span()
        if special[0] in "'\"":
            # An apostrophe inside a word, as in 5'UTR, opens nothing.
            if not text[start - 1 : start].isalnum() and (quoted := _QUOTED.match(text, start)):
                position = quoted.end()
            continue
        parts.append(text[kept_from:start])
        if special[0] == "[":
            position = _end_of_comment(text, start)
        else:
            if statement := " ".join(parts).strip():
                yield statement
            parts = []
        kept_from = position
    if statement := " ".join([*parts, text[kept_from:]]).strip():
        yield statement


def _end_of_comment(text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0:
            return bracket.end()
    line = text.count("\n", 0, start) + 1
    raise InputError(f"the comment that opens with [ on line {line} is never closed")
