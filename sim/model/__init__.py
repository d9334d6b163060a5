"""The fast model (`--backend model`): the bits and cycles of the Verilog, from compiled code."""

from phylocore.host.card.paper import PaperDriver
from phylocore.host.card.settings import Card
from phylocore.host.engine import Engine
from phylocore.rtl.cores import Core, PaperCore
from phylocore.sim.model.paper import PaperCardModel
from phylocore.sim.model.stream import StreamModel


def model_engine(core: Core, card: Card) -> Engine:
    if isinstance(core, PaperCore):
        return PaperDriver(core, PaperCardModel(core, card))
    return StreamModel(core, card)
