"""Fitting one model without labels: a race of starts on a sample, then passes over all the data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._data.sequences import Sequences
from .._data.survey import TrainingSet
from .._engine.building import Blueprint, GenerativeModels, Outcome, log_jacobian, retrain
from .._engine.model import Model, Statistics
from .._engine.structure import Structure
from .._engine.training import Schedule
from .._tables.protocol import EmissionTable, Settings
from .._utils.progress import progress
from .._utils.ragged import offsets_of
from .._utils.typing import Floats
from ..trellis._topology import Topology
from .inference import log_likelihoods, posteriors
from .known import Known
from .reading import count_parameters, sorting_keys
from .restarts import Constraint, Race, starts_per_heat
from .rounding import floored, least_variances, without_noise
from .series import scattered, stretches

Fit = Outcome[EmissionTable]

MOST_AUTO_STATES = 16
_PATIENCE = 2  # sizes in a row that must fail to lower the BIC
_MOST_STATES_RACED = 64  # a race holds dense matrices, so a larger model gets a single start
_MOST_FRAMES_RACED, _MOST_SCORES_RACED = 2**15, 2**22
_FRAMES_SURVEYED, _LONGEST_TRAINED = 2**12, 2**16
_STRETCH = 128  # frames: long enough to show that a state persists


@dataclass(frozen=True, eq=False)
class _ConstrainedModel(Model[EmissionTable]):
    """A model that takes back its fixed values after every update."""

    constrain: Constraint | None = None

    def update(self, statistics: Statistics) -> Model[EmissionTable]:
        assert self.constrain
        return self.constrain(super().update(statistics))


@dataclass(frozen=True, eq=False)
class Trainer:
    """All that a fit needs but the topology."""

    data: TrainingSet
    settings: Settings
    n_mix: int
    lag: int
    end_state: str
    known: Known
    fixed: Known
    schedule: Schedule
    n_starts: int
    rng: np.random.RandomState

    def fit(self, topology: Topology) -> Fit:
        return self._finish(*self._search(topology))

    def fit_best(self, topologies: Iterable[Topology]) -> tuple[Fit, list[float]]:
        """Try ever larger models while the BIC falls; return the best, and each one's BIC."""
        sequences, candidates, bics = self.data.sequences, [], []
        for topology in progress(topologies, "Trying sizes", self.schedule.verbose):
            candidates.append(self._search(topology))
            models = candidates[-1][0].models
            penalty = count_parameters(models, ()) * np.log(count_observed(sequences))
            bics.append(
                penalty - 2 * log_likelihoods(models, sequences, self.schedule.n_jobs).sum()
            )
            if len(bics) - np.argmin(bics) > _PATIENCE:
                break
        return self._finish(*candidates[np.argmin(bics)]), [float(bic) for bic in bics]

    def carry_on(self, models: GenerativeModels) -> Fit:
        """Make exact passes over all the data."""
        model, data = models.model, self.data
        tables = model.inference, model.emissions, model.transitions, model.starts
        constrained = _ConstrainedModel(*tables, self._constraint(self.fixed, models))
        is_long = data.sequences.lengths.max() > _LONGEST_TRAINED
        is_cut = is_long and _is_complete(models.topologies[0]) and not self._fixes_starts
        fit = retrain(
            replace(models, model=constrained), _cut(data) if is_cut else data, self.schedule
        )
        model = fit.models.model
        plain = Model(model.inference, model.emissions, model.transitions, model.starts)
        models = replace(fit.models, model=plain)
        return fit._replace(models=_with_true_starts(models, data.sequences) if is_cut else models)

    @property
    def _fixes_starts(self) -> bool:
        return "start_probabilities" in self.fixed.values

    def _constraint(self, known: Known, models: GenerativeModels) -> Constraint:
        scaling, (topology,) = models.scaling, models.topologies
        floors = self._least_variances / scaling.scale**2
        return lambda model: known.impose(scaling, topology, floored(floors, model))

    @cached_property
    def _least_variances(self) -> Floats:
        sequences = self.data.sequences
        return least_variances(_stretches(sequences, _FRAMES_SURVEYED).pack().buffer)

    def _search(self, topology: Topology) -> tuple[Fit, bool]:
        """Return the best start, and whether it needs no more training."""
        structure: Structure = {"n_mix": [self.n_mix]}
        if self.lag:
            structure["lag"] = [self.lag]
        blueprint = Blueprint([topology], structure, self.settings, self.end_state)
        if topology.n_states > _MOST_STATES_RACED and not self.known.values:
            return blueprint.fit(self.data, self.schedule), True
        models, n_mix = blueprint.blank(self.data)
        models = replace(models, model=without_noise(models.model, len(models.scaling.center)))
        initialize, constrain = (
            self._constraint(known, models) for known in (self.known, self.fixed)
        )
        if self.known.define_states(self.data.columns):
            return Outcome(replace(models, model=initialize(models.model)), [], False), False

        sequences = self.data.sequences
        n_columns = starts_per_heat(sequences.lengths.sum()) * topology.n_states * self.n_mix
        sample = _sample(sequences, topology, n_columns)
        chunk = models.scaling.pack(sample, models.model.history)
        race = Race(chunk, topology, models.model, n_mix, self.schedule, initialize, constrain)
        # Passes over long data cost far more than mending even a lone start on a sample.
        rearrange = self.n_starts > 1 or sample is not sequences
        model, scores, converged = race.run(self.n_starts, rearrange, self.rng)
        models = replace(models, model=replace(model, emissions=model.emissions.pruned()))
        curve = -np.array(scores) / len(chunk.rows) - log_jacobian(models)
        is_exact = sample is sequences and _is_complete(topology)
        return Outcome(models, curve.tolist(), converged), is_exact

    def _finish(self, fit: Fit, is_trained: bool) -> Fit:
        fit = fit if is_trained else self.carry_on(fit.models)
        is_free = _is_complete(fit.models.topologies[0]) and not self.known.values
        return fit._replace(models=_in_order(fit.models)) if is_free else fit


def on_one_scale(data: TrainingSet) -> TrainingSet:
    """Divide all real features by the same number, so that a sphere is one in the user's units."""
    scaling, is_real = data.survey.scaling, np.array([c.kind == "real" for c in data.columns])
    common = np.sqrt(np.square(scaling.scale) @ is_real / max(is_real.sum(), 1))
    scaling = scaling._replace(scale=np.where(is_real, common, scaling.scale))
    return data._replace(survey=data.survey._replace(scaling=scaling))


def count_observed(sequences: Sequences) -> int:
    """Count the frames in which something was observed."""
    pieces = (np.isnan(piece.pack().buffer) for _, piece in sequences.walk(2**14))
    return sum(len(gaps) - (int(gaps.all(axis=1).sum()) if gaps.any() else 0) for gaps in pieces)


def _is_complete(topology: Topology) -> bool:
    return len(topology.sources) == topology.n_states**2 and not topology.log_start.any()


def _cut(data: TrainingSet) -> TrainingSet:
    """Cut long sequences, so that memory is bounded. Each cut costs training one transition."""
    parts = data.sequences.cut(*stretches(data.sequences.lengths, _LONGEST_TRAINED))
    every = np.arange(len(parts))
    return data._replace(
        sequences=parts, labels=0 * every, weights=np.ones(len(parts)), sample=every, folds=every
    )


def _with_true_starts(models: GenerativeModels, sequences: Sequences) -> GenerativeModels:
    """Estimate the start probabilities again, from the sequences' own starts and not the cuts."""
    every, starts = np.arange(len(sequences)), models.model.starts
    assert starts
    heads = sequences.cut(every, 0, np.minimum(sequences.lengths, 8 * _STRETCH))
    flat = replace(models, model=replace(models.model, starts=None))
    counts = posteriors(flat, heads)[offsets_of(heads.lengths)[:-1]].sum(axis=0)
    return replace(models, model=replace(models.model, starts=starts.update(counts[:, None])))


def _stretches(sequences: Sequences, n_frames: int) -> Sequences:
    """Return about so many frames, in short stretches from all over the data."""
    parts = sequences.cut(*stretches(sequences.lengths, _STRETCH))
    return parts[scattered(len(parts), n_frames / sequences.lengths.sum())]


def _sample(sequences: Sequences, topology: Topology, n_columns: int) -> Sequences:
    """Return the sequences themselves if they are few enough to race on, or else some frames."""
    n_frames = sequences.lengths.sum()
    most = min(_MOST_FRAMES_RACED, max(_MOST_SCORES_RACED // n_columns, 8 * _STRETCH))
    if n_frames <= most:
        return sequences
    if not topology.is_chain:
        return _stretches(sequences, most)
    # A chain must be seen from start to end, so long sequences are shown at a lower frame rate.
    chosen = sequences[scattered(len(sequences), max(most / n_frames, 16 / len(sequences)))]
    step = -(-chosen.lengths.sum() // most)
    return replace(Sequences.from_arrays(x[::step] for x in chosen), columns=sequences.columns)


def _in_order(models: GenerativeModels) -> GenerativeModels:
    """Number the states of a complete graph by their means, whichever start found them."""
    model, keys = models.model, sorting_keys(models)
    assert model.transitions
    assert model.starts
    order = np.lexsort(keys.T[::-1])
    arcs = model.transitions.log_probabilities.reshape(len(order), -1)[np.ix_(order, order)]
    renumbered = replace(
        model,
        emissions=model.emissions.take(order),
        transitions=replace(model.transitions, log_probabilities=arcs.ravel()),
        starts=replace(model.starts, log_probabilities=model.starts.log_probabilities[order]),
    )
    return replace(models, model=renumbered)
