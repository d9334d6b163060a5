"""Turning sequences into the one array of bytes that is indexed."""

from collections.abc import Sequence

import numpy as np

from phylocore.errors import InputError

Text = str | bytes | np.ndarray

MAX_LENGTH = 2**31 - 1
LOWEST_LETTER = 2  # bytes 0 and 1 spell the tags
RESERVED = "bytes 0 and 1 cannot appear in a pattern or in a set of sequences"


def as_bytes(text: Text) -> np.ndarray:
    """An array is passed through, so that pinned memory stays pinned."""
    if isinstance(text, str):
        if not text.isascii():
            raise InputError("a sequence must be ASCII")
        text = text.encode()
    if isinstance(text, bytes):
        return np.frombuffer(text, np.uint8)
    if not isinstance(text, np.ndarray) or text.dtype != np.uint8 or text.ndim != 1:
        raise InputError("a sequence must be a str, bytes or a flat array of uint8")
    return np.ascontiguousarray(text)


def boundaries(texts: Sequence[Text]) -> np.ndarray:
    """Where each text starts when they are laid end to end, and then where the last one ends."""
    return np.cumsum([0, *map(len, texts)], dtype=np.int64)


def concatenate(texts: Sequence[Text], gap: int = 0) -> np.ndarray:
    """The texts end to end, each followed by `gap` places for the caller to fill."""
    pieces = [text if isinstance(text, bytes) else as_bytes(text).data for text in texts]
    letters = np.frombuffer(bytearray([LOWEST_LETTER] * gap).join([*pieces, b""]), np.uint8)
    if letters.min(initial=LOWEST_LETTER) < LOWEST_LETTER:
        raise InputError(RESERVED)
    return letters


def tag_length(sequence_count: int) -> int:
    return max(sequence_count - 1, 0).bit_length()


def tagged(sequences: Sequence[Text]) -> np.ndarray:
    """The sequences end to end, each followed by its number in binary if there are several.

    The digits sort below every letter. So no match runs from one sequence into the next, equal suffixes fall
    in the order of their sequences, and DNA still packs into three bits a base.
    """
    lengths = np.fromiter(map(len, sequences), np.int64)
    tagged_length(lengths)
    if len(sequences) == 1:
        return as_bytes(sequences[0])
    text = concatenate(sequences, gap=tag_length(len(sequences)))
    write_tags(text, lengths)
    return text


def tagged_length(lengths: np.ndarray) -> int:
    """Refused if no index could hold it."""
    length = int(lengths.sum()) + tag_length(len(lengths)) * len(lengths)
    if length > MAX_LENGTH:
        raise InputError(f"the index would have {length:,} entries, and the limit is {MAX_LENGTH:,}")
    return length


def write_tags(text: np.ndarray, lengths: np.ndarray) -> None:
    digits = tag_length(len(lengths))
    powers = np.arange(digits)[:, None]
    text[(lengths + digits).cumsum() - 1 - powers] = np.arange(len(lengths)) >> powers & 1
