"""From class scores to the evidence that probabilities are made of."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from .._utils.jit import kernel
from .._utils.ragged import quantile
from .._utils.typing import Floats, Integers
from .._utils.vectorized import exp, log

# These were chosen by cross-validation on many data sets: see docs/defaults.rst.
_ODDS_AT_UNIT_MARGIN = 5.0
_MARGINS_SEEN = (0.1, 30.0)  # for a frame
_SEQUENCES_FOR_HALF = 8.0  # with so few, the odds are half as high
_KNEE = 4.0  # in log odds
_OFFSET_SPREAD = 1.0  # in log odds: how far a class's scores are expected to be off
_SCARCITY_SPREAD = 2.0  # the same for a bias that grows as a class has fewer sequences
# Perfect held-out scores say little about how high the scale is, but useless ones must bring it
# to nothing. So the prior on its logarithm is narrower above than below.
_PRECISION_ABOVE, _PRECISION_BELOW = 4.0, 0.25
_MOST_STEPS = 20


class Trial(NamedTuple):
    """Held-out class scores, and what is known of their sequences."""

    scores: Floats  # (n_sequences, n_classes)
    lengths: Integers
    labels: Integers
    weights: Floats

    @property
    def log_shares(self) -> Floats:
        """The log prior under which these sequences were drawn."""
        counts = np.bincount(self.labels, self.weights, self.scores.shape[1])
        return np.log(np.where(counts > 0, counts, counts[counts > 0].min()))

    def offset_by(self, offsets: Floats) -> Trial:
        return self._replace(scores=self.scores + self.lengths[:, None] * offsets)

    def losses(self, evidence: Floats) -> Floats:
        """Return each sequence's log loss."""
        logits = evidence + self.log_shares
        own = logits[np.arange(len(logits)), self.labels]
        top = logits.max(axis=1)
        return np.log(np.exp(logits - top[:, None]).sum(axis=1)) + top - own


class Familiar(NamedTuple):
    """The range of the best class's score per frame, over the held-out sequences."""

    lowest: float
    highest: float
    reach: float  # the distance outside that range at which the evidence is halved

    @classmethod
    def of(cls, trial: Trial, reach: float, earlier: Familiar | None) -> Familiar:
        best = np.append(trial.scores.max(axis=1) / trial.lengths, earlier[:2] if earlier else [])
        return cls(float(best.min()), float(best.max()), reach)

    def trust(self, per_frame: Floats) -> Floats:
        """Nothing is known of how well scores tell the classes apart far from all of them."""
        distances = (per_frame - np.clip(per_frame, self.lowest, self.highest)) / self.reach
        return 1 / (1 + np.square(np.clip(distances, -1e3, 1e3)))


class Calibration(NamedTuple):
    """Scales each class's gap to the best score, and softens the large ones.

    Frames are far from independent, so a gap counts for less the more frames made it, and a
    wide one is less conclusive than it claims. The default is no change at all.
    """

    scale: float = 1.0
    longest: int | None = None  # of the sequences that it was fitted on
    precision: float = 0.0  # of what earlier trials have shown about the scale's logarithm
    familiar: Familiar | None = None

    def apply(self, scores: Floats, lengths: Integers) -> Floats:
        """Return the log evidence for each class, with zero for the best."""
        best = scores.max(axis=1)
        gaps = scores - best[:, None]
        if self.longest is None:
            return self.scale * gaps
        rates = self.rates(lengths) * (self.familiar.trust(best / lengths) if self.familiar else 1)
        return _KNEE * np.arcsinh(gaps * rates[:, None] / _KNEE)

    def rates(self, lengths: Integers) -> Floats:
        """Return the log odds that one unit of a small gap is worth, at these lengths."""
        # Nothing shows that frames beyond the longest training sequence add evidence.
        return self.scale * np.sqrt(np.minimum(lengths, self.longest or 1)) / lengths

    @classmethod
    def usual(cls, trial: Trial) -> Calibration:
        """Return the scale that suits most data sets whose margins are as wide as these."""
        second, first = np.partition(trial.scores, -2, axis=1)[:, -2:].T
        columns = np.column_stack([(first - second) / trial.lengths, trial.lengths])
        margin, length = np.maximum(quantile(columns, trial.weights, 0.5), 1e-9)
        odds = _ODDS_AT_UNIT_MARGIN * np.sqrt(np.clip(margin, *_MARGINS_SEEN))
        odds *= trial.weights.sum() / (trial.weights.sum() + _SEQUENCES_FOR_HALF)
        # With no margin, the classes' models are the same but for rounding.
        scale = (odds / margin if margin > 1e-9 else 1.0) / np.sqrt(length)
        return cls(float(scale), int(trial.lengths.max()))

    def fit(self, trial: Trial, counts: Floats) -> tuple[Calibration, Floats]:
        """Move this scale as far as the trial demands, and find each class's offset for a frame.

        A model of few sequences scores new ones lower, whatever they are. So beside its own
        offset, each class has one that follows its ``counts`` of sequences.
        """
        prior = self._replace(longest=max(self.longest or 1, int(trial.lengths.max())))
        rates, log_shares = prior.rates(trial.lengths), trial.log_shares
        unit = 1 / np.average(rates * trial.lengths, weights=trial.weights)
        scarcity = _SCARCITY_SPREAD * (counts**-0.5 / np.mean(counts**-0.5) - 1)
        # Offsets would only learn to shun a class that the trial never shows.
        is_complete = len(np.unique(trial.labels)) == len(counts)
        spreads = unit * np.where(is_complete, _OFFSET_SPREAD, 0.0) * np.ones(len(counts))
        scarcity *= unit * is_complete

        def objective(point: Floats) -> tuple[float, Floats]:
            """The point is a step of the log scale, the scarcity's weight, then the offsets."""
            step, offsets = point[0], point[1] * scarcity + point[2:] * spreads
            by_offset = np.zeros(len(offsets))
            loss, by_step = _log_loss(*trial, rates * np.exp(step), offsets, log_shares, by_offset)
            stiffness = np.ones(len(point))
            stiffness[0] = prior.precision + (_PRECISION_ABOVE if step > 0 else _PRECISION_BELOW)
            slopes = np.concatenate([[by_step, by_offset @ scarcity], by_offset * spreads])
            return loss + float(stiffness @ point**2) / 2, slopes + stiffness * point

        start, options = np.zeros(2 + len(counts)), {"maxiter": _MOST_STEPS, "ftol": 1e-5}
        found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        point, nudge = found.x, np.eye(1, len(start))[0] / 2
        curvature = objective(point + nudge)[1][0] - objective(point - nudge)[1][0]
        scale, precision = (
            prior.scale * float(np.exp(point[0])),
            max(0.0, float(curvature) - (_PRECISION_ABOVE + _PRECISION_BELOW) / 2),
        )
        fitted = prior._replace(scale=scale, precision=precision)
        return fitted, point[1] * scarcity + point[2:] * spreads


@kernel
def _log_loss(
    scores: Floats,
    lengths: Integers,
    labels: Integers,
    weights: Floats,
    rates: Floats,
    offsets: Floats,
    log_shares: Floats,
    by_offset: Floats,
) -> tuple[float, float]:
    """Return the loss and its slope by the log scale, and add its slopes to ``by_offset``."""
    n_classes = scores.shape[1]
    gaps, roots, odds = np.empty(n_classes), np.empty(n_classes), np.empty(n_classes)
    top_share = -np.inf
    for share in log_shares:
        top_share = max(top_share, share)
    loss = by_step = 0.0
    for row in range(len(scores)):
        best = 0
        for label in range(n_classes):
            gaps[label] = scores[row, label] + lengths[row] * offsets[label]
            best = label if gaps[label] > gaps[best] else best
        top, total = gaps[best], 0.0
        for label in range(n_classes):
            gaps[label] = min((top - gaps[label]) * rates[row] / _KNEE, 1e20)
            roots[label] = np.sqrt(1 + gaps[label] * gaps[label])
            logit = log_shares[label] - top_share - _KNEE * log(gaps[label] + roots[label])
            odds[label] = exp(logit)
            total += odds[label]
        loss += weights[row] * (log(total) - log(odds[labels[row]]))
        odds[labels[row]] -= total
        pushed = 0.0
        for label in range(n_classes):
            slope = weights[row] * odds[label] / (total * roots[label])
            by_step -= _KNEE * slope * gaps[label]
            by_offset[label] += slope * rates[row] * lengths[row]
            pushed += slope
        by_offset[best] -= pushed * rates[row] * lengths[row]
    return loss, by_step
