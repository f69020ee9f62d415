"""What all the classifiers share: ``fit`` around a model's own training, and all prediction."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Generic, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from .._data.sequences import Sequences
from .._data.survey import Survey, TrainingSet
from .._data.validation import check_labels
from .._engine.building import Outcome
from .._engine.class_models import ClassModels
from .._engine.model import TableT
from .._engine.structure import (
    Structure,
    make_topologies,
    per_class,
    per_class_constraint,
    topology_name,
)
from .._engine.training import Schedule
from .._utils.fitting import all_or_nothing
from .._utils.sklearn import Interval, StrOptions
from .._utils.threads import serial_blas
from .._utils.typing import Array, Floats, Integers
from ..trellis._topology import Topology
from .calibration import Calibration
from .lengths import LengthModel, tally
from .probabilistic import ProbabilisticClassifier

_SHARED_SETTINGS = (
    "end_state",
    "covariance_type",
    "conditioning",
    "transitions",
    "compress",
    "error",
    "energy_feature",
    "fit_intercept",
    "activation",
    "context",
    "objective",
)


class BaseSequenceClassifier(ProbabilisticClassifier, Generic[TableT]):
    """A model for each class, on the shared trellis.

    A subclass says how to start (``_build``), how to carry on (``_train``), and how many
    states suit the data (``_auto_n_states``).
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **ProbabilisticClassifier._parameter_constraints,
        "n_states": per_class_constraint(),
        "topology": [StrOptions({"auto", "linear", "left-right", "ergodic"}), "array-like"],
        "end_state": [StrOptions({"last", "any"})],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "warm_start": ["boolean"],
    }
    _per_class_parameters: ClassVar[tuple[str, ...]] = ("n_states",)
    _paper_setting: ClassVar[dict[str, Any]]
    _models: ClassModels[TableT]

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return the model as its paper set it, but for the parameters given."""
        return cls(**{"topology": "linear", **cls._paper_setting, **overrides})

    @property
    def _classes_train_alone(self) -> bool:
        """Whether a class's scores are the same whatever the structure of the others."""
        return True

    @abstractmethod
    def _auto_n_states(self, survey: Survey, is_chain: bool) -> int:
        """Choose the number of states."""

    @abstractmethod
    def _build(
        self, data: TrainingSet, topologies: list[Topology], structure: Structure
    ) -> Outcome[TableT]:
        """Train new models of this shape."""

    @abstractmethod
    def _train(self, models: ClassModels[TableT], data: TrainingSet) -> Outcome[TableT]:
        """Make up to ``max_iter`` more passes."""

    @property
    def _schedule(self) -> Schedule:
        return Schedule(self.max_iter, self.tol, self.n_jobs, self.verbose)

    def _refine(self, models: ClassModels[TableT], data: TrainingSet) -> ClassModels[TableT]:
        """Run any later stage that needs all the classes. ``class_prior_`` is set by now."""
        return models

    def _compresses(self) -> bool:
        """Whether heavy-tailed features are compressed before they are modelled."""
        return False

    def _uses_length(self) -> bool:
        """Whether a sequence's length counts as evidence of its class."""
        return False

    def _frame_offset(self) -> float:
        """What turns a scaled frame's score into that of the frame in the user's units."""
        return 0.0

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit a model to each class.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences, in any of the :doc:`accepted layouts </inputs>`.
        y : array-like of shape (n_sequences,)
            One label for each sequence.
        sample_weight : array-like of shape (n_sequences,), default=None
            How many times each sequence counts. A mean below one is scaled up to one.

        Returns
        -------
        self
        """
        with all_or_nothing(self), serial_blas:
            is_warm = self._is_warm()
            classes, data = self._check_training_set(X, y, sample_weight, reset=not is_warm)
            tallies = tally(data)
            if is_warm:
                self._check_settings_are_kept()
                data = self._on_the_fitted_scale(data)
                outcome = self._carry_on(classes, tallies, data)
            else:
                self._set_tallies(classes, tallies)
                self._survey, self._settings = data.survey, self._shared_settings()
                outcome = self._train_afresh(data, np.arange(len(classes)))
            models = outcome.models
            if len(classes) == len(self.classes_):
                models = self._refine(models, data)
                self._calibration = self._calibrate(models, data)
            self._models = models
            self.loss_curve_, self.converged_ = outcome.loss_curve, outcome.converged
            self.n_iter_ = len(outcome.loss_curve)
        if self.tol > 0 and not self.converged_:
            message = f"Training had not converged after max_iter={self.max_iter} passes."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _is_warm(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _check_training_set(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, reset: bool
    ) -> tuple[Array, TrainingSet]:
        given = self._check_labelled(X, y, sample_weight, reset)
        return given.classes, TrainingSet.of(
            given.sequences, given.labels, given.weights, self._compresses()
        )

    def _set_tallies(self, classes: Array, tallies: Floats) -> None:
        self._set_classes(classes, tallies[:, 0].copy())
        self._tallies = tallies
        self._length_model = LengthModel.of(tallies) if self._uses_length() else None

    def _train_afresh(self, data: TrainingSet, places: Integers) -> Outcome[TableT]:
        """Train the classes at these places in ``classes_``, whose sequences ``data`` holds."""
        structure = {}
        for name in self._per_class_parameters:
            values = per_class(name, getattr(self, name), self.classes_, **self._limits(name))
            structure[name] = [values[place] for place in places]
        is_chain = topology_name(self.topology, data.survey) != "ergodic"
        auto = self._auto_n_states(data.survey, is_chain)
        topologies = make_topologies(self.topology, structure["n_states"], auto, data)
        return self._build(data, topologies, structure)

    def _limits(self, name: str) -> dict[str, int]:
        """Return any ``smallest`` and ``limit`` of a per-class parameter that aren't the usual."""
        return {}

    def _shared_settings(self) -> dict[str, Any]:
        """Return the parameters on which every class must agree."""
        return {name: getattr(self, name) for name in _SHARED_SETTINGS if hasattr(self, name)}

    def _check_settings_are_kept(self) -> None:
        for name, value in self._shared_settings().items():
            if value != (fitted := self._settings[name]):
                raise ValueError(f"With warm_start, {name} must stay as it was: {fitted!r}.")

    def _on_the_fitted_scale(self, data: TrainingSet) -> TrainingSet:
        """Keep the first fit's survey, but clip no value that is ordinary in the new data."""
        fitted, new = self._survey.scaling, data.survey.scaling
        limits = {"low": np.minimum(fitted.low, new.low), "high": np.maximum(fitted.high, new.high)}
        # Imported models have no data behind them, so the first that comes is described.
        survey = self._survey if self._survey.median_length else data.survey
        self._survey = survey._replace(scaling=fitted._replace(**limits))
        self._models = replace(self._models, scaling=self._models.scaling._replace(**limits))
        return data._replace(survey=self._survey)

    def _carry_on(self, given: Array, tallies: Floats, data: TrainingSet) -> Outcome[TableT]:
        """Train known classes further, add new ones, and leave the absent ones as they are."""
        known, models = self.classes_, self._models
        if (known.dtype.kind in "OUS") != (given.dtype.kind in "OUS"):
            raise ValueError("With warm_start, y must have labels of the same type as before.")
        classes = np.union1d(known, given)
        if not self._classes_train_alone and not len(given) == len(known) == len(classes):
            raise ValueError(
                "This model's classes train together, so with warm_start, y must hold the same "
                f"classes as before: {known.tolist()}."
            )
        all_tallies = np.zeros((len(classes), tallies.shape[1]))
        all_tallies[classes.searchsorted(known)] = self._tallies
        all_tallies[classes.searchsorted(given)] = tallies
        self._set_tallies(classes, all_tallies)

        is_given, is_known = np.isin(known, given), np.isin(given, known)
        outcomes = []
        if is_known.any():
            continued = models if is_given.all() else models.take(is_given.nonzero()[0])
            outcomes.append(self._train(continued, data.of_classes(is_known.nonzero()[0])))
        if not is_known.all():
            places = classes.searchsorted(given[~is_known])
            outcomes.append(self._train_afresh(data.of_classes((~is_known).nonzero()[0]), places))
        parts = [outcome.models for outcome in outcomes]
        if not is_given.all():
            parts.append(models.take((~is_given).nonzero()[0]))
        order = np.concatenate([given[is_known], given[~is_known], known[~is_given]]).argsort()
        joined = parts[0] if len(parts) == 1 else ClassModels.concatenate(parts).take(order)
        return Outcome(joined, outcomes[-1].loss_curve, all(o.converged for o in outcomes))

    def _calibrate(self, models: ClassModels[TableT], data: TrainingSet) -> Calibration:
        sequences = data.sequences[data.sample]
        scores = models.scores(sequences, self.n_jobs).comparable
        labels, weights = data.labels[data.sample], data.weights[data.sample]
        return Calibration.fit(scores, sequences.lengths, labels, weights, self.class_count_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_models")

    @property
    def n_states_(self) -> Integers:
        """The number of states that each class got."""
        return self._models.layout.n_states

    def class_scores(self, X: Any) -> Floats:
        """Return each class model's raw score, with no prior and no scaling. Higher is better.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
        """
        return self._class_scores(self._check_input(X))

    def _class_scores(self, sequences: Sequences) -> Floats:
        scores = self._models.scores(sequences, self.n_jobs).own
        return scores + sequences.lengths[:, None] * self._frame_offset()

    def score_samples(self, X: Any) -> Floats:
        """Return the best class's score per frame. A low one means "none of these".

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.

        Returns
        -------
        ndarray of shape (n_sequences,)
        """
        sequences = self._check_input(X)
        return self._class_scores(sequences).max(axis=1) / sequences.lengths

    def _weigh(self, scores: Floats, lengths: Integers, has_ended: bool = True) -> Floats:
        """Turn comparable class scores into evidence."""
        evidence = self._calibration.apply(scores, lengths)
        if has_ended and self._length_model is not None:
            evidence += self._length_model.evidence(lengths)
        return evidence

    def _log_proba(self, scores: Floats, lengths: Integers, has_ended: bool = True) -> Floats:
        return self._with_priors(self._weigh(scores, lengths, has_ended))

    def _evidence(self, sequences: Sequences) -> Floats:
        scores = self._models.scores(sequences, self.n_jobs).comparable
        return self._weigh(scores, sequences.lengths)

    def align(self, X: Any, y: ArrayLike | None = None) -> list[Integers]:
        """Return the best state path of each sequence through its class.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.
        y : array-like of shape (n_sequences,), default=None
            The class of each sequence. By default, the predicted one.

        Returns
        -------
        list of ndarray of shape (n_frames,)
        """
        sequences = self._check_input(X)
        if y is None:
            labels = self._with_priors(self._evidence(sequences)).argmax(axis=1)
        elif len(labels := self._places(check_labels(y))) != len(sequences):
            raise ValueError(f"y has {len(labels)} labels for {len(sequences)} sequences.")
        return self._models.align(sequences, labels, self.n_jobs)
