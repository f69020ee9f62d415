"""Drawing a sequence from a generative model."""

import numpy as np

from .._data.sequences import Sequences
from .._tables.protocol import EmissionTable
from .._utils.random import choose
from .._utils.typing import Floats, Integers
from .class_models import ClassModels


def draw(
    models: ClassModels[EmissionTable], n_frames: int, rng: np.random.RandomState
) -> tuple[Floats, Integers]:
    """Draw frames and states from the model of a single class."""
    (topology,), model = models.topologies, models.model
    emissions, transitions, starts = model.emissions, model.transitions, model.starts
    assert transitions
    assert starts
    arcs = transitions.scorer(np.arange(len(topology.sources)))
    frames = np.zeros((n_frames, len(models.scaling.center)))
    states = np.empty(n_frames, dtype=np.intp)
    so_far = Sequences.from_arrays([frames])
    for time in range(n_frames):
        if time == 0:
            states[0] = choose(starts.log_probabilities, rng)
        else:
            (leaving,) = (topology.sources == states[time - 1]).nonzero()
            chunk = so_far.cut([0], [time], [time + 1]).pack(transitions.history)
            states[time] = topology.targets[leaving[choose(arcs.score(chunk)[0, leaving], rng)]]
        frames[time] = emissions.draw(states[time], frames[:time], rng)
    return models.scaling.restore(frames), states
