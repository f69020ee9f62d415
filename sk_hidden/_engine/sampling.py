"""Drawing sequences from the generative model of a single class."""

from collections.abc import Iterator

import numpy as np

from .._data.sequences import Chunk
from .._tables.protocol import EmissionTable
from .._utils.jit import kernel
from .._utils.ragged import by_class
from .._utils.random import choose
from .._utils.typing import Floats, Integers
from .building import transition_matrix
from .class_models import ClassModels

_DRAWS_PER_CALL = 2**12


def draw(
    models: ClassModels[EmissionTable], n_frames: int, rng: np.random.RandomState
) -> tuple[Floats, Integers]:
    """Draw frames, in the user's units, and their states."""
    model, n_features = models.model, len(models.scaling.center)
    assert model.starts
    states = np.full(n_frames, choose(model.starts.log_probabilities, rng))
    if model.history:
        frames = np.empty((n_frames, n_features))
        frames[:1] = _emit(model.emissions, states[:1], np.empty((1, 0, n_features)), rng)
        steps = continuations(models, states[:1], frames[:1], n_frames - 1, rng)
        for time, (frame, state) in enumerate(steps, start=1):
            frames[time], states[time] = frame[0], state[0]
    else:
        _walk(_edges(models), rng.random_sample(n_frames), states)
        frames = _emit(model.emissions, states, np.empty((n_frames, 0, n_features)), rng)
    return models.scaling.restore(frames), states


def continuations(
    models: ClassModels[EmissionTable],
    states: Integers,
    past: Floats,
    n_frames: int,
    rng: np.random.RandomState,
) -> Iterator[tuple[Floats, Integers]]:
    """Carry on from some scaled frames, once for each state that the last of them may be in.

    Yield, a step at a time, the next scaled frame and the next state of each path.
    """
    (topology,), emissions, n_paths = models.topologies, models.model.emissions, len(states)
    pasts = np.tile(past, (n_paths, 1, 1))
    if np.isnan(past).any():  # what wasn't observed is taken to be typical of the state
        typical = _emit(emissions, states, pasts[:, :0], rng)
        pasts = np.where(np.isnan(pasts), typical[:, None], pasts)
    for _ in range(n_frames):
        depth, paths = pasts.shape[1], np.arange(n_paths)
        # Arcs read only the rows above the frame that they enter, so its own need not exist yet.
        rows, depths = (paths + 1) * depth, np.full(n_paths, depth)
        chunk = Chunk(pasts.reshape(n_paths * depth, -1), rows, depths, np.arange(n_paths + 1))
        arcs = np.where(
            topology.sources == states[:, None], models.scorers.arc_scores(chunk), -np.inf
        )
        states = topology.targets[choose(arcs, rng)]
        frames = _emit(emissions, states, pasts, rng)
        pasts = np.hstack([pasts, frames[:, None]])[:, -max(models.model.history, 1) :]
        yield frames, states


def _emit(
    emissions: EmissionTable, states: Integers, pasts: Floats, rng: np.random.RandomState
) -> Floats:
    frames = np.empty((len(states), pasts.shape[2]))
    for own in by_class(states):
        for start in range(0, len(own), _DRAWS_PER_CALL):
            part = own[start : start + _DRAWS_PER_CALL]
            frames[part] = emissions.draw(states[part[0]], pasts[part], rng)
    return frames


def _edges(models: ClassModels[EmissionTable]) -> Floats:
    """Return the running totals of each state's transition probabilities, each ending at one."""
    totals = transition_matrix(models).cumsum(axis=1)
    return totals / totals[:, -1:]


@kernel
def _walk(edges: Floats, draws: Floats, states: Integers) -> None:
    for time in range(1, len(states)):
        state = 0
        while edges[states[time - 1], state] <= draws[time]:
            state += 1
        states[time] = state
