"""Adding up the output layer's scores and the PHMM's evidence, as held-out sequences advise."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import log_softmax

from ..._utils.typing import Floats, Integers


class _Prior(NamedTuple):
    usual: float
    spread: float


# Chosen by cross-validation: see docs/hybrid.rst.
_SCALE = _Prior(5.0, 2.0)  # log odds for each unit of the output layer's score
_PHMM_WEIGHT = _Prior(0.1, 0.08)  # its held-out evidence is somewhat too good
# Ridge shrinks a rare class's scores the most, and has already counted much of its rarity.
_SCALE_BY_RARITY, _OFFSET_BY_RARITY = _Prior(0.0, 1.0), _Prior(0.5, 0.4)
_OWN_SCALE, _OWN_OFFSET = _Prior(0.0, 0.5), _Prior(0.0, 0.5)


class Blend(NamedTuple):
    scales: Floats  # (n_classes,): of the output layer's scores
    offsets: Floats  # (n_classes,)
    phmm_weight: float

    @classmethod
    def fit(cls, sources: Floats, labels: Integers, worth: Floats, shares: Floats) -> Blend:
        """Fit a logistic regression to (2, n_rows, n_classes) held-out scores and evidence.

        ``shares`` are the classes' in the training data, which are no part of the evidence.
        """
        is_fair = ~np.isnan(sources).any(axis=(0, 2))  # a class's only sequence can't be held out
        sources, labels, worth = sources[:, is_fair], labels[is_fair], worth[is_fair]
        n_classes, rarities = len(shares), -np.log(len(shares) * shares)
        shared = [_SCALE, _PHMM_WEIGHT, _SCALE_BY_RARITY, _OFFSET_BY_RARITY]
        usual, spreads = np.array(shared + n_classes * [_OWN_SCALE] + n_classes * [_OWN_OFFSET]).T
        targets = labels[:, None] == np.arange(n_classes)

        def blend(normals: Floats) -> Blend:
            parameters = usual + spreads * normals
            scale, phmm_weight, scale_by_rarity, offset_by_rarity = parameters[: len(shared)]
            scales, offsets = parameters[len(shared) :].reshape(2, -1)
            scales = scale + scale_by_rarity * rarities + scales
            return cls(scales, offset_by_rarity * rarities + offsets, float(phmm_weight))

        def loss(normals: Floats) -> tuple[float, Floats]:
            log_proba = log_softmax(blend(normals).apply(sources) - rarities, axis=1)
            errors = worth[:, None] * (np.exp(log_proba) - targets)
            (by_scale, by_weight), by_offset = (sources * errors).sum(axis=1), errors.sum(axis=0)
            by_shared = by_scale.sum(), by_weight.sum(), by_scale @ rarities, by_offset @ rarities
            slopes = np.concatenate([by_shared, by_scale, by_offset])
            return normals @ normals / 2 - worth @ log_proba[targets], normals + spreads * slopes

        # Where there is nothing to learn, held-out scores lean to the wrong class. That is no clue.
        lowest = np.where(np.arange(len(usual)) < 2, -usual / spreads, -np.inf)
        bounds = Bounds(lowest, np.inf)
        return blend(minimize(loss, np.zeros(len(usual)), jac=True, bounds=bounds, tol=1e-12).x)

    def apply(self, sources: Floats, trust: Floats | float = 1.0) -> Floats:
        """Return log evidence, in which the output layer's part is multiplied by ``trust``."""
        scores, evidence = sources
        return trust * (self.scales * scores + self.offsets) + self.phmm_weight * evidence
