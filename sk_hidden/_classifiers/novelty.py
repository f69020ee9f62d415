"""Signs that a sequence is like none in training, which a density doesn't show."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._data.scaling import Scaling
from .._data.sequences import Chunk, Sequences
from .._utils.jit import kernel
from .._utils.typing import Floats

_VALUES_PER_CHUNK = 2**17
_FEWEST_STEPS = 4  # a feature may well keep still for fewer
_ALLOWANCE = 4.0  # a new sequence may move this many times less than any in training
_STILLEST = 1e-3  # as a share of that: less motion is no stranger than this
_ROUNDING = 1e-5  # in a feature's scale


class Novelty(NamedTuple):
    """Charges for features that hardly move, and for values that the scaling clips away.

    A dead sensor is very predictable, so its density is high. And no model sees a feature that
    was constant in training, whatever it does later.
    """

    least_motion: Floats  # (n_features,): the smallest mean step of any training sequence

    @classmethod
    def of(cls, sequences: Sequences, scaling: Scaling) -> Novelty:
        n_steps, motion, _ = _measure(sequences, scaling)
        least = motion.min(axis=0, where=n_steps >= _FEWEST_STEPS, initial=np.inf)
        return cls(np.where(least < np.inf, least, 0.0))

    def merge(self, other: Novelty) -> Novelty:
        return Novelty(np.minimum(self.least_motion, other.least_motion))

    def of_sequences(self, sequences: Sequences, scaling: Scaling) -> Floats:
        """Return zero for each ordinary sequence, and a few units for each feature that is not."""
        n_steps, motion, excess = _measure(sequences, scaling)
        expected = self.least_motion / _ALLOWANCE
        is_judged = (n_steps >= _FEWEST_STEPS) & (motion < expected)
        shares = np.divide(motion, expected, out=np.ones_like(motion), where=is_judged)
        return (excess - np.log(np.maximum(shares, _STILLEST))).sum(axis=1)


def _measure(sequences: Sequences, scaling: Scaling) -> tuple[Floats, Floats, Floats]:
    """Return for each sequence and feature its steps, their mean size, and its mean excess."""
    sums = np.zeros((3, len(sequences), sequences.n_features))
    for batch, piece in sequences.walk(max(2, _VALUES_PER_CHUNK // sequences.n_features)):
        _add_up(piece.pack(), scaling, *sums[:, batch])
    n_steps, distance, excess = sums
    return n_steps, distance / np.maximum(n_steps, 1), excess / sequences.lengths[:, None]


@kernel
def _add_up(
    chunk: Chunk, scaling: Scaling, n_steps: Floats, distance: Floats, excess: Floats
) -> None:
    for sequence in range(len(n_steps)):
        for feature in range(chunk.buffer.shape[1]):
            low, high, before = scaling.low[feature], scaling.high[feature], np.nan
            for frame in range(chunk.offsets[sequence], chunk.offsets[sequence + 1]):
                value = chunk.buffer[frame, feature]
                if np.isnan(value):
                    continue
                clipped = min(max(value, low), high)
                if clipped != value:
                    beyond = abs(value / 2 - clipped / 2) / (_ROUNDING * scaling.scale[feature])
                    excess[sequence, feature] += np.log1p(min(beyond, 1e10) ** 2) / 2
                if not np.isnan(before):
                    n_steps[sequence, feature] += 1
                    distance[sequence, feature] += abs(clipped - before)
                before = clipped
