from hypothesis import given
from hypothesis import strategies as st

from phylocore.host.beagle.forest import split_into_trees

OPERATION = st.tuples(st.integers(3, 9), st.integers(0, 9), st.integers(0, 9)).filter(
    lambda o: o[0] not in o[1:]
)


def run(operations, rows):
    held = {slot: slot for slot in range(10)}
    for row in rows:
        destination, left, right = operations[row]
        held[destination] = hash((row, held[left], held[right]))
    return held


@given(st.lists(OPERATION, min_size=1, max_size=12))
def test_the_trees_have_the_effect_of_the_list(operations):
    trees = list(split_into_trees(operations))
    order = [row for rows in trees for row in rows]
    assert sorted(order) == list(range(len(operations)))
    assert order[-1] == len(operations) - 1
    assert run(operations, order) == run(operations, sorted(order))
    for rows in trees:
        for place, row in enumerate(rows):
            reads = [
                at
                for at, other in enumerate(rows)
                for slot in operations[other][1:]
                if slot == operations[row][0]
            ]
            assert len(reads) == (row != rows[-1])
            assert all(at > place for at in reads)


def test_one_tree_is_not_split():
    (rows,) = split_into_trees([(4, 0, 1), (5, 2, 3), (6, 5, 4), (7, 6, 0)])
    assert sorted(rows) == [0, 1, 2, 3]
