"""Keeping Gaussians from collapsing onto the values that rounded data repeats."""

from dataclasses import replace

import numpy as np

from .._engine.model import Model
from .._tables.gaussian import GaussianEmissions
from .._tables.product import map_factors
from .._tables.protocol import EmissionTable
from .._utils.typing import Floats, Integers

_FRAMES_PER_VALUE = 3  # on average, in a column that is taken to be rounded


def least_variances(frames: Floats) -> Floats:
    """Return, for each feature that lies on a grid, the variance of a state that has one value.

    That state's density, times the grid's step, is then a probability of one and no more.
    """
    floors = np.zeros(frames.shape[1])
    for feature, column in enumerate(frames.T):
        seen = column[~np.isnan(column)]
        values = np.unique(seen)
        if 1 < len(values) <= len(seen) / _FRAMES_PER_VALUE:
            floors[feature] = np.diff(values).min() ** 2 / (2 * np.pi)
    return floors


def floored(floors: Floats, model: Model[EmissionTable]) -> Model[EmissionTable]:
    """Raise the variances that are under their floors, and leave the others as they are."""

    def raised(features: Integers, table: EmissionTable) -> EmissionTable:
        if not isinstance(table, GaussianEmissions):
            return table
        least = np.tile(floors[features].reshape(-1, table.width), 2 if table.history else 1)
        lacking = np.maximum(least - table.covariances.diagonal(0, 2, 3), 0.0)
        added = lacking[..., None] * np.eye(least.shape[1])
        return replace(table, covariances=table.covariances + added)

    if not floors.any():
        return model
    return replace(model, emissions=map_factors(raised, model.emissions, len(floors)))


def without_noise(model: Model[EmissionTable], n_features: int) -> Model[EmissionTable]:
    """Take out the variance that classifiers add, which would keep a fit from its maximum."""

    def exact(_: Integers, table: EmissionTable) -> EmissionTable:
        if not isinstance(table, GaussianEmissions):
            return table
        return replace(table, prior=table.prior._replace(noise=None))

    return replace(model, emissions=map_factors(exact, model.emissions, n_features))
