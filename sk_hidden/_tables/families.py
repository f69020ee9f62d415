"""The families of densities that generative states can hold, by the names that users give."""

import numpy as np

from .._data.columns import ColumnRequest, Columns, Emissions
from .._data.survey import TrainingSet
from .._utils.typing import Integers
from .categorical import CATEGORICAL
from .gaussian.plan import GAUSSIAN
from .poisson import POISSON
from .product import Factor, ProductEmissions, factors_of
from .protocol import EmissionTable, Family, Settings, Shapes

FAMILIES: dict[str, Family] = {
    "gaussian": GAUSSIAN,
    "categorical": CATEGORICAL,
    "poisson": POISSON,
}


def column_request(emissions: Emissions = "auto") -> ColumnRequest:
    """Turn an ``emissions`` parameter into what ``check_sequences`` reads the columns by."""
    return ColumnRequest(emissions, {name: family.reads for name, family in FAMILIES.items()})


def plan_emissions(
    data: TrainingSet, shapes: Shapes, settings: Settings, like: EmissionTable | None = None
) -> tuple[EmissionTable, Integers]:
    """Return untrained states for the data's columns, and the mixture size each should reach.

    States that will join those of a fitted table, ``like``, are scored on its terms.
    """
    groups = _feature_groups(data.columns)
    if len(groups) == 1:
        return FAMILIES[data.columns[0].family].plan(data, shapes, settings, like)
    fitted = factors_of(like, len(data.columns)) if like else None
    factors, sizes = [], []
    for place, features in enumerate(groups):
        own_like = fitted[place].table if fitted else None
        table, n_mix = plan_emissions(data.of_features(features), shapes, settings, own_like)
        factors.append(Factor(features, table))
        sizes.append(n_mix)
    return ProductEmissions(tuple(factors)), np.max(sizes, axis=0)


def _feature_groups(columns: Columns) -> list[Integers]:
    """Return the features that each table will read."""
    groups: dict[str | int, list[int]] = {}
    for feature, column in enumerate(columns):
        key = column.family if FAMILIES[column.family].is_joint else feature
        groups.setdefault(key, []).append(feature)
    return list(map(np.array, groups.values()))
