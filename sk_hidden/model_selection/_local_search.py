"""Settling an individual one class at a time."""

import numpy as np

from .._engine.wlrm import Saturation
from .._utils.typing import Floats, Integers
from ._table import ScoreTable

_MAX_SWEEPS = 10
_FEWEST_SEQUENCES = 5  # to estimate a standard error from


def settle(
    table: ScoreTable,
    individual: Integers,
    home: int,
    saturation: Saturation,
    min_evidence: float,
    own_scores: Floats,
) -> Integers:
    """Give each class in turn its best structure, with the others held still.

    A gain that rests on one or two sequences is luck, so a class leaves the structure ``home``
    only for one of ``min_evidence`` standard errors. A mere gain will do where there is twice that
    evidence that the class's own sequences call for the structure, by their ``own_scores``
    of shape (n_sequences, n_structures). Of those that the margins can't tell apart, it takes the
    one that fits them best.
    """
    leads, evidence = _preferences(table, own_scores, home)
    is_called_for = evidence > 2 * min_evidence
    individual = individual.copy()
    for _ in range(_MAX_SWEEPS):
        before = individual.copy()
        for label in range(table.n_classes):
            rows = table.rows_of(label)
            variants = np.tile(individual, (table.n_structures, 1))
            variants[:, label] = np.arange(table.n_structures)
            values = saturation.weigh(table.margins(variants, rows))
            totals, errors = _gains(values, table.weights[rows], home)
            is_earned = totals > np.where(is_called_for[label], 0, min_evidence * errors)
            best = int((totals * is_earned).argmax()) if is_earned.any() else home
            shortfalls, errors = _gains(values, table.weights[rows], best)
            is_tied = is_earned & is_called_for[label] & (-shortfalls <= min_evidence * errors)
            individual[label] = (leads[label] * is_tied).argmax() if is_tied.any() else best
        if np.array_equal(individual, before):
            break
    return individual


def _gains(values: Floats, weights: Floats, structure: int) -> tuple[Floats, Floats]:
    """Return each structure's total gain over this one, and the standard error of that."""
    gains = values - values[:, [structure]]
    return weights @ gains, np.sqrt(weights @ gains**2)


def _preferences(table: ScoreTable, own_scores: Floats, home: int) -> tuple[Floats, Floats]:
    """Return how much better than ``home`` each structure fits each class, and its significance.

    A larger model fits every class better, so what the median class gains doesn't count.
    """
    weights = table.weights * np.isfinite(own_scores).all(axis=1)
    scores = np.where(weights[:, None] > 0, own_scores, 0.0)
    gains = scores - scores[:, [home]]
    counts, sums, squares = (
        np.column_stack([np.bincount(table.labels, weights * x, table.n_classes) for x in values.T])
        for values in (gains**0, gains, gains**2)
    )
    means = sums / np.where(counts > 0, counts, 1)
    leads = means - np.median(means, axis=0).clip(0)
    variances = (squares - sums * means) / np.maximum(counts * (counts - 1), 1)
    return leads, np.where(counts >= _FEWEST_SEQUENCES, leads / np.sqrt(variances.clip(1e-12)), 0.0)
