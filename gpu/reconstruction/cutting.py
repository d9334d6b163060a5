"""Shotgun cutting: the input that reconstruction starts from."""

from itertools import pairwise

import numpy as np

from phylocore.errors import InputError


def shotgun(sequence: str, mean_length: int, seed: int) -> tuple[list[str], list[str]]:
    """Two shuffled cuttings, each into round(length / mean_length) fragments, with no inner cut in common."""
    if not sequence:
        raise InputError("the sequence is empty")
    if mean_length < 2:
        raise InputError(f"the mean length must be at least 2 for the cuts to differ, not {mean_length}")
    if seed < 0:
        raise InputError(f"the seed must not be negative, and is {seed}")
    random = np.random.default_rng(seed)
    cuts_each = max(round(len(sequence) / mean_length) - 1, 0)
    cuts = 1 + random.choice(len(sequence) - 1, (2, cuts_each), replace=False)

    def cut_at(places: np.ndarray) -> list[str]:
        fragments = [sequence[start:stop] for start, stop in pairwise([0, *np.sort(places), len(sequence)])]
        return [fragments[number] for number in random.permutation(len(fragments))]

    return cut_at(cuts[0]), cut_at(cuts[1])
