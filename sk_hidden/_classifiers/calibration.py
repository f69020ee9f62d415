"""From class scores to the evidence that probabilities are made of."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._utils.ragged import quantile
from .._utils.typing import Floats, Integers

# Fitted on held-out folds of many data sets: see docs/defaults.rst.
_ODDS_AT_UNIT_MARGIN = 5.0
_MARGINS_SEEN = (0.1, 30.0)  # for a frame
_STIFFNESS = 60.0  # in sequences
_KNEE = 4.0  # in log odds
_MODEST = 0.2  # as a share of the typical margin
_STEPS = np.linspace(-3, 3, 13)


class Calibration(NamedTuple):
    """Scales each class's gap to the best score, and softens the large ones.

    Frames are far from independent, so a gap counts for less the more frames made it, and a
    wide one is less conclusive than it claims. The default is no change at all.
    """

    scale: float = 1.0
    longest: int | None = None  # of the sequences that it was fitted on

    def apply(self, scores: Floats, lengths: Integers) -> Floats:
        """Return the log evidence for each class, with zero for the best."""
        gaps = self.scale * (scores - scores.max(axis=1, keepdims=True))
        if self.longest is None:
            return gaps
        # Nothing shows that frames beyond the longest training sequence add evidence.
        worth = np.sqrt(np.minimum(lengths, self.longest)) / lengths
        return _KNEE * np.arcsinh(gaps * worth[:, None] / _KNEE)

    @classmethod
    def fit(
        cls, scores: Floats, lengths: Integers, labels: Integers, weights: Floats, counts: Floats
    ) -> Calibration:
        """Fit the scale to training scores, held near one that suits unseen sequences.

        Training margins are too good, and alone they would send the scale to infinity.
        """
        if len(counts) == 1:
            return cls()
        longest = int(lengths.max())
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T
        columns = np.column_stack([(first - second) / lengths, lengths])
        margin, length = np.maximum(quantile(columns, weights, 0.5), 1e-9)
        usual = _ODDS_AT_UNIT_MARGIN * np.sqrt(np.clip(margin, *_MARGINS_SEEN) / length) / margin
        if margin <= 1e-9:  # the classes' models are the same, but for rounding
            return cls(float(length**-0.5), longest)
        balanced = weights * weights.sum() / (len(counts) * np.bincount(labels, weights)[labels])

        def loss(step: float) -> float:
            logits = cls(usual * np.exp(step), longest).apply(scores, lengths)
            errors = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(len(labels)), labels]
            return float(balanced @ errors + _STIFFNESS * step**2)

        # A mean over a grid varies smoothly with the data, as an optimiser's answer does not.
        losses = np.array([loss(step) for step in _STEPS])
        step = np.average(_STEPS, weights=np.exp((losses.min() - losses) / (_STIFFNESS / 8)))
        # A modest margin must outweigh the odds against the rarest class, as far as the raw
        # scores themselves would.
        needed = _KNEE * np.sinh(np.log(counts.max() / counts.min()) / _KNEE)
        least = min(needed / (_MODEST * margin * np.sqrt(length)), np.sqrt(length))
        return cls(float(max(usual * np.exp(step), least)), longest)
