"""Training the units on the stretches that an alignment gives them.

With the boundaries held still, each unit is a class of a classifier. A frame is then scored
against the two or three states of its own unit, and not against all those of its transcript.
"""

from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from ..._data.sequences import Sequences
from ..._data.survey import TrainingSet
from ..._engine.building import Blueprint, Outcome
from ..._engine.structure import Structure
from ..._engine.training import Schedule
from ..._tables.gaussian.pooling import block_shape
from ..._tables.protocol import EmissionTable, Settings
from ..._tables.transitions import Transitions
from ..._utils.typing import Integers
from ...trellis._topology import Topology
from ..alignment._alignment import cut_segments
from ..alignment._transcripts import Segments
from ..language._text import SILENCE
from ..units._acoustic import AcousticModel
from ..units._inventory import Inventory, Phone
from ._unit_structure import without_exit

# The figures below were chosen by cross-validation over AN4's training speakers.
_FEWEST_SEGMENTS_OF_A_SHARED_GLIDE = 40
# A rare unit's frames come from a few stretches, and tell less than their number.
_EXTRA_SHRINKAGE = 3.0
_FRAMES_PER_PARAMETER, _FEWEST_FRAMES_PER_GAUSSIAN, _MOST_GAUSSIANS = 0.5, 50, 16


def phone_pairs(
    paths: list[Segments | None], phones: tuple[Phone, ...]
) -> list[tuple[Phone, Phone]]:
    """List each phone but silence, after the phone before it."""
    spoken = (
        [SILENCE, *(phones[unit] for unit in path.units.tolist() if unit < len(phones))]
        for path in paths
        if path is not None
    )
    return [pair for pair in chain.from_iterable(map(pairwise, spoken)) if pair[1] != SILENCE]


def cut_examples(
    utterances: Sequences, paths: list[Segments | None], inventory: Inventory
) -> TrainingSet:
    """Cut out some stretches for every unit. The paths' model may have had other on-glides."""
    segments, units = cut_segments(utterances, paths)
    if inventory.glides:
        pairs = phone_pairs(paths, inventory.phones)
        units[units >= len(inventory.phones)] = np.array([inventory.glide(*pair) for pair in pairs])

    parents, rng = np.array(inventory.parents), np.random.default_rng(0)
    counts = np.bincount(units, minlength=len(parents))
    rows, labels = [np.arange(len(units))], [units]
    for unit in np.flatnonzero(counts < _FEWEST_SEGMENTS_OF_A_SHARED_GLIDE):
        # A shared on-glide borrows from the common contexts, or a new context would have nothing
        # to back off to. A unit that no path took becomes a broad model of its kind of sound.
        donors = np.flatnonzero((parents[units] == unit) & (units != unit))
        if counts[unit] == len(donors) == 0:
            siblings = np.flatnonzero(parents[units] == parents[unit])
            donors = siblings if len(siblings) else rows[0]
        rows.append(rng.permutation(donors)[: _FEWEST_SEGMENTS_OF_A_SHARED_GLIDE - counts[unit]])
        labels.append(np.full(len(rows[-1]), unit))
    chosen = np.concatenate(rows)
    return TrainingSet.of(segments[chosen], np.concatenate(labels), np.ones(len(chosen)))


def fit_states(
    data: TrainingSet,
    topologies: list[Topology],
    structure: Structure,
    settings: Settings,
    schedule: Schedule,
) -> Outcome[EmissionTable]:
    """Train every unit's states, as a classifier would train its classes'."""
    segments, units = data.sequences, data.labels
    n_real = sum(column.family == "gaussian" for column in data.columns)
    if n_real:
        n_blocks, size = block_shape(n_real, settings.covariance_type, "lag" in structure)
        if settings.shrinkage == "auto" and n_real == segments.n_features:
            settings = settings._replace(shrinkage=_EXTRA_SHRINKAGE * size)
        n_parameters = n_blocks * size * (size + 3) / 2
        needed = max(_FRAMES_PER_PARAMETER * n_parameters, _FEWEST_FRAMES_PER_GAUSSIAN)
        n_frames = np.bincount(units, segments.lengths) / [own.n_states for own in topologies]
        affordable = np.clip(n_frames // needed, 1, _MOST_GAUSSIANS).astype(int).tolist()
        pairs = zip(structure["n_mix"], affordable, strict=True)
        structure = {**structure, "n_mix": [auto if n == "auto" else n for n, auto in pairs]}
    blueprint = Blueprint(
        list(map(without_exit, topologies)), structure, settings._replace(transitions="fixed")
    )
    return blueprint.fit(data, schedule)


def arcs_along(path: Segments, acoustic: AcousticModel) -> Integers:
    """Return the arc that enters each frame of a path but the first."""
    layout, n_states = acoustic.layout, int(acoustic.layout.first_state[-1])
    keys = layout.sources * (n_states + 1) + layout.targets  # sorted, as the arcs are
    arcs = keys.searchsorted(path.states[:-1] * (n_states + 1) + path.states[1:])
    arcs[path.edges[1:-1] - 1] = layout.first_arc[path.units[:-1] + 1] - 1  # the units' exits
    return arcs


def fit_arcs(
    acoustic: AcousticModel, utterances: Sequences, paths: list[Segments | None], kind: str
) -> AcousticModel:
    """Estimate the arcs, exits included, from paths through these same topologies."""
    layout = acoustic.layout
    table = Transitions.uniform(layout.sources, acoustic.model.emissions.pseudo_count)
    if kind == "observed":
        table = table.observing(utterances.n_features)
    acoustic = replace(acoustic, model=replace(acoustic.model, transitions=table))
    statistics = table.empty_statistics()
    for index, path in enumerate(paths):
        if path is None:
            continue
        taken = arcs_along(path, acoustic)
        if kind == "observed":
            arcs = layout.columns(np.unique(path.units))[1]
            posteriors = np.zeros((len(path.states), len(arcs)))
            posteriors[np.arange(1, len(path.states)), arcs.searchsorted(taken)] = 1.0
            chunk = acoustic.pack(utterances[index : index + 1])
            statistics[arcs] += table.scorer(arcs).gather(chunk, None, posteriors)
        else:
            statistics[:, 0] += np.bincount(taken, minlength=len(statistics))
    return replace(acoustic, model=acoustic.model.update({"transitions": statistics}))
