"""What the classifiers with Gaussian states share."""

from __future__ import annotations

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..._data.columns import decode
from ..._data.survey import Survey, TrainingSet
from ..._data.validation import fitted_columns
from ..._engine.building import (
    Blueprint,
    GenerativeModels,
    Outcome,
    log_jacobian,
    retrain,
)
from ..._engine.discriminative import refine
from ..._engine.held_out import HeldOut
from ..._engine.sampling import draw
from ..._engine.structure import Structure, auto_n_states, per_class_constraint
from ..._tables.gaussian import GaussianEmissions
from ..._tables.product import factors_of
from ..._tables.protocol import EmissionTable, Settings
from ..._utils.sklearn import Interval, StrOptions
from ..._utils.typing import Array, Integers
from ...trellis._topology import Topology
from ..base import BaseSequenceClassifier


class GaussianClassifier(BaseSequenceClassifier[EmissionTable]):
    """Gaussian mixture states, trained by Baum-Welch from equal segments and splitting."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **BaseSequenceClassifier._parameter_constraints,
        "n_mix": per_class_constraint(),
        "covariance_type": [StrOptions({"auto", "diag", "full", "tied", "spherical"})],
        "shrinkage": [StrOptions({"auto"}), Interval(Real, 0, None, closed="left")],
        "reg_covar": [Interval(Real, 0, None, closed="left")],
        "criterion": [StrOptions({"likelihood", "wlrm"})],
    }
    _per_class_parameters: ClassVar[tuple[str, ...]] = ("n_states", "n_mix")

    def _auto_n_states(self, survey: Survey, is_chain: bool) -> int:
        return auto_n_states(survey, is_chain)

    def _blueprint(self, topologies: list[Topology], structure: Structure) -> Blueprint:
        like = self._models.model.emissions if self._is_warm() else None
        return Blueprint(topologies, structure, Settings.of(self), self.end_state, like)

    def _build(
        self, data: TrainingSet, topologies: list[Topology], structure: Structure
    ) -> Outcome[EmissionTable]:
        return self._blueprint(topologies, structure).fit(data, self._schedule)

    def _train(self, models: GenerativeModels, data: TrainingSet) -> Outcome[EmissionTable]:
        return retrain(models, data, self._schedule)

    def _refines(self) -> bool:
        return bool(self.criterion == "wlrm") and not fitted_columns(self)

    def _refine(
        self, models: GenerativeModels, data: TrainingSet, held_out: HeldOut
    ) -> GenerativeModels:
        return refine(models, data, held_out, self.class_prior_, self.n_jobs)

    def _frame_offset(self) -> float:
        return log_jacobian(self._models)

    @property
    def n_gaussians_(self) -> Integers:
        """The number of Gaussians that each class kept, over all its states."""
        for _, table in factors_of(self._models.model.emissions, self.n_features_in_):
            if isinstance(table, GaussianEmissions):
                return np.diff(table.first_component[self._models.first_state])
        return np.zeros(len(self.classes_), dtype=np.intp)

    def sample(self, label: Any, n_frames: int, random_state: Any = None) -> tuple[Array, Integers]:
        """Draw a sequence from one class's model.

        Parameters
        ----------
        label : object
            One of ``classes_``.
        n_frames : int
            The length of the sequence. The path is not made to end in the last state.
        random_state : int, RandomState instance or None, default=None
            The source of the draw. By default, the estimator's ``random_state``.

        Returns
        -------
        frames : ndarray of shape (n_frames, n_features)
            Symbols come as they were given. Features of different types give an array of objects.
        states : ndarray of shape (n_frames,)
        """
        check_is_fitted(self)
        if not isinstance(n_frames, int | np.integer) or n_frames < 1:
            raise ValueError(f"n_frames must be a positive integer, not {n_frames!r}.")
        seed = self.random_state if random_state is None else random_state
        rng = np.random.RandomState() if seed is None else check_random_state(seed)
        frames, states = draw(self._models.take(self._places(np.array([label]))), n_frames, rng)
        return decode(frames, fitted_columns(self)), states
