"""Settling an individual one class at a time."""

import numpy as np

from .._typing import Integers
from .._wlrm import Saturation
from ._table import ScoreTable

_MAX_SWEEPS = 10


def settle(
    table: ScoreTable, individual: Integers, home: int, saturation: Saturation, min_evidence: float
) -> Integers:
    """Give each class in turn its best structure, with the others held still.

    A class leaves the structure ``home`` only for a gain of ``min_evidence`` standard errors.
    A gain that rests on one or two sequences is luck, and would not carry over to new ones.
    """
    individual = individual.copy()
    for _ in range(_MAX_SWEEPS):
        before = individual.copy()
        for label in range(table.n_classes):
            rows = table.rows_of(label)
            variants = np.tile(individual, (table.n_structures, 1))
            variants[:, label] = np.arange(table.n_structures)
            values = saturation.weigh(table.margins(variants, rows))
            gains = values - values[:, [home]]
            totals, errors = table.weights[rows] @ gains, np.sqrt(table.weights[rows] @ gains**2)
            is_earned = totals > min_evidence * errors
            individual[label] = (totals * is_earned).argmax() if is_earned.any() else home
        if np.array_equal(individual, before):
            break
    return individual
