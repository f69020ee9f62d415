"""What the classifiers with Gaussian states share."""

from __future__ import annotations

from numbers import Real
from typing import ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..._data.columns import decode
from ..._data.sequences import Sequences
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
from ..._engine.units import gap_corrections
from ..._markov import reading
from ..._markov.model import HiddenMarkovModel, adopt
from ..._tables.gaussian import GaussianEmissions
from ..._tables.protocol import EmissionTable, Settings
from ..._utils.random import private_random_state
from ..._utils.sklearn import Interval, StrOptions
from ..._utils.typing import (
    Array,
    Constraints,
    Floats,
    Integers,
    Label,
    Seed,
)
from ...trellis._topology import Topology
from ..base import BaseSequenceClassifier


class GaussianClassifier(BaseSequenceClassifier[EmissionTable]):
    """Gaussian mixture states, trained by Baum-Welch from equal segments and splitting."""

    _parameter_constraints: ClassVar[Constraints] = {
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
        return bool(self.criterion == "wlrm")

    def _refine(
        self, models: GenerativeModels, data: TrainingSet, held_out: HeldOut
    ) -> GenerativeModels:
        return refine(models, data, held_out, self.class_prior_, self.n_jobs)

    def _frame_offset(self) -> float:
        return log_jacobian(self._models)

    def _class_scores(self, sequences: Sequences) -> Floats:
        return super()._class_scores(sequences) + gap_corrections(self._models, sequences)

    @property
    def _gaussians(self) -> GaussianEmissions | None:
        found = reading.tables_of(self._models, GaussianEmissions)
        return found[0][1] if found else None

    @property
    def n_gaussians_(self) -> Integers:
        """The number of Gaussians that each class kept, over all its states."""
        if self._gaussians is None:
            return np.zeros(len(self.classes_), dtype=np.intp)
        return np.diff(self._gaussians.first_component[self._models.first_state])

    @property
    def n_mix_(self) -> Integers:
        """The most Gaussians that any state of each class kept; one where there are none."""
        if self._gaussians is None:
            return np.ones(len(self.classes_), dtype=np.intp)
        sizes = np.diff(self._gaussians.first_component)
        return np.maximum.reduceat(sizes, self._models.first_state[:-1])

    @property
    def covariance_type_(self) -> str | None:
        """The kind of covariance that the Gaussians have, if there are any."""
        return self._gaussians.covariance_type if self._gaussians else None

    @property
    def shrinkage_(self) -> float:
        """How many frames' worth of all the data each state was drawn toward."""
        return reading.shrinkage(self._models)

    def class_model(self, label: Label) -> HiddenMarkovModel:
        """Return one class as a model whose parameters can be read, in the units of ``X``.

        Its ``log_likelihood`` is that class's column of :meth:`class_scores`. Where a feature was
        compressed, its mean is mapped back, and its covariances by the slope at that mean.

        Parameters
        ----------
        label : object
            One of ``classes_``.

        Returns
        -------
        HiddenMarkovModel
        """
        check_is_fitted(self)
        (place,) = places = self._places(np.array([label], dtype=object))
        models, columns = self._models.plain.take(places), fitted_columns(self)
        model = HiddenMarkovModel(
            int(self.n_states_[place]),
            emissions=[column.family for column in columns] if columns else "auto",
            lag=models.model.emissions.history,
            n_mix=int(self.n_mix_[place]),
            covariance_type=self.covariance_type_ or "auto",
            topology=self.topology_ if isinstance(self.topology, str) else self.topology,
            end_state=models.end_state if models.topologies[0].is_chain else "any",
        )
        return adopt(model, models, columns, getattr(self, "feature_names_in_", None))

    def sample(
        self, label: Label, n_frames: int, random_state: Seed = None
    ) -> tuple[Array, Integers]:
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
        rng = private_random_state(seed)
        frames, states = draw(self._models.take(self._places(np.array([label]))), n_frames, rng)
        return decode(frames, fitted_columns(self)), states
