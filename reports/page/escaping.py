"""Keeping names from users' files as text. HTML is escaped by Jinja2."""

import re
from typing import Any

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@{}]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def printable(text: str) -> str:
    """One line, with no control characters and no bytes that a file's name failed to decode."""
    return "".join(letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}" for letter in text)


def markdown_text(text: str) -> str:
    """Bare links, mail addresses and emoji codes are broken up too."""
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def csv_cell(value: Any) -> Any:
    """A spreadsheet takes a leading apostrophe to mean text, and not a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
