"""Drawing a sequence from a Gaussian model."""

import numpy as np

from .._data.sequences import Sequences
from .._tables.gaussian import GaussianEmissions
from .._utils.typing import Floats, Integers
from .class_models import ClassModels


def draw(
    models: ClassModels[GaussianEmissions], n_frames: int, rng: np.random.RandomState
) -> tuple[Floats, Integers]:
    """Draw frames and states from the model of a single class."""
    (topology,), model = models.topologies, models.model
    emissions, transitions, starts = model.emissions, model.transitions, model.starts
    assert transitions
    assert starts
    arcs = transitions.scorer(np.arange(len(topology.sources)))
    frames = np.zeros((n_frames, len(models.scaling.center)))
    states = np.empty(n_frames, dtype=np.intp)
    so_far, lag = Sequences.from_arrays([frames]), emissions.history
    for time in range(n_frames):
        if time == 0:
            states[0] = _choose(starts.log_probabilities, rng)
        else:
            (leaving,) = (topology.sources == states[time - 1]).nonzero()
            chunk = so_far.cut([0], [time], [time + 1]).pack(transitions.history)
            states[time] = topology.targets[leaving[_choose(arcs.score(chunk)[0, leaving], rng)]]
        past = frames[time - lag] if 0 < lag <= time else None
        frames[time] = _emit(emissions, states[time], past, rng)
    return models.scaling.restore(frames), states


def _choose(log_weights: Floats, rng: np.random.RandomState) -> int:
    return int((log_weights + rng.gumbel(size=len(log_weights))).argmax())


def _emit(
    emissions: GaussianEmissions, state: int, past: Floats | None, rng: np.random.RandomState
) -> Floats:
    """Draw from a state's mixture, given the past frame if there is one."""
    own, width = emissions.owners == state, emissions.width
    log_weights, means = emissions.log_weights[own], emissions.means[own, ..., None]
    if past is None:
        means = means[..., -width:, :]
    size = means.shape[-2]
    roots = np.linalg.cholesky(emissions.covariances[own][..., -size:, -size:])
    noise = np.broadcast_to(rng.standard_normal(means.shape[1:]), means.shape).copy()
    if past is not None:
        # The factor is lower triangular, so the past fixes the first half of the noise.
        past_roots, errors = (
            roots[..., :width, :width],
            past.reshape(-1, width, 1) - means[..., :width, :],
        )
        noise[..., :width, :] = np.linalg.solve(past_roots, errors)
        log_weights = log_weights - np.log(past_roots.diagonal(0, -2, -1)).sum(axis=(1, 2))
        log_weights -= np.square(noise[..., :width, 0]).sum(axis=(1, 2)) / 2
    return (means + roots @ noise)[_choose(log_weights, rng), :, -width:, 0].ravel()
