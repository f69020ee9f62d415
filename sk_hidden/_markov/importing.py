"""Models that are made from values, and not from data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .._data.columns import Columns, Emissions
from .._data.scaling import Scaling
from .._engine import hmmlearn_bridge
from .._engine.building import GenerativeModels
from .._engine.class_models import ClassModels
from .._engine.hmmlearn_bridge.gaussian import mixtures_of
from .._engine.model import Model
from .._tables.categorical import CategoricalEmissions
from .._tables.families import column_request
from .._tables.gaussian import GaussianEmissions, Prior
from .._tables.poisson import PoissonEmissions
from .._tables.product import Factor, ProductEmissions
from .._tables.protocol import EmissionTable
from .._tables.transitions import Transitions, pseudo_count_for
from .._utils.typing import Estimator, Integers
from ..trellis._topology import Topology
from .known import DEFINING, Known

NO_CLIPPING = 1e100  # in standard deviations: only what keeps a square finite


def implied_emissions(known: Known) -> Emissions:
    """Name the family of each feature: first the Gaussian ones, then counts, then symbols."""
    families = [family for family in DEFINING for _ in range(known.width(family))]
    return "auto" if not families else families[0] if len(set(families)) == 1 else families


def is_complete(known: Known) -> bool:
    """Whether there is enough to score frames with no training."""
    names = known.values.keys()
    has_states = any(name in names for name in DEFINING.values())
    return (
        has_states
        and "transition_matrix" in names
        and ("means" in names) == ("covariances" in names)
    )


def columns_of(known: Known, emissions: Emissions) -> Columns:
    request, n_features = column_request(emissions), sum(map(known.width, DEFINING))
    families = request.families(None, n_features)
    return known.fitted_to(tuple(request.column(family, False) for family in families))


def models_of(
    known: Known,
    columns: Columns,
    covariance_type: str,
    end_state: str,
    strength: float,
    floor: float,
) -> GenerativeModels:
    """Build tables of the right shapes, and put the values into them."""
    values, n_states = known.values, known.n_states or 0
    center, scale = np.zeros(len(columns)), np.ones(len(columns))
    factors = []
    for family in dict.fromkeys(column.family for column in columns):
        features = np.flatnonzero([column.family == family for column in columns])
        if family == "gaussian":
            means, variances = values["means"], values["covariances"].diagonal(0, 2, 3)
            spread = means.var(axis=(0, 1)) + variances.mean(axis=(0, 1))
            center[features] = means.mean(axis=(0, 1))
            scale[features] = np.sqrt(spread.mean() if covariance_type == "spherical" else spread)
            table: EmissionTable = _gaussians(n_states, features, covariance_type, strength, floor)
        elif family == "poisson":
            table = PoissonEmissions.from_rates(values["rates"], strength)
        else:
            table = CategoricalEmissions.from_probabilities(
                [values["symbol_probabilities"]], strength
            )
        factors.append(Factor(features, table))
    emissions = factors[0].table if len(factors) == 1 else ProductEmissions(tuple(factors))

    topology = known.restrict(Topology.named("linear", n_states))
    pseudo_count = pseudo_count_for(strength)
    log_starts = topology.log_start - np.logaddexp.reduce(topology.log_start)
    starts = Transitions(np.zeros(n_states, dtype=np.intp), log_starts, pseudo_count)
    model = Model("forward", emissions, Transitions.uniform(topology.sources, pseudo_count), starts)
    scaling = Scaling.linear(center, scale, NO_CLIPPING)
    return ClassModels(scaling, [topology], end_state, known.impose(scaling, topology, model))


def from_hmmlearn(model: Estimator, overrides: Mapping[str, object]) -> dict[str, Estimator]:
    """Return the arguments of ``from_parameters`` that describe an hmmlearn model."""
    described = hmmlearn_bridge.parameters_of({type(model).__name__: model})
    values = {"start_probabilities": model.startprob_, "transition_matrix": model.transmat_}
    if described.get("emissions") == "poisson":
        values["rates"] = model.lambdas_
    elif described.get("emissions") == "categorical":
        values["symbol_probabilities"] = model.emissionprob_
    else:
        values |= zip(("weights", "means", "covariances"), mixtures_of(model), strict=True)
        values["covariance_type"] = described["covariance_type"]
    return {**values, **overrides}


def unclipped(models: GenerativeModels) -> GenerativeModels:
    """Let wild values score as badly as they are, now that they can't disturb training."""
    scaling = models.scaling
    low, high = (scaling.center + side * NO_CLIPPING * scaling.scale for side in (-1, 1))
    return replace(models, scaling=scaling._replace(low=low, high=high))


def _gaussians(
    n_states: int, features: Integers, covariance_type: str, strength: float, floor: float
) -> GaussianEmissions:
    size = len(features) if covariance_type in ("full", "tied") else 1
    zeros = np.zeros(n_states, dtype=np.intp)
    prior = Prior(
        zeros[:1], np.tile(np.eye(size), (1, len(features) // size, 1, 1)), strength, floor
    )
    return GaussianEmissions.blank(zeros, zeros, covariance_type, 0.0, prior)
