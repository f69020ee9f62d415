"""Series drawn from varied hidden Markov models."""

import numpy as np


def draw_states(rng, n_states, n_frames, stay):
    """A path that keeps its state with probability ``stay``, and otherwise moves anywhere."""
    moves = (rng.random(n_frames) > stay) * rng.integers(1, n_states, n_frames)
    return moves.cumsum() % n_states


def draw_series(seed):
    """Return frames and their number of states. Sizes, overlap and persistence all vary."""
    rng = np.random.default_rng(seed)
    n_states, n_features = rng.integers(2, 7), rng.choice([1, 1, 2, 3, 5])
    states = draw_states(
        rng, n_states, rng.choice([300, 1000, 2000, 5000]), rng.choice([0.6, 0.9, 0.95, 0.98])
    )
    means = rng.normal(size=(n_states, n_features)) * rng.choice([0.5, 1.5, 3, 6])
    roots = np.eye(n_features) + 0.3 * rng.normal(size=(n_states, n_features, n_features))
    roots *= rng.lognormal(0, 0.4, (n_states, 1, 1))
    noise = rng.normal(size=(len(states), n_features, 1))
    return means[states] + (roots[states] @ noise)[..., 0], int(n_states)
