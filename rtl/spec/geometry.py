"""The one value that gives every width and size: of the pipelines, and of what lies in memory."""

from dataclasses import dataclass

from phylocore.rtl.spec.formats import BINARY32, UNSIGNED31, Format, unsigned
from phylocore.rtl.spec.instructions import HEADER_WORDS
from phylocore.rtl.spec.memory import BANK_COUNT, DMA_BITS, dma_words
from phylocore.rtl.spec.ranges import check_range

MOST_LANES = 64
BLOCK_STATES = 4
"""A lane multiplies blocks of this many states. A wide core walks larger matrices block by block."""
MOST_STATES = 64
LEAST_FRACTION_BITS = 10
HEADROOM = 48
"""A step of several blocks doubles each child so many times, to use the exponents that lie above 1."""

# The same in every geometry.
SCALE_BITS = 24
SCALE_BIAS = 1 << SCALE_BITS - 1
SITE_PLACES = 29
"""Fraction bits of a site's log2 likelihood, which is biased by `SCALE_BIAS`."""
SITE_BITS = SCALE_BITS + 1 + SITE_PLACES
WEIGHT_BITS = 32
TERM_BITS = SITE_BITS + WEIGHT_BITS
ENTRY_FORMAT = BINARY32
"""Matrix entries as the host sends them."""


def blocks_of(states: int) -> int:
    return divide_up(states, BLOCK_STATES)


@dataclass(frozen=True)
class Geometry:
    """How many states a lane takes at once, the format of their probabilities, and how many lanes work."""

    states: int = BLOCK_STATES
    format: Format = UNSIGNED31
    lanes: int = 1
    line_words: int = BANK_COUNT
    """Words of DMA in a line, which is what the memory moves in a cycle."""

    def __post_init__(self) -> None:
        check_range("states", self.states, 2, MOST_STATES)
        check_range("lanes", self.lanes, 1, MOST_LANES)

    @property
    def vector_bits(self) -> int:
        """A number for each state, the first lowest."""
        return self.states * self.format.width

    @property
    def matrix_entries(self) -> int:
        return self.states**2

    @property
    def matrix_bits(self) -> int:
        """A vector for each of the parent's states, the first lowest."""
        return self.states * self.vector_bits

    @property
    def matrix_words(self) -> int:
        """Words of DMA that a node's two matrices take."""
        return divide_up(2 * self.matrix_entries * ENTRY_FORMAT.width, DMA_BITS)

    @property
    def frequency_words(self) -> int:
        """Words of DMA that the paper's root takes for its binary64 frequencies."""
        return self.states

    # The rest are the stream engine's.

    @property
    def value_bits(self) -> int:
        """A stored value is below 2, so it needs no sign and not the top bit of its exponent."""
        return self.format.exponent - 1 + self.format.fraction

    @property
    def row_bits(self) -> int:
        """A stored value for each state: a row of a matrix, or a cell less its scale."""
        return self.states * self.value_bits

    @property
    def cell_bits(self) -> int:
        """A cell holds one pattern of a vector: its values, then their scale."""
        return self.row_bits + SCALE_BITS

    @property
    def cell_words(self) -> int:
        return dma_words(self.cell_bits)

    @property
    def tips_per_cell(self) -> int:
        """A tip takes a bit for each state, in the part of a cell that DMA reaches."""
        return self.cell_words * DMA_BITS // self.states

    @property
    def entry_pair_bits(self) -> int:
        """The matrix entries in one word of DMA, as stored values."""
        return DMA_BITS // ENTRY_FORMAT.width * self.value_bits

    @property
    def entry_words(self) -> int:
        """Words of DMA in an entry of the command queue: a header, then a step's matrices."""
        return HEADER_WORDS + self.matrix_words

    @property
    def mixture_format(self) -> Format:
        """A site's likelihood, with an exponent wide enough to take in a cell's scale."""
        return unsigned(SCALE_BITS + 1, self.format.fraction)


def divide_up(count: int, size: int) -> int:
    return -(-count // size)
