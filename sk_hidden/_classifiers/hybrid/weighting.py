"""How much each view counts, and how strong the penalty is: both by leave-one-out error."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ..._utils.typing import Floats, Singles
from .ridge import Solution
from .views import View

# The prior over the logarithms, chosen by nested cross-validation: see docs/hybrid.rst.
_SHARED_SPREAD = 1.25  # of what views with one source, or with one statistic, have in common
_OWN_SPREAD = 1.25
_USUAL_PENALTY, _PENALTY_SPREAD = 0.03, 1.5
_LEAST_PENALTY = 1e-3  # well above the rounding of the tables, which are in single precision
_MOST_STEPS = 8


class Weighting(NamedTuple):
    weights: Floats  # (n_views,), adding up to one
    penalty: float

    @classmethod
    def fit(cls, views: list[View], grams: Singles, targets: Floats, worth: Floats) -> Weighting:
        """Find the most probable weighting, so that few sequences move it little.

        ``grams`` has each view's inner products, (n_views, n_rows, n_rows), and ``worth`` each
        row's weight.
        """
        spreads, usual = _spreads(views), np.array([view.weight for view in views])

        def weighting(normals: Floats) -> Weighting:
            weights = usual * np.exp(spreads @ normals[:-1])
            penalty = _LEAST_PENALTY + _USUAL_PENALTY * np.exp(_PENALTY_SPREAD * normals[-1])
            return cls(weights / weights.sum(), float(penalty))

        def loss(normals: Floats) -> tuple[float, Floats]:
            weights, penalty = weighting(normals)
            misfit, by_weight, by_penalty = leave_one_out(grams, weights, penalty, targets, worth)
            by_log_weight = weights * (by_weight - weights @ by_weight)
            by_log_penalty = by_penalty * (penalty - _LEAST_PENALTY)
            gradient = np.append(by_log_weight @ spreads, _PENALTY_SPREAD * by_log_penalty)
            return misfit + float(normals @ normals) / 2, gradient + normals

        start = np.zeros(spreads.shape[1] + 1)
        options = {"maxiter": _MOST_STEPS, "maxfun": 2 * _MOST_STEPS}
        bounds = [(-6, 6)] * len(start)
        return weighting(
            minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
        )


def cross_fitted_scores(
    views: list[View], grams: Singles, targets: Floats, worth: Floats
) -> Floats:
    """Return each row's leave-one-out scores, under a weighting that didn't see it either.

    Among few rows, some weighting always makes the errors look small, even for random labels.
    """
    scores = np.zeros_like(targets)
    first, second = slice(len(targets) // 2), slice(len(targets) // 2, None)
    for seen, unseen in ((first, second), (second, first)) if len(targets) > 1 else ():
        own = np.ascontiguousarray(grams[:, seen, seen])
        weights, penalty = Weighting.fit(views, own, targets[seen], worth[seen])
        gram = np.tensordot(weights.astype(np.float32), grams, 1)
        scores[unseen] = (targets - Solution.of(gram, penalty / worth, targets).errors)[unseen]
    return scores


def _spreads(views: list[View]) -> Floats:
    """Return the matrix that turns independent standard normals into the views' log weights."""
    shared = [
        np.unique(names)[None] == np.array(names)[:, None]
        for names in ([view.source for view in views], [view.statistic for view in views])
    ]
    return np.hstack([_SHARED_SPREAD * np.hstack(shared), _OWN_SPREAD * np.eye(len(views))])


def leave_one_out(
    grams: Singles, weights: Floats, penalty: float, targets: Floats, worth: Floats
) -> tuple[float, Floats, float]:
    """Return the errors' negative log likelihood, and its slopes by the weights and the penalty."""
    gram = np.tensordot(weights.astype(np.float32), grams, 1)
    fit = Solution.of(gram, penalty / worth, targets)
    weighted = worth[:, None] * fit.errors
    squares = (weighted * fit.errors).sum(axis=1, keepdims=True)
    total, n_rows = squares.sum() + 1e-9, worth.sum()

    root = fit.root.astype(np.float32)
    inverse = root.T @ root
    scaled = inverse * np.sqrt(squares / fit.diagonal).astype(np.float32)
    # Half the slope of the total by each cell of the table.
    slopes = scaled.T @ scaled
    slopes -= (inverse @ (weighted / fit.diagonal).astype(np.float32)) @ fit.duals.T.astype(
        np.float32
    )
    by_weight = grams.reshape(len(grams), -1) @ slopes.ravel()
    by_penalty = slopes.diagonal() @ (1 / worth)
    return n_rows / 2 * np.log(total), n_rows / total * by_weight, n_rows / total * by_penalty
