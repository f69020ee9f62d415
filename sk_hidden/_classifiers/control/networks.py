"""What the classifiers that train networks share."""

from __future__ import annotations

from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._engine.model import TableT
from ..._tables.network import ACTIVATIONS
from ..._utils.sklearn import Interval, StrOptions
from ..._utils.typing import Constraints, SequencesLike
from ..base import BaseSequenceClassifier

N_GUIDED_PASSES = 2  # on the first segmentation, before a network can be trusted to make its own


class NetworkClassifier(BaseSequenceClassifier[TableT]):
    """Trained by stochastic steps, for which a weight is not the same as a repeat."""

    _parameter_constraints: ClassVar[Constraints] = {
        **BaseSequenceClassifier._parameter_constraints,
        "hidden_units": [Interval(Integral, 1, None, closed="left")],
        "activation": [StrOptions(set(ACTIVATIONS))],
        "input_noise": [Interval(Real, 0, 100, closed="both")],
        "learning_rate": [Interval(Real, 0, 1, closed="right")],
    }

    def fit(self, X: SequencesLike, y: ArrayLike) -> Self:  # type: ignore[override]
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
