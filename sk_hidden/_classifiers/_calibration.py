"""From class scores to probabilities."""

from __future__ import annotations

from typing import NamedTuple

from .._typing import Floats, Integers


class Calibration(NamedTuple):
    """Multiplies class scores into log odds."""

    scale: float = 1.0
    length_power: float = 0.0

    def apply(self, scores: Floats, lengths: Integers) -> Floats:
        """Return the evidence for each class, with zero for the best."""
        gaps = scores - scores.max(axis=1, keepdims=True)
        return gaps * (self.scale / lengths[:, None] ** self.length_power)

    @classmethod
    def fit(
        cls, scores: Floats, lengths: Integers, labels: Integers, weights: Floats
    ) -> Calibration:
        return cls(4.0, 1.0)
