"""Random choices."""

import numpy as np
from sklearn.utils import check_random_state

from .typing import Floats, Integers, Seed


def choose(log_weights: Floats, rng: np.random.RandomState) -> Integers:
    """Draw an index along the last axis, with probabilities in proportion to the weights."""
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=-1)


def private_random_state(seed: Seed) -> np.random.RandomState:
    """Do as ``check_random_state``, but never fall back on NumPy's global generator."""
    return np.random.RandomState() if seed is None else check_random_state(seed)
