"""What the classifiers with Gaussian states share."""

from __future__ import annotations

from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..._data.survey import Survey, TrainingSet
from ..._engine import sizes as auto
from ..._engine.class_models import ClassModels
from ..._engine.discriminative import refine
from ..._engine.growth import grow
from ..._engine.sampling import draw
from ..._engine.segmentation import FirstSegmentation
from ..._engine.structure import check_size, or_auto, per_class_constraint
from ..._engine.training import Model, train
from ..._tables.gaussian import GaussianEmissions, Prior
from ..._tables.gaussian.pooling import block_shape, pooled_prior
from ..._tables.transitions import Transitions
from ..._utils.sklearn import Interval, StrOptions
from ..._utils.typing import Floats, Integers
from ...trellis._topology import Topology
from ..base import BaseSequenceClassifier, Outcome, Structure


class GaussianClassifier(BaseSequenceClassifier):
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
        return auto.n_states(survey, is_chain)

    def _lags(self, survey: Survey, is_chain: bool, structure: Structure) -> tuple[list[int], int]:
        """Return each class's lag, and the one that "auto" gives."""
        return [0] * len(structure["n_states"]), 0

    def _conditioning(self, prior: Prior, auto_lag: int) -> float:
        return 0.0

    def _observes_transitions(self) -> bool:
        return False

    def _blank(
        self, data: TrainingSet, topologies: list[Topology], structure: Structure
    ) -> tuple[Model, Integers]:
        """Return untrained tables for these topologies, and each state's final mixture size."""
        survey, n_features = data.survey, data.sequences.n_features
        sizes = np.array([topology.n_states for topology in topologies])
        lags, auto_lag = self._lags(survey, topologies[0].is_chain, structure)
        # A class that joins fitted ones must be scored on their terms.
        fitted = self._models.model.emissions if self._is_warm() else None
        kind = fitted.covariance_type if fitted else self.covariance_type
        kind = auto.covariance_type(survey) if kind == "auto" else kind
        n_blocks, size = block_shape(n_features, kind, has_past=auto_lag > 0)
        n_frames = np.bincount(data.labels, data.weights * data.sequences.lengths, len(sizes))
        auto_n_mix = [auto.n_mix(frames, size) for frames in n_frames / sizes]
        n_mix = np.array(or_auto(structure["n_mix"], auto_n_mix))
        n_arcs = sum(len(topology.sources) for topology in topologies)
        check_size(
            float(sizes @ n_mix) * n_blocks * size**2 + n_arcs * n_features,
            'Lower n_states or n_mix, or use covariance_type="diag".',
        )
        strength = auto.shrinkage(size) if self.shrinkage == "auto" else self.shrinkage
        prior = pooled_prior(
            data, np.array([*lags, auto_lag]), kind, float(strength), float(self.reg_covar)
        )
        prior = Prior.merge([fitted.prior, prior]) if fitted else prior
        conditioning = fitted.conditioning if fitted else self._conditioning(prior, auto_lag)
        units = np.arange(len(sizes)).repeat(sizes)
        emissions = GaussianEmissions.blank(
            np.repeat(lags, sizes), units, kind, conditioning, prior
        )

        pseudo_count = prior.pseudo_count
        firsts = sizes.cumsum() - sizes
        sources = np.concatenate([t.sources + at for t, at in zip(topologies, firsts, strict=True)])
        transitions = Transitions.uniform(sources, pseudo_count)
        if self._observes_transitions():
            transitions = transitions.observing(n_features)
        log_starts = np.concatenate([topology.log_start for topology in topologies])
        starts = Transitions(units, log_starts, pseudo_count)
        return Model(emissions, transitions, starts), n_mix[units]

    def _start(
        self, data: TrainingSet, topologies: list[Topology], structure: Structure
    ) -> ClassModels:
        model, n_mix = self._blank(data, topologies, structure)
        models = ClassModels(data.survey.scaling, topologies, self.end_state, model)
        with models.workers(data, self.n_jobs) as workers:
            guide = FirstSegmentation.of(data, topologies)
            grown = grow(_learnable(models), workers, n_mix, guide, self.verbose)
        return replace(models, model=_with_starts(grown, models))

    def _train(self, models: ClassModels, data: TrainingSet) -> Outcome:
        with models.workers(data, self.n_jobs) as workers:
            trained = train(_learnable(models), workers, self.max_iter, self.tol, self.verbose)
        model = _with_starts(trained.model, models)
        model = model._replace(emissions=model.emissions.pruned())
        curve = [loss - _log_jacobian(models) for loss in trained.loss_curve]
        return Outcome(replace(models, model=model), curve, trained.converged)

    def _refine(self, models: ClassModels, data: TrainingSet) -> ClassModels:
        if self.criterion == "likelihood" or len(self.classes_) == 1:
            return models
        return refine(self, models, data)

    def _frame_offset(self) -> float:
        return _log_jacobian(self._models)

    @property
    def n_gaussians_(self) -> Integers:
        """The number of Gaussians that each class kept, over all its states."""
        return np.diff(self._models.model.emissions.first_component[self._models.first_state])

    def sample(
        self, label: Any, n_frames: int, random_state: Any = None
    ) -> tuple[Floats, Integers]:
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
        states : ndarray of shape (n_frames,)
        """
        check_is_fitted(self)
        if not isinstance(n_frames, int | np.integer) or n_frames < 1:
            raise ValueError(f"n_frames must be a positive integer, not {n_frames!r}.")
        seed = self.random_state if random_state is None else random_state
        rng = np.random.RandomState() if seed is None else check_random_state(seed)
        return draw(self._models.take(self._places(np.array([label]))), n_frames, rng)


def _learnable(models: ClassModels) -> Model:
    """Leave out the start probabilities if, as in chains, each class has only one."""
    n_starts = np.isfinite(models.model.starts.log_probabilities).sum()
    return (
        models.model._replace(starts=None) if n_starts == len(models.topologies) else models.model
    )


def _with_starts(trained: Model, models: ClassModels) -> Model:
    return trained._replace(starts=trained.starts or models.model.starts)


def _log_jacobian(models: ClassModels) -> float:
    return float(-models.model.emissions.frames_per_score * np.log(models.scaling.scale).sum())
