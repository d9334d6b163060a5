"""The queue against a deque, with both sides stalling at random."""

import random
from collections import deque

import cocotb
from cocotb.triggers import FallingEdge

from verif.rtl.benches.common import SETTINGS, reset, start_clock


@cocotb.test()
async def keeps_order_and_knows_its_room(dut):
    held, sizes = deque(), set()
    start_clock(dut)
    await reset(dut)
    for cycle in range(1000):
        expected = bool(held), len(held) < SETTINGS["depth"], held[0] if held else None
        found = bool(dut.out_valid.value), bool(dut.in_ready.value), int(dut.out_data.value) if held else None
        assert found == expected, f"cycle {cycle}: valid, ready and data are {found}, not {expected}"
        eagerness = 0.8 if cycle % 100 < 50 else 0.2
        offers, takes, word = random.random() < eagerness, random.random() > eagerness, random.getrandbits(16)
        dut.in_valid.value, dut.out_ready.value, dut.in_data.value = offers, takes, word
        if takes and expected[0]:
            held.popleft()
        if offers and expected[1]:
            held.append(word)
        sizes.add(len(held))
        await FallingEdge(dut.clk)
    assert sizes == set(range(SETTINGS["depth"] + 1))
