"""The weighted likelihood ratio: a count of right answers, smoothed by how close each one was."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .._utils.typing import Floats, Integers

# The share of a typical margin at which the weighting levels off.
_SHARE_OF_MARGIN = 0.5


class Saturation(NamedTuple):
    """The most that a right answer can gain, ``a``, and that a wrong one can lose, ``b``."""

    a: float
    b: float

    def weigh(self, margins: Floats) -> Floats:
        """Leave small margins as they are, and level large ones off at ``a`` and ``−b``."""
        limits = self.a if self.a == self.b else np.where(margins > 0, self.a, self.b)
        return limits * np.tanh(margins / limits)


def margins_of(scores: Floats, labels: Integers) -> Floats:
    """Return each true class's score less its best rival's, from (n_sequences, n_classes)."""
    is_own = labels[:, None] == np.arange(scores.shape[1])
    own, rival = scores[is_own], scores.max(axis=1, where=~is_own, initial=-np.inf)
    # A class that can't produce its sequence has lost, even if no rival can either.
    return own - np.where(own == -np.inf, 0, rival)


def resolve_saturation(saturation: Any, margins: Floats, weights: Floats) -> Saturation:
    """Check a pair ``(a, b)``, or for ``"auto"`` take one from margins (..., n_sequences)."""
    if isinstance(saturation, str):
        limit = _SHARE_OF_MARGIN * _typical_margin(margins, weights)
        return Saturation(limit, limit)
    is_limit = [isinstance(x, Real) and 0 < float(x) < np.inf for x in saturation]
    if is_limit != [True, True]:
        raise ValueError(
            f"saturation must be 'auto' or two positive numbers (a, b), not {saturation!r}."
        )
    return Saturation(*map(float, saturation))


def _typical_margin(margins: Floats, weights: Floats) -> float:
    """Return the weighted median size of the margins, ties and certainties aside."""
    weights = np.broadcast_to(weights, margins.shape)
    counts = np.isfinite(margins) & (margins != 0) & (weights > 0)
    if not counts.any():
        return 1.0
    sizes = np.abs(margins[counts])
    return float(np.quantile(sizes, 0.5, weights=weights[counts], method="inverted_cdf"))


def follow_priors(weights: Floats, labels: Integers, priors: Floats) -> Floats:
    """Rescale the weights, so that each class has its prior's share of their total."""
    totals = np.bincount(labels, weights, len(priors))
    return weights * (priors * weights.sum() / np.where(totals > 0, totals, 1))[labels]
