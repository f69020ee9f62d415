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
    center: Floats  # (n_rotated,): a typical frame

    def apply(self, frames: Array) -> Floats:
        rotated = frames.astype(float)
        values = rotated[:, self.features]
        if np.isnan(values.sum()):
            self._fill_gaps(values)
        rotated[:, self.features] = values @ self.matrix
        return rotated

    def undo(self, rotated: Floats) -> Floats:
        frames = rotated.copy()
        frames[:, self.features] = rotated[:, self.features] @ np.linalg.inv(self.matrix)
        return frames

    def _fill_gaps(self, values: Floats) -> None:
        """Guess each gap from the rest of its frame, as it would spread to every new axis.

        The new axes are about uncorrelated, so the best guess is the nearest to their centre.
        """
        is_gap = np.isnan(values)
        rows = np.flatnonzero(is_gap.any(axis=1) & ~is_gap.all(axis=1))
        patterns, kinds = np.unique(is_gap[rows], axis=0, return_inverse=True)
        for kind, missing in enumerate(patterns):
            own = rows[kinds.ravel() == kind]
            seen = (values[own] - self.center)[:, ~missing] @ self.matrix[~missing]
            guesses = self.center[missing] - seen @ np.linalg.pinv(self.matrix[missing])
            values[np.ix_(own, missing)] = guesses


def rotate(utterances: Sequences, rotation: Rotation | None, history: int) -> Sequences:
    """Return a rotated copy, which keeps ``history`` frames of each utterance's past."""
    if rotation is None:
        return utterances
    detached = utterances.detach(history)
    sources = np.fromiter(map(rotation.apply, detached.sources), dtype=object)
    return replace(detached, sources=sources)
