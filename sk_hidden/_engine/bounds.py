"""Limits on a frame's score, so that no single frame decides a sequence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._utils.jit import kernel
from .._utils.ragged import quantile
from .._utils.typing import Floats

_UNUSUAL = 0.01  # the share of frames that may be faults, at either end
_LEAST_SPREAD = 5.0  # in nats: with few features, even usual scores differ by this much


class Bounds(NamedTuple):
    """Scores between ``low`` and ``high`` are kept. Others get at most ``depth`` further out.

    The limit is approached smoothly, so the nearest state still wins when all are far away.
    """

    low: float
    high: float
    depth: float

    @classmethod
    def around(cls, best: Floats, weights: Floats, in_nats: bool) -> Bounds:
        """Leave room around the scores that some frames have in their best states."""
        low, median, high = (
            float(quantile(best[:, None], weights, share)[0])
            for share in (_UNUSUAL, 0.5, 1 - _UNUSUAL)
        )
        spread = max(median - low, high - median, _LEAST_SPREAD if in_nats else 1e-100)
        return cls(low - spread, high + spread, 2 * spread)

    def merge(self, other: Bounds) -> Bounds:
        """Return bounds that leave room for all that either does."""
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Bounds(low, high, max(self.depth, other.depth))

    def apply(self, scores: Floats) -> None:
        """Bound a C-ordered table in place."""
        _bound(scores.reshape(-1), self.low, self.high, self.depth)


@kernel
def _bound(scores: Floats, low: float, high: float, depth: float) -> None:
    for index in range(len(scores)):
        inside = min(max(scores[index], low), high)
        excess = max(scores[index] - inside, -1e100)
        scores[index] = inside + depth * excess / (depth + np.abs(excess))
