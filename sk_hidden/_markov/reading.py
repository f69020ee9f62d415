"""A model's parameters, in the user's units and with the states on the first axis."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple, TypeVar

import numpy as np

from .._engine.building import GenerativeModels
from .._tables.categorical import CategoricalEmissions
from .._tables.gaussian import GaussianEmissions
from .._tables.poisson import PoissonEmissions
from .._tables.product import factors_of
from .._utils.typing import Array, Floats, Integers

TableT = TypeVar("TableT")


def tables_of(models: GenerativeModels, family: type[TableT]) -> list[tuple[Integers, TableT]]:
    """Return the tables of one family, each with the features that it reads."""
    factors = factors_of(models.model.emissions, len(models.scaling.center))
    return [(features, table) for features, table in factors if isinstance(table, family)]


def start_probabilities(models: GenerativeModels) -> Floats:
    assert models.model.starts
    return np.exp(models.model.starts.log_probabilities)


def shrinkage(models: GenerativeModels) -> float:
    """Return the strength of the prior: that of the Gaussians, if there are any."""
    strengths = [table.prior.strength for _, table in tables_of(models, GaussianEmissions)]
    strengths += [table.strength for _, table in tables_of(models, CategoricalEmissions)]
    strengths += [table.strength for _, table in tables_of(models, PoissonEmissions)]
    return strengths[0]


class Mixtures(NamedTuple):
    """Each array begins (n_states, n_mix). A smaller mixture is padded with weights of zero."""

    weights: Floats
    means: Floats
    covariances: Floats
    lag_coefficients: Floats  # how the present frame's mean moves with the past frame

    @classmethod
    def of(cls, models: GenerativeModels, features: Integers, table: GaussianEmissions) -> Mixtures:
        width, scaling = table.width, models.scaling.take(features)
        now, then = slice(-width, None), slice(width)
        means = scaling.restore(table.means[..., now].reshape(len(table.means), -1))
        # A compressed feature's scale is the slope of the way back, at the component's centre.
        units = scaling.scale * np.hypot(1.0, (means - scaling.pivot) / scaling.knee)
        covariances = (
            _unblocked(table.covariances[..., now, now]) * units[:, None] * units[..., None]
        )
        slopes = np.zeros(covariances.shape)
        if table.history:
            past, across = table.covariances[..., then, then], table.covariances[..., then, now]
            slopes = (
                _unblocked(np.linalg.solve(past, across).mT) / units[:, None] * units[..., None]
            )
        sizes = np.diff(table.first_component)[:, None]
        places = np.arange(sizes.max())
        slots = table.first_component[:-1, None] + np.minimum(places, sizes - 1)
        weights = np.exp(table.log_weights)[slots] * (places < sizes)
        return cls(weights, means[slots], covariances[slots], slopes[slots])


def _unblocked(blocks: Array) -> Floats:
    """Spell out block-diagonal matrices: of one block, or of a block for each feature."""
    return blocks[:, 0] if blocks.shape[1] == 1 else blocks[..., 0] * np.eye(blocks.shape[1])


def symbol_probabilities(table: CategoricalEmissions) -> Floats:
    """Return (n_states, n_symbols) probabilities, where no earlier symbol is known."""
    return np.exp([table.next_symbol(state, np.empty(0)) for state in range(len(table.lags))])


def state_moments(models: GenerativeModels) -> tuple[Floats, Floats]:
    """Return each state's means and variances. A feature of symbols has a column for each."""
    means, variances = map(np.column_stack, zip(*_moments_by_feature(models), strict=True))
    return means, variances


def sorting_keys(models: GenerativeModels) -> Floats:
    """Return each feature's mean in each state, where a symbol counts as its place."""
    keys = []
    for means, variances in _moments_by_feature(models):
        if means.ndim > 1:
            keys.append(means @ np.arange(means.shape[1]))
        else:
            keys.append((means - means.mean()) / np.sqrt(variances.mean()))
    # Rounded, so that a feature which tells no states apart is passed over.
    return np.column_stack(keys).round(6)


def _moments_by_feature(models: GenerativeModels) -> list[tuple[Floats, Floats]]:
    by_feature: dict[int, tuple[Floats, Floats]] = {}
    for features, gaussians in tables_of(models, GaussianEmissions):
        weights, centers, covariances, _ = Mixtures.of(models, features, gaussians)
        means, variances = mixed(weights, centers, covariances.diagonal(0, 2, 3))
        by_feature |= zip(features, zip(means.T, variances.T, strict=True), strict=True)
    for features, poisson in tables_of(models, PoissonEmissions):
        by_feature |= zip(features, ((rates, rates) for rates in poisson.rates.T), strict=True)
    for (feature,), categorical in tables_of(models, CategoricalEmissions):
        shares = symbol_probabilities(categorical)
        by_feature[feature] = shares, shares * (1 - shares)
    return [by_feature[feature] for feature in sorted(by_feature)]


def mixed(weights: Floats, means: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Return the moments of mixtures, given (n, n_parts) weights and (..., n_parts, d) moments."""
    mean = (weights[..., None] * means).sum(axis=1)
    return mean, (weights[..., None] * (variances + (means - mean[:, None]) ** 2)).sum(axis=1)


def count_parameters(models: GenerativeModels, fixed: Collection[str]) -> int:
    """Count the values that training was free to choose."""
    (topology,) = models.topologies
    counts = {
        "start_probabilities": np.isfinite(topology.log_start).sum() - 1,
        "transition_matrix": len(topology.sources) - topology.n_states,
        "rates": sum(table.rates.size for _, table in tables_of(models, PoissonEmissions)),
        "symbol_probabilities": sum(
            block.n_states * (len(block.grams) - 1 - block.grams.n_contexts)
            for _, table in tables_of(models, CategoricalEmissions)
            for block in table.blocks
        ),
    }
    for _, table in tables_of(models, GaussianEmissions):
        n_gaussians, n_blocks, size = table.means.shape
        # A lone Gaussian's past only conditions it, but in a mixture it also picks the component.
        unused = size - table.width if n_gaussians == topology.n_states else 0
        n_matrices = 1 if table.covariance_type == "tied" else n_gaussians
        n_matrices *= 1 if table.covariance_type == "spherical" else n_blocks
        counts["weights"] = n_gaussians - topology.n_states
        counts["means"] = n_gaussians * n_blocks * (size - unused)
        counts["covariances"] = n_matrices * (size * (size + 1) - unused * (unused + 1)) // 2
    return int(sum(count for name, count in counts.items() if name not in fixed))
