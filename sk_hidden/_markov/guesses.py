"""First guesses at the state of each frame, as varied as they can be made."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from .._utils.jit import kernel, subroutine
from .._utils.typing import Floats, Integers

_N_POINTS = 400  # that place the centroids
_N_REFINEMENTS = 3
_WINDOWS = (1, 7, 1, 31)  # frames; half the guesses look at a frame alone


def clusterings(
    points: Floats, n_states: int, n_guesses: int, rng: np.random.RandomState
) -> Integers:
    """Return (n_guesses, n_frames) states, by k-means from random seeds.

    Regimes may differ only in their spread or their roughness, which no single frame shows. So
    some guesses cluster what a window around each frame is like.
    """
    states = np.empty((n_guesses, len(points)), dtype=np.intp)
    views = {window: _view(points, window) for window in set(_WINDOWS[:n_guesses])}
    chosen = rng.randint(len(points), size=(n_guesses, min(_N_POINTS, len(points))))
    draws = rng.random_sample((n_guesses, n_states))
    for guess in range(n_guesses):
        view = views[_WINDOWS[guess % len(_WINDOWS)]]
        # Refined clusterings resemble each other, so every other round keeps its seeds.
        n_refinements = 0 if guess // len(_WINDOWS) % 2 else _N_REFINEMENTS
        _cluster(view, view.take(chosen[guess], 1), draws[guess], n_refinements, states[guess])
    return states


def segmentations(
    offsets: Integers, n_states: int, n_guesses: int, rng: np.random.RandomState
) -> Integers:
    """Return (n_guesses, n_frames) states of a chain: equal segments, and then random ones."""
    lengths = np.diff(offsets)
    phases = (np.arange(offsets[-1]) - offsets[:-1].repeat(lengths)) / lengths.repeat(lengths)
    shares = rng.dirichlet(np.full(n_states, 2.0), n_guesses)
    shares[0] = 1 / n_states
    return np.array([edges[:-1].searchsorted(phases, "right") for edges in shares.cumsum(axis=1)])


def _view(points: Floats, window: int) -> Floats:
    """Return each frame's local level, spread and roughness, with time as the last axis."""
    values = np.ascontiguousarray(points.T)
    if window == 1:
        return values
    steps = np.diff(values, prepend=values[:, :1])
    return uniform_filter1d(np.concatenate([values, np.abs(values), np.abs(steps)]), window)


@subroutine
def _offer(points: Floats, centroids: Floats, cell: int, work: Floats, cells: Integers) -> None:
    """Move to this cell the points that are nearer to it than their distance in ``work[0]``."""
    for point in range(len(cells)):
        work[1, point] = 0.0
    for axis in range(len(points)):
        center = centroids[cell, axis]
        for point in range(len(cells)):
            work[1, point] += (points[axis, point] - center) ** 2
    for point in range(len(cells)):
        # The margin settles exact ties, which are common in whole numbers, before rounding can.
        is_nearer = (cell == 0) | (work[1, point] < work[0, point] - 1e-9)
        work[0, point] = work[1, point] if is_nearer else work[0, point]
        cells[point] = cell if is_nearer else cells[point]


@kernel
def _cluster(
    points: Floats, sample: Floats, draws: Floats, n_refinements: int, states: Integers
) -> None:
    """Seed centroids as k-means++ does, refine them on the sample, and assign all the points."""
    n_axes, n_sampled = sample.shape
    centroids, work = np.empty((len(draws), n_axes)), np.empty((2, len(states)))
    cells = states[:n_sampled]
    for point in range(n_sampled):
        work[0, point] = 1.0
    for cell in range(len(draws)):
        left, seed = 0.0, 0
        for point in range(n_sampled):
            left += draws[cell] * work[0, point]
        while seed < n_sampled - 1 and left >= work[0, seed]:
            left, seed = left - work[0, seed], seed + 1
        for axis in range(n_axes):
            centroids[cell, axis] = sample[axis, seed]
        _offer(sample, centroids, cell, work, cells)
    for _ in range(n_refinements):
        for cell in range(len(draws)):
            for axis in range(n_axes):
                total, count = 0.0, 0
                for point in range(n_sampled):
                    total += sample[axis, point] if cells[point] == cell else 0.0
                    count += cells[point] == cell
                if count:
                    centroids[cell, axis] = total / count
        for cell in range(len(draws)):
            _offer(sample, centroids, cell, work, cells)
    for cell in range(len(draws)):
        _offer(points, centroids, cell, work, states)


def rearrangements(
    points: Floats, posteriors: Floats, n_guesses: int, rng: np.random.RandomState
) -> Floats:
    """Return (n_guesses, n_frames, n_states) posteriors, each with two states merged and one split.

    A poor optimum usually spends two states on one regime and one on two others, which no small
    step mends (Ueda, Nakano, Ghahramani and Hinton, 2000).
    """
    n_states, counts = posteriors.shape[1], posteriors.sum(axis=0) + 1e-10
    overlaps = posteriors.T @ posteriors / counts[:, None]
    np.fill_diagonal(overlaps, -1.0)
    by_redundancy = np.argsort(-(overlaps.max(axis=1) + 5 / counts).round(6), kind="stable")
    guesses = np.tile(posteriors, (n_guesses, 1, 1))
    for index, guess in enumerate(guesses):
        turn, rank = divmod(index, n_states - 1)
        freed = by_redundancy[turn % n_states]
        split = np.delete(np.arange(n_states), freed)[rank]
        guess[:, overlaps[freed].argmax()] += guess[:, freed]
        weights = guess[:, split] + 1e-10
        deviations = points - weights @ points / weights.sum()
        axis = rng.standard_normal(points.shape[1])
        for _ in range(2):
            axis = (weights * (deviations @ axis)) @ deviations
        guess[:, freed] = weights * (deviations @ axis > 0)
        guess[:, split] = weights - guess[:, freed]
    return guesses
