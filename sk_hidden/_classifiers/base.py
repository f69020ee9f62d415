"""Fitting a model of each class: choosing its shape, judging it, and carrying on from it."""

from __future__ import annotations

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from numbers import Integral, Real
from typing import ClassVar, Generic, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from .._data.copies import Copies, Signatures
from .._data.survey import Survey, TrainingSet
from .._data.validation import was_padded
from .._engine.building import Outcome
from .._engine.class_models import ClassModels
from .._engine.held_out import CrossValidation, HeldOut, evenly_thinned, if_too_small_to_memorise
from .._engine.model import TableT
from .._engine.structure import (
    Structure,
    make_topologies,
    orders_to_try,
    per_class,
    per_class_constraint,
    topology_name,
)
from .._engine.training import Schedule
from .._tables.protocol import Table
from .._utils.fitting import all_or_nothing
from .._utils.sklearn import Interval, StrOptions
from .._utils.threads import serial_blas
from .._utils.typing import Floats, Integers, SequencesLike
from ..trellis._topology import Topology
from .assessment import Assessment
from .calibration import Calibration
from .lengths import LengthModel, tally
from .novelty import Novelty
from .probabilistic import Labelled, ProbabilisticClassifier
from .scoring import ScoringClassifier
from .warm_start import Part, Union, check_settings_are_kept, settings_of, widened


class Candidate(NamedTuple):
    """One way to shape the models, which held-out scores compare with any others."""

    data: TrainingSet
    topologies: list[Topology]
    structure: Structure
    handicap: float = 0.0  # the standard errors by which it must beat the best before it


class Tried(NamedTuple, Generic[TableT]):
    """A candidate, trained and judged."""

    candidate: Candidate
    outcome: Outcome[TableT]
    assessment: Assessment


class BaseSequenceClassifier(ScoringClassifier[TableT]):
    """A model for each class, on the shared trellis.

    A subclass says how to start (``_build``), how to carry on (``_train``), and how many
    states suit the data (``_auto_n_states``).
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        **ProbabilisticClassifier._parameter_constraints,
        "n_states": per_class_constraint(),
        "topology": [StrOptions({"auto", "linear", "left-right", "ergodic"}), "array-like"],
        "end_state": [StrOptions({"last", "any"})],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "warm_start": ["boolean"],
    }
    _per_class_parameters: ClassVar[tuple[str, ...]] = ("n_states",)
    _paper_setting: ClassVar[dict[str, object]]

    @classmethod
    def paper(cls, **overrides: object) -> Self:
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

    def _train_further(
        self, models: ClassModels[TableT], data: TrainingSet, n_absent: Floats
    ) -> Outcome[TableT]:
        """Carry on with classes that were trained on so many more sequences than the data has."""
        return self._train(models, data)

    @property
    def _schedule(self) -> Schedule:
        return Schedule(self.max_iter, self.tol, self.n_jobs, self.verbose)

    def _refines(self) -> bool:
        """Whether there is a later stage that needs all the classes."""
        return False

    def _refine(
        self, models: ClassModels[TableT], data: TrainingSet, held_out: HeldOut
    ) -> ClassModels[TableT]:
        """Run that stage. ``class_prior_`` is set by now."""
        raise NotImplementedError

    def _compresses(self) -> bool:
        """Whether heavy-tailed features are compressed before they are modelled."""
        return False

    def _uses_length(self) -> bool:
        """Whether a sequence's length counts as evidence of its class."""
        return was_padded(self)

    def fit(self, X: SequencesLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit a model to each class.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences, in any of the :doc:`accepted layouts </inputs>`.
        y : array-like of shape (n_sequences,)
            One label for each sequence.
        sample_weight : array-like of shape (n_sequences,), default=None
            How much each sequence matters, within its class and to the priors. Like repeats,
            weights are no new evidence, so their scale makes no difference.

        Returns
        -------
        self
        """
        self._fit(X, y, sample_weight, holds_out_all=False)
        return self

    def _fit(
        self, X: SequencesLike, y: ArrayLike, sample_weight: ArrayLike | None, holds_out_all: bool
    ) -> tuple[Assessment, Integers]:
        """Fit; return the assessment, and each given sequence's row in the training set."""
        with all_or_nothing(self), serial_blas:
            is_warm = self._is_warm()
            given = self._check_labelled(X, y, sample_weight, reset=not is_warm)
            data, rows = self._training_set(given)
            wanted = evenly_thinned(data) if self._refines() else data.sample
            if holds_out_all:
                wanted = np.arange(len(data.labels))
            if is_warm:
                outcome, assessment = self._carry_on(given, data, wanted)
            else:
                outcome, assessment = self._start_afresh(given, data, wanted)
            models = assessment.adjust(outcome.models)
            if self._refines() and 1 < len(given.classes) == len(self.classes_):
                models = self._refine(models, data, assessment.held_out)
                if seen := if_too_small_to_memorise(models, data, self.n_jobs):
                    assessment = self._assess(seen, data)
                    models = assessment.adjust(models)
            self._models, self._calibration = models, assessment.calibration
            self._length_model = assessment.length_model
            self.loss_curve_, self.converged_ = outcome.loss_curve, outcome.converged
            self.n_iter_ = len(outcome.loss_curve)
        if self.tol > 0 and not self.converged_:
            message = f"Training had not converged after max_iter={self.max_iter} passes."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return assessment, rows

    def _is_warm(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _training_set(self, given: Labelled) -> tuple[TrainingSet, Integers]:
        """Return the data with its copies merged, and the row of each given sequence."""
        signatures = Signatures.of(given.sequences)
        copies = Copies.among(given.sequences, signatures, given.labels)
        (kept, rows), weights = copies, copies.evidence(given.weights, given.labels)
        if has_fit_parameter(self, "sample_weight"):
            # Sorted by content, so that not even rounding depends on the order they came in.
            order = np.lexsort([given.labels[kept], *signatures.means[kept].T])
            kept, weights, rows = kept[order], weights[order], order.argsort()[rows]
        else:  # only the copies themselves can count
            weights = (weights / np.bincount(rows))[rows]
            kept = rows = np.arange(len(rows))
        sequences, labels = given.sequences[kept], given.labels[kept]
        compress = self._compresses()
        return TrainingSet.of(sequences, labels, weights, compress, signatures.take(kept)), rows

    def _start_afresh(
        self, given: Labelled, data: TrainingSet, wanted: Integers
    ) -> tuple[Outcome[TableT], Assessment]:
        """Describe the data, and train models of the shape that suits it."""
        self._set_classes(given.classes, given.counts)
        self._tallies, self._settings = tally(data), settings_of(self)
        self._novelty = Novelty.of(data.sequences, data.survey.scaling)
        candidate, outcome, assessment = self._choose(data, wanted)
        self._survey = candidate.data.survey
        return outcome, assessment

    def _choose(self, data: TrainingSet, wanted: Integers) -> Tried[TableT]:
        """Train each candidate, and keep the one that held-out scores prefer."""
        best = None
        for candidate in self._candidates(data):
            tried = self._try(candidate, wanted)
            if best is None or tried.assessment.beats(best.assessment, candidate.handicap):
                best = tried
        assert best
        return best

    def _try(self, candidate: Candidate, wanted: Integers) -> Tried[TableT]:
        data, retrain = candidate.data, partial(self._train_as, candidate)
        places, outcome = np.arange(data.n_classes), retrain(data)
        validation = CrossValidation(data, wanted, retrain, self.n_jobs, places, self._paced)
        outcome = outcome._replace(models=self._paced(outcome.models))
        return Tried(candidate, outcome, self._assess(validation.run(outcome.models), data))

    def _candidates(self, data: TrainingSet) -> Iterator[Candidate]:
        """Yield the shapes to try, the likeliest first."""
        places = np.arange(data.n_classes)
        for survey, handicap in orders_to_try(self.topology, data, bool(self.warm_start)):
            yield self._shape(data._replace(survey=survey), places)._replace(handicap=handicap)

    def _shape(self, data: TrainingSet, places: Integers) -> Candidate:
        """Shape the classes at these places in ``classes_``, whose sequences ``data`` holds."""
        structure = {}
        for name in self._per_class_parameters:
            values = per_class(name, getattr(self, name), self.classes_, **self._limits(name))
            structure[name] = [values[place] for place in places]
        is_chain = topology_name(self.topology, data.survey) != "ergodic"
        auto = self._auto_n_states(data.survey, is_chain)
        topologies = make_topologies(self.topology, structure["n_states"], auto, data)
        return Candidate(data, topologies, structure)

    def _train_as(self, candidate: Candidate, data: TrainingSet) -> Outcome[TableT]:
        return self._build(data, candidate.topologies, candidate.structure)

    def _train_afresh(self, places: Integers, data: TrainingSet) -> Outcome[TableT]:
        return self._train_as(self._shape(data, places), data)

    def _paced(self, models: ClassModels[TableT]) -> ClassModels[TableT]:
        """Tell the models of all the classes how long their sequences were, if that is known."""
        counts, sums, _ = self._tallies.T
        return replace(models, log_lengths=sums / counts if sums.all() else None)

    def _assess(
        self, held_out: HeldOut, data: TrainingSet, earlier: Calibration | None = None
    ) -> Assessment:
        length_model = LengthModel.of(self._tallies) if self._uses_length() else None
        return Assessment.of(held_out, data, self._tallies[:, 0], length_model, earlier)

    def _limits(self, name: str) -> dict[str, int]:
        """Return any ``smallest`` and ``limit`` of a per-class parameter that aren't the usual."""
        return {}

    def _carry_on(
        self, given: Labelled, data: TrainingSet, wanted: Integers
    ) -> tuple[Outcome[TableT], Assessment]:
        """Train known classes further, add new ones, and leave the absent ones as they are."""
        check_settings_are_kept(self, self._settings)
        union = Union.of(self.classes_, given.classes)
        is_whole = len(union.given) == len(union.classes)
        if not self._classes_train_alone and not (is_whole and len(union.known) == data.n_classes):
            raise ValueError(
                "This model's classes train together, so with warm_start, y must hold the same "
                f"classes as before: {self.classes_.tolist()}."
            )
        counts = union.larger(self.class_count_[:, None], given.counts[:, None])[:, 0]
        self._set_classes(union.classes, counts)
        self._tallies = union.larger(self._tallies, tallies := tally(data))
        n_absent = self._tallies[union.given, 0] - tallies[:, 0]
        data, before = self._on_the_fitted_scale(data), self._models
        fitted = Part(union.known, before.plain)

        is_known, outcomes = np.isin(union.given, union.known), {}
        if is_known.any():
            continued = fitted.models.take(union.known.searchsorted(union.given[is_known]))
            known = data.of_classes(np.flatnonzero(is_known))
            outcomes[True] = self._train_further(continued, known, n_absent[is_known])
        if not is_known.all():
            new = data.of_classes(np.flatnonzero(~is_known))
            outcomes[False] = self._train_afresh(union.given[~is_known], new)
        parts = [Part(union.given[is_known == kind], o.models) for kind, o in outcomes.items()]
        trained = reduce(Part.completed_by, parts)

        def complete(models: ClassModels[TableT]) -> ClassModels[TableT]:
            return self._paced(Part(union.given, models).completed_by(fitted).models)

        retrain = partial(self._train_afresh, union.given)
        validation = CrossValidation(data, wanted, retrain, self.n_jobs, union.given, complete)
        # What was learned before still counts, unless most of all the data is here again.
        stands_alone = is_whole and n_absent.sum() < tallies[:, 0].sum()
        earlier = None if stands_alone or self._calibration.longest is None else self._calibration
        assessment = self._assess(validation.run(trained.models), data, earlier)
        if not stands_alone:
            assessment = assessment.following(before, union.known)
        *_, last = outcomes.values()
        converged = all(outcome.converged for outcome in outcomes.values())
        return Outcome(complete(trained.models), last.loss_curve, converged), assessment

    def _on_the_fitted_scale(self, data: TrainingSet) -> TrainingSet:
        """Keep the first fit's survey, as far as it suits the new data."""
        new = data.survey.scaling
        # Imported models have no data behind them, so the first that comes is described.
        survey = self._survey if self._survey.median_length else data.survey
        self._survey = survey._replace(scaling=widened(self._survey.scaling, new))
        self._models = replace(self._models, scaling=widened(self._models.scaling, new))
        novelty = Novelty.of(data.sequences, self._survey.scaling)
        self._novelty = novelty.merge(self._novelty or novelty)
        return data._replace(survey=self._survey)


def fit_and_hold_out(
    classifier: BaseSequenceClassifier[Table],
    X: SequencesLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
) -> Floats:
    """Fit, and return the calibrated evidence of models that didn't see each sequence.

    There is a row for each sequence with any weight. It is NaN for the only one of a class.
    """
    assessment, rows = classifier._fit(X, y, sample_weight, holds_out_all=True)
    return assessment.evidence_of(rows)
