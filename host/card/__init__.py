"""Driving a card: its settings, its protocol, and a driver for each kind of core."""

from phylocore.host.card.device import Device
from phylocore.host.card.paper import PaperDriver
from phylocore.host.card.stream import StreamDriver
from phylocore.host.engine import Engine
from phylocore.rtl.cores import Core, PaperCore


def driver_for(core: Core, device: Device) -> Engine:
    return PaperDriver(core, device) if isinstance(core, PaperCore) else StreamDriver(core, device)
