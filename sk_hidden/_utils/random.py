"""Random choices."""

import numpy as np

from .typing import Floats


def choose(log_weights: Floats, rng: np.random.RandomState) -> int:
    """Draw an index, with probabilities in proportion to the weights."""
    return int((log_weights + rng.gumbel(size=len(log_weights))).argmax())
