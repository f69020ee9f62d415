"""Parameters that a user knows: checking them, and putting them into a model's tables."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from .._data.columns import Column, Columns
from .._data.scaling import Scaling
from .._engine.model import Model
from .._tables.categorical import CategoricalEmissions
from .._tables.gaussian import GaussianEmissions
from .._tables.poisson import PoissonEmissions
from .._tables.product import map_factors
from .._tables.protocol import EmissionTable
from .._tables.transitions import Transitions
from .._utils.typing import Array, Floats
from ..trellis._topology import Topology

# The family that each parameter belongs to. The chain's belong to none.
FAMILY_OF = {
    "start_probabilities": None,
    "transition_matrix": None,
    "weights": "gaussian",
    "means": "gaussian",
    "covariances": "gaussian",
    "rates": "poisson",
    "symbol_probabilities": "categorical",
}
OF_THE_CHAIN = {name for name, family in FAMILY_OF.items() if family is None}
# What it takes to tell a family's states apart.
DEFINING = {"gaussian": "means", "poisson": "rates", "categorical": "symbol_probabilities"}
_DISTRIBUTIONS = ("start_probabilities", "transition_matrix", "weights", "symbol_probabilities")
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Known:
    """Values in the user's units. Those of Gaussians begin (n_states, n_mix)."""

    values: dict[str, Floats] = field(default_factory=dict)
    symbols: Array | None = None
    is_diagonal: bool = False  # whether covariances were given as variances

    @classmethod
    def of(cls, init: Mapping[str, ArrayLike] | None) -> Known:
        """Check the ``init`` parameter."""
        given = {str(name).rstrip("_"): value for name, value in (init or {}).items()}
        symbols = given.pop("symbols", None)
        values = {name: _checked(name, value) for name, value in given.items()}
        if len({len(value) for value in values.values()}) > 1:
            sizes = {name: len(value) for name, value in values.items()}
            raise ValueError(f"The known values differ in their number of states: {sizes}.")
        if "rates" in values:
            values["rates"] = values["rates"].reshape(len(values["rates"]), -1)
        is_diagonal = _shape_gaussians(values)
        if "symbol_probabilities" not in values:
            return cls(values, None, is_diagonal)
        n_symbols = values["symbol_probabilities"].shape[1]
        listed = list(symbols) if isinstance(symbols, str) else symbols
        vocabulary = np.arange(n_symbols) if listed is None else np.asarray(listed)
        vocabulary = np.array(vocabulary.tolist())
        if vocabulary.shape != (n_symbols,) or len(np.unique(vocabulary)) < n_symbols:
            raise ValueError(f"symbols must name the {n_symbols} columns of symbol_probabilities.")
        return cls(values, vocabulary, is_diagonal)

    @property
    def n_states(self) -> int | None:
        return next(map(len, self.values.values()), None)

    @property
    def n_mix(self) -> int | None:
        return self.values["means"].shape[1] if "means" in self.values else None

    def only(self, names: Collection[str]) -> Known:
        """Keep the values that are named by ``fixed``."""
        names = {name.rstrip("_") for name in ([names] if isinstance(names, str) else names)}
        if missing := sorted(names - self.values.keys()):
            raise ValueError(
                f"fixed names {missing}, but the known values are {list(self.values)}. Give "
                "values through from_parameters or init."
            )
        return replace(self, values={name: self.values[name] for name in names})

    def width(self, family: str) -> int:
        """Return how many features of a family the values describe; zero if they say nothing."""
        sizes = [v.shape[-1] for name, v in self.values.items() if name == DEFINING[family]]
        return 0 if not sizes else 1 if family == "categorical" else sizes[0]

    def define_states(self, columns: Columns) -> bool:
        """Whether the states are known well enough for training to start from them."""
        return any(self.width(column.family) for column in columns if column.family in DEFINING)

    def fitted_to(self, columns: Columns) -> Columns:
        """Check that the values suit these columns, and give those of symbols their vocabulary."""
        for name, value in self.values.items():
            if (family := FAMILY_OF[name]) and name != "weights":
                n_found = sum(column.family == family for column in columns)
                if n_found != (n_known := 1 if family == "categorical" else value.shape[-1]):
                    raise ValueError(
                        f"{name} describes {n_known} {family} features, but X and emissions give "
                        f"{n_found}."
                    )

        def with_symbols(column: Column) -> Column:
            is_known = column.kind == "symbol" and self.symbols is not None
            return column._replace(symbols=self.symbols) if is_known else column

        return tuple(map(with_symbols, columns))

    def restrict(self, topology: Topology) -> Topology:
        """Keep the arcs and the starts that the known probabilities allow."""
        starts = self.values.get("start_probabilities")
        if "transition_matrix" in self.values:
            topology = Topology.from_mask(self.values["transition_matrix"] > 0)
        if starts is None:
            return topology
        return topology._replace(log_start=np.where(starts > 0, 0.0, -np.inf))

    def impose(
        self, scaling: Scaling, topology: Topology, model: Model[EmissionTable]
    ) -> Model[EmissionTable]:
        """Put the values into a model, or into each of several that lie side by side."""
        if not self.values:
            return model
        n_copies = len(model.emissions.lags) // topology.n_states
        values = {name: np.concatenate([value] * n_copies) for name, value in self.values.items()}
        emissions = map_factors(
            lambda features, table: _with_values(table, values, scaling.take(features), n_copies),
            model.emissions,
            len(scaling.center),
        )
        arcs = values.get("transition_matrix")
        if arcs is not None:
            arcs = arcs.reshape(n_copies, topology.n_states, -1)[
                :, topology.sources, topology.targets
            ]
        return replace(
            model,
            emissions=emissions,
            transitions=_with_probabilities(model.transitions, arcs),
            starts=_with_probabilities(model.starts, values.get("start_probabilities")),
        )


def _checked(name: str, value: ArrayLike) -> Floats:
    if name not in FAMILY_OF:
        raise ValueError(f"{name!r} is not a parameter of the model. They are {list(FAMILY_OF)}.")
    try:
        array = np.array(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers.") from error
    if array.ndim == 0 or array.size == 0 or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite numbers, with the states on the first axis.")
    if name == "rates" and (array.ndim > 2 or (array < 0).any()):
        raise ValueError("rates must be (n_states, n_features) numbers that are not negative.")
    if name not in _DISTRIBUTIONS:
        return array
    is_square = name != "transition_matrix" or array.shape[-1] == len(array)
    if array.ndim != (1 if name == "start_probabilities" else 2) or not is_square:
        raise ValueError(f"{name} can't have the shape {array.shape}.")
    totals = array.sum(axis=-1, keepdims=True)
    # Probabilities that were copied from print don't quite add up.
    if (array < 0).any() or (np.abs(totals - 1) > 0.011).any():
        raise ValueError(f"{name} must be probabilities that add up to one, row by row.")
    return array / totals


def _shape_gaussians(values: dict[str, Floats]) -> bool:
    """Give means and covariances all their axes. Return whether those were given as variances."""
    means, covariances = values.get("means"), values.get("covariances")
    n_mix = values["weights"].shape[1] if "weights" in values else None
    if means is None:
        if n_mix not in (None, 1):
            raise ValueError("Known weights need known means.")
        n_features = 1 if covariances is None or covariances.ndim == 1 else covariances.shape[-1]
        n_mix, n_axes = 1, 2
    else:
        is_mixture = means.ndim == 3 or n_mix not in (None, 1)
        if means.ndim > 3 or (is_mixture and means.shape[1:2] != (n_mix or means.shape[1],)):
            raise ValueError(f"means can't have the shape {means.shape}.")
        values["means"] = means.reshape(len(means), means.shape[1] if is_mixture else 1, -1)
        (n_mix, n_features), n_axes = values["means"].shape[1:], 2 + is_mixture
    if covariances is None:
        return False
    leading = (len(covariances), n_mix, n_features)
    is_diagonal = covariances.ndim <= n_axes
    expected = (leading if n_axes == 3 else leading[::2]) + (n_features,)
    if covariances.shape != expected[: max(covariances.ndim, n_axes - 1)]:
        raise ValueError(
            f"covariances has the shape {covariances.shape}, but the means call for {expected}, "
            f"or for variances of shape {expected[:-1]}."
        )
    if is_diagonal:
        covariances = covariances.reshape(*leading[:2], -1, 1) * np.eye(n_features)
    matrices = values["covariances"] = covariances.reshape(*leading, n_features)
    spreads = np.sqrt(np.abs(matrices.diagonal(0, 2, 3))) + 1e-150
    scaled = matrices / spreads[..., None] / spreads[..., None, :]
    if not np.allclose(scaled, scaled.mT) or (np.linalg.eigvalsh(scaled) <= 0).any():
        raise ValueError("covariances must be symmetric and positive definite.")
    return is_diagonal


def _with_probabilities(table: Transitions | None, values: Floats | None) -> Transitions | None:
    if table is None or values is None:
        return table
    with np.errstate(divide="ignore"):
        return replace(table, log_probabilities=np.log(values.ravel()))


def _with_values(
    table: EmissionTable, values: dict[str, Floats], scaling: Scaling, n_copies: int
) -> EmissionTable:
    if isinstance(table, PoissonEmissions) and "rates" in values:
        return replace(table, rates=np.maximum(values["rates"], _TINY))
    if isinstance(table, CategoricalEmissions) and "symbol_probabilities" in values:
        rows = np.split(values["symbol_probabilities"], n_copies)
        return replace(table, blocks=CategoricalEmissions.from_probabilities(rows, 0.0).blocks)
    if isinstance(table, GaussianEmissions):
        return _with_gaussians(table, values, scaling)
    return table


def _with_gaussians(
    table: GaussianEmissions, values: dict[str, Floats], scaling: Scaling
) -> GaussianEmissions:
    n_features = len(scaling.center)
    if "means" in values:
        is_new = len(table.owners) < values["means"][..., 0].size
        table = table.repeated(
            np.full(len(table.owners), values["means"].shape[1] if is_new else 1)
        )
        means = ((values["means"] - scaling.center) / scaling.scale).reshape(table.means.shape)
        # The best covariance around a given mean is the scatter around that mean.
        shifts = table.means - means
        scatter = shifts[..., None] * shifts[..., None, :]
        if table.covariance_type == "spherical":
            scatter[:] = scatter.mean(axis=1, keepdims=True)
        table = replace(table, means=means, covariances=table.covariances + scatter)
    if "weights" in values:
        table = replace(table, log_weights=np.log(np.maximum(values["weights"].ravel(), _TINY)))
    if "covariances" in values:
        matrices = values["covariances"].reshape(-1, n_features, n_features)
        matrices = matrices / np.outer(scaling.scale, scaling.scale)
        if table.width < n_features:
            if (matrices * (1 - np.eye(n_features))).any():
                raise ValueError('Covariances that are not diagonal need covariance_type="full".')
            matrices = matrices.diagonal(0, 1, 2)
        covariances = matrices.reshape(table.covariances.shape).copy()
        table = replace(table, covariances=covariances)
    return table
