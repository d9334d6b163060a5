"""A rooted binary tree in arrays, so that nothing recurses on its depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phylocore.host.engine import ROOT, Operations

Branch = tuple[int, float]
"""A node and the length of the branch above it."""


@dataclass(frozen=True, eq=False)
class Tree:
    names: tuple[str, ...]
    """The tips, which are nodes 0 to taxa - 1."""
    children: NDArray[np.int32]
    """Row i holds the children of node taxa + i. Children come before parents, so the root is last."""
    lengths: NDArray[np.float64]
    """The branch above each node. The root's is not used."""

    def __post_init__(self) -> None:
        children = np.array(self.children, np.int32, order="C")
        lengths = np.array(self.lengths, np.float64)
        nodes = 2 * self.taxa - 1
        if self.taxa < 2 or children.shape != (self.taxa - 1, 2) or lengths.shape != (nodes,):
            raise ValueError("a tree needs 2 or more taxa, taxa - 1 pairs of children and a length a node")
        if not np.array_equal(np.sort(children, axis=None), np.arange(nodes - 1)):
            raise ValueError("each node but the root must be a child exactly once")
        if (children.max(axis=1) >= np.arange(self.taxa, nodes)).any():
            raise ValueError("children must come before their parents")
        if not (np.isfinite(lengths) & (lengths >= 0)).all():
            raise ValueError("branch lengths must be finite and not negative")
        children.flags.writeable = lengths.flags.writeable = False
        object.__setattr__(self, "names", tuple(self.names))
        object.__setattr__(self, "children", children)
        object.__setattr__(self, "lengths", lengths)

    @property
    def taxa(self) -> int:
        return len(self.names)

    def operations(self) -> Operations:
        """A whole traversal, in which a node's slot is its number.

        Its matrices are `model.matrices(tree.lengths[tree.children])`.
        """
        destinations = np.arange(self.taxa, 2 * self.taxa - 1, dtype=np.int32)
        destinations[-1] = ROOT
        return np.column_stack((destinations, self.children))

    @classmethod
    def from_clades(cls, names: Sequence[str], clades: Sequence[Sequence[Branch]]) -> "Tree":
        """The binary form of a tree whose node taxa + i has any number of branches, `clades[i]`.

        Clades come before their parents. Unary nodes are merged, and polytomies become balanced subtrees
        with branches of length zero. A top of three or more is rooted halfway along its longest branch:
        reversible models cannot tell, and an ordinary unrooted tree then has no zero to underflow across.
        """
        children: list[tuple[int, int]] = []
        lengths = np.zeros(2 * len(names) - 1)

        def join(branches: list[Branch]) -> Branch:
            """Pair branches off, first in, first out, until one is left."""
            for first in range(0, 2 * len(branches) - 2, 2):
                (left, lengths[left]), (right, lengths[right]) = branches[first : first + 2]
                branches.append((len(names) + len(children), 0.0))
                children.append((left, right))
            return branches[-1]

        stands_for: list[Branch] = [(tip, 0.0) for tip in range(len(names))]
        for clade in clades:
            branches = [(stands_for[node][0], stands_for[node][1] + length) for node, length in clade]
            is_top = len(children) + len(branches) == len(names)
            if is_top and len(branches) > 2:
                node, length = longest = max(branches, key=lambda branch: branch[1])
                branches.remove(longest)
                branches = [(join(branches)[0], length / 2), (node, length / 2)]
            stands_for.append(join(branches))
        return cls(tuple(names), np.array(children), lengths)


def random_children(taxa: int, rng: np.random.Generator) -> NDArray[np.int32]:
    """The `children` of a tree that joins two subtrees at random until one is left."""
    free, children = list(range(taxa)), []
    for node in range(taxa, 2 * taxa - 1):
        children.append([free.pop(rng.integers(len(free))) for _ in range(2)])
        free.append(node)
    return np.array(children, np.int32)
