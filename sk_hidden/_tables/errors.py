"""How a predictor's errors are measured."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._utils.jit import kernel
from .._utils.typing import Array, Floats, Integers

_VARIANCE_FLOOR = 1e-4
_USUAL_VARIANCE = 0.1  # of an error in a standardised feature, for a class with few frames
_FRAMES_OVERFITTED = 6.0
_POOLED_FRAMES_PER_FEATURE = 10.0  # what the class's covariance is worth in a state's


class ErrorMeasure(NamedTuple):
    """In state ``s``, an error ``e`` costs ``|transforms[s] @ e|² + penalties[s]``."""

    transforms: Floats  # (n_states, n_features, n_features)
    penalties: Floats  # (n_states,)
    is_learned: bool

    @classmethod
    def blank(cls, n_states: int, units: Floats, is_learned: bool) -> ErrorMeasure:
        """Measure plain distance, where a scaled feature's step of one is worth ``units``."""
        return cls(np.tile(np.diag(units), (n_states, 1, 1)), np.zeros(n_states), is_learned)

    @property
    def feature_weights(self) -> Floats:
        """What least squares should weigh each feature by; one on average."""
        if self.is_learned:
            return np.ones(self.transforms.shape[1])
        relative = np.square(self.transforms[0].diagonal() / self.transforms[0].max())
        return relative / relative.mean()

    def update(self, scatters: Floats, counts: Floats) -> ErrorMeasure:
        """Whiten each state's errors, given their summed outer products and their number."""
        if not self.is_learned:
            return self
        n_features = scatters.shape[1]
        identity = np.eye(n_features)
        # Errors in training understate those to come, the more so the fewer frames a state has.
        scatters = scatters * (1 + _FRAMES_OVERFITTED / max(counts.mean(), 1.0))
        prior = n_features * _USUAL_VARIANCE * identity
        pooled = (scatters.sum(axis=0) + prior) / (counts.sum() + n_features)
        strength = _POOLED_FRAMES_PER_FEATURE * n_features
        covariances = (scatters + strength * pooled) / (counts + strength)[:, None, None]
        factors = np.linalg.cholesky(covariances + _VARIANCE_FLOOR * identity)
        # Counted from the floor, no penalty is negative.
        variances = np.square(factors.diagonal(axis1=1, axis2=2)) / _VARIANCE_FLOOR
        return ErrorMeasure(np.linalg.inv(factors), np.log(variances).sum(axis=1), True)


def scatter_by_state(columns: Array, weights: Floats, states: Integers, n_states: int) -> Floats:
    """Sum the weighted outer products of each state's columns; (n_states, n_rows, n_rows)."""
    order = states.argsort(kind="stable")
    rows = columns.T[order] * np.sqrt(weights[order, None])
    edges = states[order].searchsorted(np.arange(n_states + 1)).tolist()
    return np.array([rows[start:stop].T @ rows[start:stop] for start, stop in pairwise(edges)])


@kernel
def negated_cost(errors: Floats, penalty: float, out: Floats) -> None:
    """Write minus the cost of each column of transformed errors."""
    for frame in range(len(out)):
        out[frame] = -penalty
    for feature in range(len(errors)):
        for frame in range(len(out)):
            out[frame] -= errors[feature, frame] * errors[feature, frame]
