"""What the classifiers that train networks share."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._emissions.network import ACTIVATIONS
from .._sklearn import Interval, StrOptions
from .base import BaseSequenceClassifier

NETWORK_CONSTRAINTS: dict[str, list[Any]] = {
    "hidden_units": [Interval(Integral, 1, None, closed="left")],
    "activation": [StrOptions(set(ACTIVATIONS))],
    "input_noise": [Interval(Real, 0, None, closed="left")],
    "learning_rate": [Interval(Real, 0, 1, closed="right")],
}
T = {"halvings": 5, "patience": 1}


class NetworkClassifier(BaseSequenceClassifier):
    """Trained by stochastic steps, for which a weight is not the same as a repeat."""

    def fit(self, X: Any, y: ArrayLike) -> Self:  # type: ignore[override]
        """Fit a network to each class.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences, in any of the :doc:`accepted layouts </inputs>`.
        y : array-like of shape (n_sequences,)
            One label for each sequence.

        Returns
        -------
        self
        """
        return super().fit(X, y)

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        return int(np.random.default_rng(self.random_state).integers(2**31))


@dataclass
class Annealing:
    """Halves the step whenever a pass gains less than ``tol``, and stops after a few halvings."""

    rate: float
    tol: float
    best: float = np.inf
    n_halvings: int = 0

    def record(self, loss: float) -> None:
        if self.tol > 0 and not loss < self.best - self.tol:
            self.n_halvings += 1
            if self.n_halvings % T["patience"] == 0:
                self.rate /= 2
        self.best = min(self.best, loss)

    @property
    def converged(self) -> bool:
        return self.n_halvings >= T["halvings"] * T["patience"]
