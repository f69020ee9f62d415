"""A change of axes that all states share, under which diagonal covariances lose little."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Sequences
from ..._utils.typing import Array, Floats, Integers


class Rotation(NamedTuple):
    """Replaces ``frame[features]`` by ``frame[features] @ matrix``, in the user's units."""

    features: Integers  # (n_rotated,)
    matrix: Floats  # (n_rotated, n_rotated)

    def apply(self, frames: Array) -> Floats:
        rotated = frames.astype(float)
        rotated[:, self.features] = rotated[:, self.features] @ self.matrix
        return rotated

    def inverse(self) -> "Rotation":
        return self._replace(matrix=np.linalg.inv(self.matrix).astype(float))


def rotate(utterances: Sequences, rotation: Rotation | None, history: int) -> Sequences:
    """Return a rotated copy, which keeps ``history`` frames of each utterance's past."""
    if rotation is None:
        return utterances
    detached = utterances.detach(history)
    sources = np.fromiter(map(rotation.apply, detached.sources), dtype=object)
    return replace(detached, sources=sources)
