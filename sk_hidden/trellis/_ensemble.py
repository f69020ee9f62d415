"""Forward-backward for many small models of one size on the same frames, one in each lane.

This is the scaled recursion of Rabiner (1989), in which a state far behind the best would
underflow. So any state can be entered at a cost of 230 nats, even by a forbidden arc: good enough
to compare the starts of a training run, which the exact passes then finish.
"""

from typing import NamedTuple

import numpy as np

from .._utils.jit import kernel, subroutine
from .._utils.simd import LANES, load, maximum, spread, store
from .._utils.typing import Floats, Integers
from .._utils.vectorized import exp, log

_LEAK = 1e-100


class EnsemblePosteriors(NamedTuple):
    scores: Floats  # (n_models,): summed over the sequences
    states: Floats  # (n_frames, n_models * n_states)
    arcs: Floats  # (n_models, n_states, n_states)
    starts: Floats  # (n_models, n_states)


def ensemble_posteriors(
    scores: Floats, offsets: Integers, transitions: Floats, starts: Floats
) -> EnsemblePosteriors:
    """Pass over ``scores``, which has each model's columns in turn, and which is overwritten.

    ``transitions`` and ``starts`` are probabilities, shaped like the posteriors of those names.
    """
    n_models, n_states = starts.shape
    found = EnsemblePosteriors(
        np.empty(n_models), scores, np.empty(transitions.shape), np.empty(starts.shape)
    )
    longest = int(np.diff(offsets).max())
    work = np.empty((2, (longest + 1) * n_states, LANES))
    for first in range(0, n_models, LANES):
        models = np.minimum(first + np.arange(LANES), n_models - 1)  # spare lanes repeat one
        matrix = transitions[models].reshape(LANES, -1).T.copy()
        totals, flows = np.zeros((1, LANES)), np.zeros(matrix.shape)
        opening = np.zeros((n_states, LANES))
        _forward_backward(
            scores,
            offsets,
            models * n_states,
            matrix,
            starts[models].T.copy(),
            work[0],
            work[1],
            np.empty((longest, LANES)),
            totals,
            flows,
            opening,
        )
        found.scores[models], found.starts[models] = totals[0], opening.T
        found.arcs[models] = (flows * matrix).T.reshape(LANES, n_states, n_states)
    return found


@subroutine
def _exponentiate(densities: Floats, n_frames: int, n_states: int, totals: Floats) -> None:
    """Turn scores into densities relative to each frame's best, whose score joins ``totals``."""
    total = load(totals, 0, 0)
    for frame in range(n_frames):
        row = frame * n_states
        best = load(densities, row, 0)
        for state in range(1, n_states):
            best = maximum(best, load(densities, row + state, 0))
        for state in range(n_states):
            store(densities, row + state, 0, load(densities, row + state, 0) - best)
        total = total + best
    store(totals, 0, 0, total)
    flat = densities.reshape(-1)
    for index in range(np.uint64(n_frames * n_states * LANES)):
        flat[index] = exp(flat[index])


@subroutine
def _forward(
    densities: Floats, n_frames: int, matrix: Floats, starts: Floats, forward: Floats, norms: Floats
) -> None:
    """Fill ``forward`` and ``norms``, and divide each frame's densities by its norm."""
    n_states = len(starts)
    for frame in range(n_frames):
        row, norm = frame * n_states, spread(0.0)
        for target in range(n_states):
            arriving = spread(_LEAK)
            if frame == 0:
                arriving = arriving + load(starts, target, 0)
            else:
                for source in range(n_states):
                    weight = load(matrix, source * n_states + target, 0)
                    arriving = arriving + load(forward, row - n_states + source, 0) * weight
            arriving = arriving * load(densities, row + target, 0)
            store(forward, row + target, 0, arriving)
            norm = norm + arriving
        store(norms, frame, 0, norm)
        inverse = spread(1.0) / norm
        for state in range(row, row + n_states):
            store(forward, state, 0, load(forward, state, 0) * inverse)
            store(densities, state, 0, load(densities, state, 0) * inverse)


@subroutine
def _backward(
    densities: Floats, n_frames: int, n_states: int, matrix: Floats, forward: Floats, flows: Floats
) -> None:
    """Turn the forward values into posteriors. ``flows`` times ``matrix`` is that of the arcs."""
    for frame in range(n_frames - 2, -1, -1):
        row = frame * n_states
        for source in range(n_states):
            before, backward = load(forward, row + source, 0), spread(0.0)
            for target in range(n_states):
                # By now the next frame's densities are multiplied by its backward values.
                arc, after = source * n_states + target, load(densities, row + n_states + target, 0)
                backward = backward + load(matrix, arc, 0) * after
                store(flows, arc, 0, load(flows, arc, 0) + before * after)
            store(forward, row + source, 0, before * backward)
            store(densities, row + source, 0, load(densities, row + source, 0) * backward)


@kernel
def _forward_backward(
    scores: Floats,
    offsets: Integers,
    first_columns: Integers,
    matrix: Floats,
    starts: Floats,
    densities: Floats,
    forward: Floats,
    norms: Floats,
    totals: Floats,
    flows: Floats,
    opening: Floats,
) -> None:
    """Replace eight models' scores by their posteriors, and add to the last three arguments."""
    n_states = len(starts)
    for sequence in range(len(offsets) - 1):
        first, n_frames = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        for frame in range(n_frames):
            for state in range(n_states):
                row, time = np.uint64(frame * n_states + state), np.uint64(first + frame)
                for lane in range(LANES):
                    densities[row, lane] = scores[time, np.uint64(first_columns[lane] + state)]
        _exponentiate(densities, n_frames, n_states, totals)
        _forward(densities, n_frames, matrix, starts, forward, norms)
        _backward(densities, n_frames, n_states, matrix, forward, flows)

        flat = norms.reshape(-1)
        for index in range(np.uint64(n_frames * LANES)):
            flat[index] = log(flat[index])
        for frame in range(n_frames):
            store(totals, 0, 0, load(totals, 0, 0) + load(norms, frame, 0))
            for state in range(n_states):
                row, time = np.uint64(frame * n_states + state), np.uint64(first + frame)
                for lane in range(LANES):
                    scores[time, np.uint64(first_columns[lane] + state)] = forward[row, lane]
        for state in range(n_states):
            store(opening, state, 0, load(opening, state, 0) + load(forward, state, 0))
