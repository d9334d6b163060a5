"""What every bench does inside the simulator."""

import pickle
from pathlib import Path

from cocotb.clock import Clock
from cocotb.triggers import FallingEdge, RisingEdge

PERIOD_NS = 10
SETTINGS = pickle.loads(Path("settings.pickle").read_bytes())


async def reset(dut):
    """One cycle of reset must be enough. Returns at the falling edge that follows it."""
    await FallingEdge(dut.clk)
    if hasattr(dut, "rst"):
        dut.rst.value = 1
        await RisingEdge(dut.clk)
        await FallingEdge(dut.clk)
        dut.rst.value = 0


def start_clock(dut):
    Clock(dut.clk, PERIOD_NS, unit="ns", impl="gpi").start()


def shown(value):
    return f"{int(value):#x}" if value.is_resolvable else str(value)
