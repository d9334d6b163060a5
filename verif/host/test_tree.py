import numpy as np
import pytest

from phylocore.host.engine import ROOT
from phylocore.host.tree import Tree
from verif.cases import taxon_names


def test_operations_use_node_numbers_as_slots():
    tree = Tree(taxon_names(3), [[2, 0], [1, 3]], [1, 2, 3, 4, 0])
    assert tree.operations().tolist() == [[3, 2, 0], [ROOT, 1, 3]]
    assert tree.operations().dtype == np.int32
    with pytest.raises(ValueError, match="read-only"):
        tree.lengths[0] = 5


def test_a_polytomy_is_resolved_to_logarithmic_depth():
    tree = Tree.from_clades(taxon_names(129), [[(tip, 1.0) for tip in range(128)], [(129, 2.0), (128, 3.0)]])
    heights = [0] * tree.taxa
    for left, right in tree.children:
        heights.append(1 + max(heights[left], heights[right]))
    assert heights[-1] == 8
    assert tree.lengths.tolist() == [1] * 128 + [3] + [0] * 126 + [2, 0]


def test_an_unrooted_tree_is_rooted_on_a_branch():
    tree = Tree.from_clades(taxon_names(3), [[(0, 1.0), (1, 6.0), (2, 2.0)]])
    assert tree.children.tolist() == [[0, 2], [3, 1]]
    assert tree.lengths.tolist() == [1, 3, 2, 3, 0]


def test_unary_nodes_are_merged():
    tree = Tree.from_clades(taxon_names(2), [[(0, 1.0)], [(2, 2.0)], [(3, 4.0), (1, 8.0)], [(4, 16.0)]])
    assert tree.lengths.tolist() == [7, 8, 0]


@pytest.mark.parametrize(
    ("children", "lengths", "cause"),
    [
        ([[0, 1], [1, 3]], [1] * 5, "exactly once"),
        ([[0, 3], [1, 2]], [1] * 5, "before their parents"),
        ([[0, 1], [2, 3]], [1, -1, 1, 1, 0], "not negative"),
        ([[0, 1], [2, 3]], [1] * 4, "a length a node"),
    ],
)
def test_arrays_that_are_not_a_tree_are_refused(children, lengths, cause):
    with pytest.raises(ValueError, match=cause):
        Tree(taxon_names(3), children, lengths)
