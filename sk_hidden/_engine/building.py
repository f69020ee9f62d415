"""Building and training generative models, for any estimator that wants them."""

from __future__ import annotations

from dataclasses import replace
from typing import Generic, NamedTuple, cast

import numpy as np

from .._data.survey import TrainingSet
from .._tables.families import plan_emissions
from .._tables.gaussian import GaussianEmissions
from .._tables.protocol import EmissionTable, Settings, Shapes, covering
from .._tables.sizes import check_size
from .._tables.transitions import Transitions
from .._utils.typing import Floats, Integers
from ..trellis._topology import Layout, Topology
from .class_models import ClassModels
from .growth import grow
from .model import Model, TableT
from .recall import recalled
from .second_start import PASSES_OF_A_RACE, SecondStart
from .segmentation import FirstSegmentation
from .structure import Structure
from .training import Schedule, train

GenerativeModels = ClassModels[EmissionTable]

_PATIENCE_WITHOUT_ORDER = 20  # passes


class Outcome(NamedTuple, Generic[TableT]):
    models: ClassModels[TableT]
    loss_curve: list[float]
    converged: bool


class Blueprint(NamedTuple):
    """All that is needed to build a generative model of each class."""

    topologies: list[Topology]
    structure: Structure  # each class's "n_mix" and, in a partly-hidden model, its "lag"
    settings: Settings = Settings()
    end_state: str = "last"
    like: EmissionTable | None = None  # a fitted table that the new states will join

    def blank(self, data: TrainingSet) -> tuple[GenerativeModels, Integers]:
        """Return untrained models, and the mixture size that each state should reach."""
        layout, n_features = Layout.of(self.topologies), data.sequences.n_features
        check_size(len(layout.sources) * n_features, "Lower n_states.")
        n_mix, lags = self.structure["n_mix"], self.structure.get("lag")
        shapes = Shapes(layout.n_states, n_mix, lags, self.topologies[0].is_chain)
        emissions, sizes = plan_emissions(data, shapes, self.settings, self.like)

        pseudo_count = emissions.pseudo_count
        transitions = Transitions.uniform(layout.sources, pseudo_count)
        if self.settings.transitions == "observed":
            if any(column.kind != "real" for column in data.columns):
                raise ValueError(
                    'transitions="observed" weighs arcs by Gaussians, so it takes no symbols or '
                    'counts. Use transitions="fixed".'
                )
            transitions = transitions.observing(n_features)
        owners = np.arange(len(self.topologies)).repeat(layout.n_states)
        log_starts = np.concatenate([topology.log_start for topology in self.topologies])
        starts = Transitions(owners, log_starts, pseudo_count)
        model = Model("forward", emissions, transitions, starts)
        return ClassModels(data.survey.scaling, self.topologies, self.end_state, model), sizes

    def fit(self, data: TrainingSet, schedule: Schedule) -> Outcome[EmissionTable]:
        """Start from a first segmentation, grow the mixtures, and re-estimate."""
        models, n_mix = self.blank(data)
        guide = FirstSegmentation.of(data, self.topologies, models.model.emissions.embed)
        second = None
        if schedule.max_iter > PASSES_OF_A_RACE:  # or choosing a start would outlast the training
            second = SecondStart.of(data, self.topologies, models.model.emissions.embed)
        with models.workers(data, schedule.n_jobs) as workers:
            grown = grow(_learnable(models), workers, n_mix, guide, schedule.verbose, second)
            sizes = _n_gaussian_parameters(grown.emissions, models.first_state)
            return _outcome(models, *train(grown, workers, schedule, _patience(models), sizes))


def retrain(
    models: GenerativeModels, data: TrainingSet, schedule: Schedule, n_absent: Floats | None = None
) -> Outcome[EmissionTable]:
    """Re-estimate models that already have their full size.

    Each class keeps the weight of ``n_absent`` earlier sequences, which the data doesn't hold.
    """
    emissions = covering(models.model.emissions, data)
    models = replace(models, model=replace(models.model, emissions=emissions))
    earlier = None if n_absent is None else recalled(models, n_absent, data.survey.median_length)
    with models.workers(data, schedule.n_jobs) as workers:
        trained = train(_learnable(models), workers, schedule, _patience(models), recalled=earlier)
    return _outcome(models, *trained)


def log_jacobian(models: GenerativeModels) -> float:
    """Return what turns a scaled frame's score into that of the frame in the user's units."""
    return models.model.emissions.log_jacobian(models.scaling.scale)


def transition_matrix(models: GenerativeModels) -> Floats:
    """Return the probabilities of a single class's arcs, (n_states, n_states)."""
    (topology,), transitions = models.topologies, models.model.transitions
    assert transitions
    matrix = np.zeros((topology.n_states, topology.n_states))
    matrix[topology.sources, topology.targets] = np.exp(transitions.log_probabilities)
    return matrix


def as_gaussian(models: GenerativeModels) -> ClassModels[GaussianEmissions]:
    """Narrow the type of models that are known to hold nothing but Gaussians."""
    assert isinstance(models.model.emissions, GaussianEmissions)
    return cast(ClassModels[GaussianEmissions], models)


def _n_gaussian_parameters(emissions: EmissionTable, first_state: Integers) -> Floats | float:
    """Count each class's, if its states are Gaussian. Other families have too few or too sparse."""
    if not isinstance(emissions, GaussianEmissions):
        return 0.0
    size = emissions.monomials(2 if emissions.history else 1).size
    return np.diff(emissions.first_component[first_state]) * float(size)


def _patience(models: GenerativeModels) -> Integers:
    """A chain's states are pinned down by their order, but others may take long to part."""
    return np.array([0 if t.is_chain else _PATIENCE_WITHOUT_ORDER for t in models.topologies])


def _learnable(models: GenerativeModels) -> Model[EmissionTable]:
    """Leave out the start probabilities if, as in chains, each class has only one start."""
    n_starts = sum(np.isfinite(topology.log_start).sum() for topology in models.topologies)
    is_fixed = n_starts == len(models.topologies)
    return replace(models.model, starts=None) if is_fixed else models.model


def _outcome(
    models: GenerativeModels,
    trained: Model[EmissionTable],
    loss_curve: list[float],
    converged: bool,
) -> Outcome[EmissionTable]:
    starts = trained.starts or models.model.starts
    model = replace(trained, emissions=trained.emissions.pruned(), starts=starts)
    curve = [loss - log_jacobian(models) for loss in loss_curve]
    return Outcome(replace(models, model=model), curve, converged)
