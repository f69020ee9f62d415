"""The fitted attributes of a hidden Markov model, which are all read from its tables."""

from __future__ import annotations

from typing import TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data.validation import fitted_columns
from .._engine.building import GenerativeModels, transition_matrix
from .._tables.categorical import CategoricalEmissions
from .._tables.gaussian import GaussianEmissions
from .._tables.poisson import PoissonEmissions
from .._utils.typing import Array, Floats, Integers
from . import reading

TableT = TypeVar("TableT")


class ReadableParameters:
    """Properties in the user's units, with the states on the first axis."""

    _models: GenerativeModels

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_models")

    @property
    def _fitted(self) -> GenerativeModels:
        check_is_fitted(self)
        return self._models

    def _tables(self, family: type[TableT], holding: str) -> list[tuple[Integers, TableT]]:
        if tables := reading.tables_of(self._fitted, family):
            return tables
        raise AttributeError(f"This model has no {holding}.")

    def _gaussians(self, name: str) -> Floats:
        ((features, table),) = self._tables(GaussianEmissions, "Gaussian features")
        values = getattr(reading.Mixtures.of(self._models, features, table), name)
        return values[:, 0] if values.shape[1] == 1 and name != "weights" else values

    @property
    def n_states_(self) -> int:
        """The number of states."""
        return self._fitted.topologies[0].n_states

    @property
    def lag_(self) -> int:
        """How many frames back the model looks."""
        return self._fitted.model.history

    @property
    def covariance_type_(self) -> str:
        """The kind of covariance that the Gaussians have."""
        return self._tables(GaussianEmissions, "Gaussian features")[0][1].covariance_type

    @property
    def shrinkage_(self) -> float:
        """How many frames' worth of all the data each state is drawn toward."""
        return reading.shrinkage(self._fitted)

    @property
    def emissions_(self) -> list[str]:
        """The family that models each feature."""
        n_features, columns = len(self._fitted.scaling.center), fitted_columns(self)
        return [column.family for column in columns] if columns else ["gaussian"] * n_features

    @property
    def start_probabilities_(self) -> Floats:
        """The probability of starting in each state, (n_states,)."""
        return reading.start_probabilities(self._fitted)

    @property
    def transition_matrix_(self) -> Floats:
        """The probability of going from each row's state to each column's."""
        return transition_matrix(self._fitted)

    @property
    def stationary_probabilities_(self) -> Floats:
        """The share of its time that a long sequence spends in each state, (n_states,)."""
        # A chain that is lazy half of the time spends the same shares, and can't cycle.
        matrix = (self.transition_matrix_ + np.eye(self.n_states_)) / 2
        for _ in range(50):
            matrix = matrix @ matrix
            matrix /= matrix.sum(axis=1, keepdims=True)
        return self.start_probabilities_ @ matrix

    @property
    def weights_(self) -> Floats:
        """The weight of each Gaussian in its state, (n_states, n_mix)."""
        return self._gaussians("weights")

    @property
    def means_(self) -> Floats:
        """(n_states, n_features) over the Gaussian features. Mixtures add a second axis."""
        return self._gaussians("means")

    @property
    def covariances_(self) -> Floats:
        """A full matrix for each row of ``means_``, whatever the ``covariance_type``."""
        return self._gaussians("covariances")

    @property
    def lag_coefficients_(self) -> Floats:
        """How each row's feature moves with each column's ``lag`` frames earlier, in each state."""
        return self._gaussians("lag_coefficients")

    @property
    def rates_(self) -> Floats:
        """The mean of each Poisson feature, (n_states, n_features)."""
        return self._tables(PoissonEmissions, "Poisson features")[0][1].rates.copy()

    @property
    def symbols_(self) -> Array | list[Array]:
        """The vocabulary; a list of them if several features hold symbols."""
        self._tables(CategoricalEmissions, "symbols")
        found = [c.symbols for c in fitted_columns(self) or () if c.symbols is not None]
        return found[0] if len(found) == 1 else found

    @property
    def symbol_probabilities_(self) -> Floats | list[Floats]:
        """(n_states, n_symbols), with no earlier symbol known; a list, as ``symbols_`` may be."""
        tables = self._tables(CategoricalEmissions, "symbols")
        found = [reading.symbol_probabilities(table) for _, table in tables]
        return found[0] if len(found) == 1 else found
