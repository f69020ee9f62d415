"""Random choices."""

import numpy as np

from .typing import Floats, Integers


def choose(log_weights: Floats, rng: np.random.RandomState) -> Integers:
    """Draw an index along the last axis, with probabilities in proportion to the weights."""
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=-1)
