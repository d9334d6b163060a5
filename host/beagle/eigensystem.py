"""Transition probabilities from the eigensystem that a BEAGLE client gives."""

import numpy as np

from phylocore.host.transition import Floats

IDENTITY = np.eye(4)


class Eigensystem:
    def __init__(self, vectors: Floats, inverse: Floats, values: Floats) -> None:
        self._projections = (vectors.T[:, :, None] * inverse[:, None, :]).reshape(4, 16)
        # The stationary eigenvalue comes as rounding noise, which a long branch would magnify.
        self._values = np.where(np.arange(4) == values.argmax(), 0.0, values)

    def matrices(self, distances: Floats) -> Floats:
        """P(t), indexed [*distances.shape, parent base, child base].

        As I + V (exp(Lt) - 1) V^-1, the error of an entry off the diagonal shrinks along with t.
        A NaN becomes 0, so that the client sees an impossible tree and rejects it.
        """
        changes = np.expm1(distances.reshape(-1, 1) * self._values) @ self._projections
        return np.fmin(np.fmax(changes.reshape(*distances.shape, 4, 4) + IDENTITY, 0.0), 1.0)
