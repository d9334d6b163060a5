"""NumPy models of each stage, bit for bit. They take settings from `rtl`, and none of its arithmetic."""

from phylocore.host.alignment import Patterns
from phylocore.host.substitution import Model
from phylocore.host.tree import Tree
from phylocore.rtl.cores import Core, PaperCore
from phylocore.sim.golden import paper, stream


def golden_log_likelihood(core: Core, patterns: Patterns, tree: Tree, model: Model) -> float:
    """What a core must answer for a whole tree, to the last bit."""
    if isinstance(core, PaperCore):
        return paper.log_likelihood(core, patterns, tree, model)
    return stream.log_likelihood(patterns, tree, model)
