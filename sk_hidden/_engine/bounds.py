"""Limits on a frame's score, so that no single frame decides a sequence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._data.gaps import has_gaps, reads_a_gap
from .._data.sequences import Chunk
from .._utils.jit import kernel
from .._utils.ragged import quantile
from .._utils.typing import Floats

_UNUSUAL = 0.01  # the share of frames that may be faults, at either end
_LEAST_SPREAD = 5.0  # in nats: with few features, even usual scores differ by this much


class Bounds(NamedTuple):
    """Scores are cut off at ``high``, and those under ``low`` fall at most ``depth`` further.

    That limit is approached smoothly, so the nearest state still wins when all are far away.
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
        below = max(median - low, _LEAST_SPREAD if in_nats else 1e-100)
        spread = max(below, high - median)
        # A network's response to a faulty frame can be huge, so there is less room above.
        return cls(low - spread, high + below, 2 * spread)

    def loosened(self, factor: float) -> Bounds:
        """Return bounds with so many times the room below."""
        return Bounds(self.low - (factor - 1) * self.depth / 2, self.high, factor * self.depth)

    def merge(self, other: Bounds) -> Bounds:
        """Return bounds that leave room for all that either does."""
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Bounds(low, high, max(self.depth, other.depth))

    def apply(self, scores: Floats, chunk: Chunk | None = None, history: int = 0) -> None:
        """Bound a C-ordered table in place, given the frames that it scores if they may have gaps.

        A frame that reads a gap has a score between a whole frame's and zero, so it gets more room.
        """
        if chunk is None or not has_gaps(chunk.buffer):
            _bound(scores.reshape(-1), self.low, self.high, self.depth)
            return
        wide = min(self.low, -self.depth), max(self.high, self.depth / 2)
        limits = np.array([(self.low, self.high), wide])[reads_a_gap(chunk, history).astype(int)]
        _bound_rows(scores, limits, self.depth)


@kernel
def _bound_rows(scores: Floats, limits: Floats, depth: float) -> None:
    for frame in range(len(scores)):
        _bound(scores[frame], limits[frame, 0], limits[frame, 1], depth)


@kernel
def _bound(scores: Floats, low: float, high: float, depth: float) -> None:
    for index in range(len(scores)):
        deficit = min(max(low - scores[index], 0.0), 1e100)
        scores[index] = min(max(scores[index], low), high) - depth * deficit / (depth + deficit)
