"""The host's link to a simulated card. Both simulators share its timing, so their cycles agree."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from phylocore.errors import HardwareFaultError
from phylocore.files import replacing
from phylocore.host.card.device import Words
from phylocore.host.card.settings import Card
from phylocore.interruption import is_interrupted
from phylocore.progress import Ticker

PATIENCE = 1000
"""Cycles after which a handshake that the card owes counts as a hang."""
VCD_DEPTH = 3
"""Levels of modules in a VCD file. The arithmetic units beneath them would make it huge."""


class SimulatedCard(ABC):
    """A Device. Writes are posted; a read, a transfer and an interrupt each cost the link's latency once.

    Long calls run in slices of `slice_cycles`, so that progress shows and Ctrl-C is heard.
    """

    slice_cycles: int

    def __init__(self, card: Card, waves: Path | None) -> None:
        self.card = card
        self.cleanup = ExitStack()
        self.waves = waves and self.cleanup.enter_context(replacing(waves))
        """Where to write waveforms. They take their real name when the card is closed."""
        if self.waves:
            self.waves.touch()
        self._ticker = self.cleanup.enter_context(closing(Ticker("cycles simulated")))

    def write(self, address: int, value: int) -> None:
        self._check(self._write(address, value), "a register write")

    def read(self, address: int) -> int:
        self.idle(self.card.link_latency)
        value = self._read(address)
        self._check(value >= 0, "a register read")
        return value

    def dma_in(self, words: Words) -> None:
        self.idle(self.card.link_latency)
        for start in self._slices(len(words)):
            end = start + self.slice_cycles
            self._check(self._send(words[start:end], start, end >= len(words)), "DMA into it")

    def dma_out(self, count: int) -> Words:
        words = np.empty(count, np.uint64)
        for start in self._slices(count):
            self._check(self._receive(words[start : start + self.slice_cycles], start), "DMA out of it")
        self.idle(self.card.link_latency)
        return words

    def wait(self, most_cycles: int) -> None:
        slices = (min(self.slice_cycles, most_cycles - start) for start in self._slices(most_cycles))
        self._check(any(map(self._run_to_interrupt, slices)), "a command")
        self.idle(self.card.link_latency)

    def close(self) -> None:
        """Waveforms that end in a fault are kept, since they show its cause. Those cut by Ctrl-C are not."""
        if is_interrupted():
            self.cleanup.__exit__(*sys.exc_info())
        self.cleanup.close()

    def _slices(self, count: int) -> Iterator[int]:
        for start in range(0, count, self.slice_cycles):
            self._ticker.show(self.cycle)
            yield start

    def _check(self, finished: bool, work: str) -> None:
        if not finished:
            raise HardwareFaultError(f"the card did not finish {work}, at cycle {self.cycle:,}")

    @property
    @abstractmethod
    def cycle(self) -> int:
        """Clock cycles since power-up."""

    @abstractmethod
    def idle(self, cycles: int) -> None: ...

    @abstractmethod
    def _write(self, address: int, value: int) -> bool: ...

    @abstractmethod
    def _read(self, address: int) -> int:
        """The value, or -1 after a hang."""

    @abstractmethod
    def _send(self, words: Words, first: int, ends: bool) -> bool:
        """Send part of a packet, from its word number `first`, at the link's pace."""

    @abstractmethod
    def _receive(self, words: Words, first: int) -> bool: ...

    @abstractmethod
    def _run_to_interrupt(self, most_cycles: int) -> bool: ...
