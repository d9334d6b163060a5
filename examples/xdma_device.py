"""A Device for a PCIe card whose bridge is Xilinx's XDMA, in AXI4-Stream mode with an AXI4-Lite master.

It has been run only against the simulated card behind stand-ins for these files, never on a board.

    PYTHONPATH=examples phylocore conform --backend xdma_device:XdmaDevice --card my_board.toml
"""

import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from phylocore.errors import HardwareFaultError
from phylocore.host.card.device import Words
from phylocore.host.card.settings import Card
from phylocore.rtl.cores import Core
from phylocore.rtl.registers import STATUS, STATUS_FIELDS

REGISTERS, TO_CARD, FROM_CARD = (Path(f"/dev/xdma0_{name}") for name in ("user", "h2c_0", "c2h_0"))
SLACK_SECONDS = 1.0
"""For the link and the operating system, on top of a command's own cycles."""


class XdmaDevice:
    def __init__(self, core: Core, card: Card) -> None:
        self._hertz = 1e6 * (card.clock_mhz or core.clock_mhz)
        # Unbuffered, so that each call is one bus access or one packet.
        with ExitStack() as files:
            self._registers = files.enter_context(REGISTERS.open("r+b", buffering=0))
            self._to_card = files.enter_context(TO_CARD.open("r+b", buffering=0))
            self._from_card = files.enter_context(FROM_CARD.open("rb", buffering=0))
            self._files = files.pop_all()

    def write(self, address: int, value: int) -> None:
        self._registers.seek(address)
        self._registers.write(value.to_bytes(4, "little"))

    def read(self, address: int) -> int:
        self._registers.seek(address)
        return int.from_bytes(self._registers.read(4), "little")

    def dma_in(self, words: Words) -> None:
        if self._to_card.write(words.tobytes()) != words.nbytes:
            raise HardwareFaultError("the card took only part of a packet")
        self.wait(len(words))  # the bridge may still hold the last words

    def dma_out(self, count: int) -> Words:
        words = np.empty(count, np.uint64)
        if self._from_card.readinto(words.data) != words.nbytes:
            raise HardwareFaultError("the card sent only part of a packet")
        return words

    def wait(self, most_cycles: int) -> None:
        """`done` is what drives `irq`, so polling it needs no interrupt."""
        deadline = time.monotonic() + most_cycles / self._hertz + SLACK_SECONDS
        while True:
            late = time.monotonic() > deadline
            if STATUS_FIELDS.unpack(self.read(STATUS.address))["done"]:
                return
            if late:
                raise HardwareFaultError(f"the card did not finish within {most_cycles:,} cycles")

    def close(self) -> None:
        self._files.close()
