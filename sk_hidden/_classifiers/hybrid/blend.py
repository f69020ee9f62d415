"""Adding up the output layer's scores and the PHMM's evidence, as held-out sequences advise."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..._utils.typing import Floats, Integers

# A Gaussian prior on each parameter, chosen by cross-validation: see docs/hybrid.rst.
_USUAL_WEIGHTS = np.array([6.0, 0.2])  # of the scores, and of the PHMM's evidence
_WEIGHT_SPREADS = np.array([3.0, 0.2])
_OFFSET_SPREAD = 0.3


class Blend(NamedTuple):
    weights: Floats  # (2,): of the output layer and of the PHMM
    offsets: Floats  # (n_classes,)

    @classmethod
    def fit(cls, sources: Floats, labels: Integers, worth: Floats, shares: Floats) -> Blend:
        """Fit a logistic regression to (2, n_rows, n_classes) held-out scores.

        ``shares`` are the classes' in the training data, which are no part of the evidence.
        """
        is_fair = ~np.isnan(sources).any(axis=(0, 2))  # a class's only sequence can't be held out
        sources, labels, worth = sources[:, is_fair], labels[is_fair], worth[is_fair]
        n_classes = len(shares)
        usual = np.r_[_USUAL_WEIGHTS, np.zeros(n_classes)]
        spreads = np.r_[_WEIGHT_SPREADS, np.full(n_classes, _OFFSET_SPREAD)]
        targets = labels[:, None] == np.arange(n_classes)

        def blend(normals: Floats) -> Blend:
            return cls(*np.split(usual + spreads * normals, [2]))

        def loss(normals: Floats) -> tuple[float, Floats]:
            log_proba = log_softmax(blend(normals).apply(sources) + np.log(shares), axis=1)
            errors = worth[:, None] * (np.exp(log_proba) - targets)
            slopes = np.r_[np.tensordot(sources, errors, 2), errors.sum(axis=0)]
            return normals @ normals / 2 - worth @ log_proba[targets], normals + spreads * slopes

        bounds = [(lowest, None) for lowest in -_USUAL_WEIGHTS / _WEIGHT_SPREADS]
        bounds += [(None, None)] * n_classes
        found = minimize(loss, np.zeros(len(usual)), jac=True, bounds=bounds, tol=1e-12)
        return blend(found.x)

    def apply(self, sources: Floats) -> Floats:
        return self.weights[0] * sources[0] + self.weights[1] * sources[1] + self.offsets
