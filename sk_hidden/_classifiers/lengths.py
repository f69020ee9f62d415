"""What a sequence's length says about its class."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._data.survey import TrainingSet
from .._utils.typing import Floats, Integers

_DEGREES_OF_FREEDOM = 5.0
_LEAST_VARIANCE = 0.1**2  # of a log length


def tally(data: TrainingSet) -> Floats:
    """Return each class's weighted count, sum of log lengths and sum of their squares."""
    logs = np.log(data.sequences.lengths)
    return np.column_stack([np.bincount(data.labels, data.weights * logs**k) for k in range(3)])


class LengthModel(NamedTuple):
    """A Student's t over the log length, whose tails keep an odd length from deciding alone."""

    centers: Floats  # (n_classes,)
    variance: float

    @classmethod
    def of(cls, tallies: Floats) -> LengthModel:
        """Shrink the classes' means together by as much as chance explains their spread."""
        counts, sums, squares = tallies.T
        means, spare = sums / counts, counts.sum() - len(counts)
        if spare < 1 or len(counts) == 1:
            return cls(np.zeros(len(counts)), 1.0)
        within = float((squares - sums * means).sum() / spare + _LEAST_VARIANCE)
        noise = within / counts
        between = max(0.0, means.var(ddof=1) - 2 * noise.mean())
        return cls(means.mean() + (means - means.mean()) * between / (between + noise), within)

    def evidence(self, lengths: Integers) -> Floats:
        """Return (n_sequences, n_classes) log densities, but for a constant."""
        distances = np.square(np.log(lengths)[:, None] - self.centers) / self.variance
        return -(_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(distances / _DEGREES_OF_FREEDOM)
