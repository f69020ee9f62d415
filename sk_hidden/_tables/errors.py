"""How a predictor's errors are measured.

Features are taken in equal blocks: one that holds them all, or on wide data, one for each.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._utils.jit import kernel
from .._utils.typing import Array, Floats

# All four were chosen by cross-validation on the training parts of the benchmark sets.
_VARIANCE_FLOOR = 1e-4
_USUAL_VARIANCE = 0.1  # of an error in a standardised feature, for a class with few frames
_FRAMES_OVERFITTED = 6.0  # a state with this many frames has its error variance doubled
_POOLED_FRAMES_PER_FEATURE = 10.0  # what the class's covariance is worth in a state's


class ErrorMeasure(NamedTuple):
    """In state ``s``, an error ``e`` costs ``|transforms[s] @ e|² + penalties[s]``."""

    transforms: Floats  # (n_states, n_features, n_features), or only the diagonals of those
    penalties: Floats  # (n_states,)
    is_learned: bool
    noise: Floats | None = None  # (n_features,): a variance that no error is taken to be under

    @classmethod
    def blank(
        cls, n_states: int, units: Floats, noise: Floats | None, is_diagonal: bool
    ) -> ErrorMeasure:
        """Measure plain distance, where a scaled feature's step of one is worth ``units``.

        With a ``noise``, each update goes on to whiten the errors.
        """
        transforms = np.repeat([units if is_diagonal else np.diag(units)], n_states, axis=0)
        return cls(transforms, np.zeros(n_states), noise is not None, noise)

    @property
    def is_diagonal(self) -> bool:
        return self.transforms.ndim == 2

    @property
    def width(self) -> int:
        """The number of features in a block."""
        return 1 if self.is_diagonal else self.transforms.shape[1]

    @property
    def feature_weights(self) -> Floats:
        """What least squares should weigh each feature by; one on average."""
        if self.is_learned:
            relative = 1 / (1 + self._noise)
        else:
            units = self.transforms[0] if self.is_diagonal else self.transforms[0].diagonal()
            relative = np.square(units / units.max())
        return relative / relative.mean()

    @property
    def _noise(self) -> Floats:
        return np.zeros(self.transforms.shape[1]) if self.noise is None else self.noise

    def update(self, scatters: Floats, counts: Floats) -> ErrorMeasure:
        """Whiten each state's errors, given their number and their summed outer products.

        ``scatters`` is (n_states, n_blocks, width, width).
        """
        if not self.is_learned:
            return self
        width, identity = self.width, np.eye(self.width)
        # Errors in training understate those to come, the more so the fewer frames a state has.
        scatters = scatters * (1 + _FRAMES_OVERFITTED / max(counts.mean(), 1.0))
        prior = width * _USUAL_VARIANCE * identity
        pooled = (scatters.sum(axis=0) + prior) / (counts.sum() + width)
        strength = _POOLED_FRAMES_PER_FEATURE * width
        covariances = (scatters + strength * pooled) / (counts + strength)[:, None, None, None]
        floors = (_VARIANCE_FLOOR + self._noise).reshape(-1, width)
        factors = np.linalg.cholesky(covariances + floors[..., None] * identity)
        # Counted from the floor, no penalty is negative.
        penalties = np.log(np.square(factors.diagonal(0, 2, 3)) / floors).sum(axis=(1, 2))
        transforms = np.linalg.inv(factors).reshape(self.transforms.shape)
        return self._replace(transforms=transforms, penalties=penalties)


def scatter_by_state(blocks: Array, posteriors: Floats) -> Floats:
    """Sum the outer products of each block's columns, weighted by each state's posteriors.

    From (n_blocks, size, n_frames) and (n_frames, n_states) to (n_states, n_blocks, size, size).
    The weights may have any sign, and a frame whose weight is zero costs a state nothing.
    """
    n_blocks, size, _ = blocks.shape
    scatters = np.empty((posteriors.shape[1], n_blocks, size, size))
    for state, weights in enumerate(posteriors.T):
        (frames,) = weights.nonzero()
        own = blocks.take(frames, axis=2)
        scatters[state] = (own * weights[frames]) @ own.mT
    return scatters


@kernel
def negated_cost(errors: Floats, penalty: float, out: Floats) -> None:
    """Write minus the cost of each column of transformed errors."""
    for frame in range(len(out)):
        out[frame] = -penalty
    for feature in range(len(errors)):
        for frame in range(len(out)):
            out[frame] -= errors[feature, frame] * errors[feature, frame]
