"""What a sequence's length says about its class."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._data.survey import TrainingSet
from .._utils.typing import Floats, Integers
from .calibration import Trial

_DEGREES_OF_FREEDOM = 5.0
_LEAST_VARIANCE = 0.1**2  # of a log length
_MOST_LOG_ODDS = 2.0  # enough to settle a close call, and too little to overrule a clear signal
_WEIGHTS = np.linspace(0, 1, 6)
_COST = 3.0  # in nats for a weight of one: where the frames suffice, length is only a risk


def tally(data: TrainingSet) -> Floats:
    """Return each class's weighted count, sum of log lengths and sum of their squares."""
    logs = np.log(data.sequences.lengths)
    return np.column_stack([np.bincount(data.labels, data.weights * logs**k) for k in range(3)])


class LengthModel(NamedTuple):
    """A Student's t over the log length.

    Lengths often reflect how the recordings were cut, which may change. So however well they tell
    the classes apart in training, the evidence that they give is limited.
    """

    centers: Floats  # (n_classes,)
    variance: float
    weight: float = 1.0
    most_odds: float = _MOST_LOG_ODDS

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

    def weighed(self, trial: Trial, evidence: Floats) -> LengthModel:
        """Weigh the lengths by what they add to the held-out evidence of the frames."""
        own = self._replace(weight=1.0).evidence(trial.lengths)
        if not own.any():
            return self
        losses = np.array([trial.weights @ trial.losses(evidence + w * own) for w in _WEIGHTS])
        weight = np.average(_WEIGHTS, weights=np.exp(losses.min() - losses - _COST * _WEIGHTS))
        return self._replace(weight=float(weight))

    def evidence(self, lengths: Integers) -> Floats:
        """Return (n_sequences, n_classes) log densities, less that of the likeliest class."""
        distances = np.square(np.log(lengths)[:, None] - self.centers) / self.variance
        densities = -(_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(distances / _DEGREES_OF_FREEDOM)
        gaps = densities - densities.max(axis=1, keepdims=True)
        return self.weight * np.maximum(gaps, -self.most_odds)
