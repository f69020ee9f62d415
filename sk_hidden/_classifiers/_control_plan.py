"""What ``"auto"`` means for the hidden-control models."""

from typing import Any

import numpy as np

from .._survey import Survey
from .._typing import Integers

T = {"lags": None, "div": 2, "most": 12, "erg": 1}


def n_states(survey: Survey, is_chain: bool) -> int:
    return int(np.clip(survey.median_length // T["div"], 1, T["most"])) if is_chain else T["erg"]


def lags(asked: Any, survey: Survey, is_chain: bool) -> Integers:
    """Return how far back each past frame lies."""
    if asked != "auto":
        return np.arange(1, asked + 1)
    if T["lags"] is not None:
        return np.array(T["lags"](survey.median_length, is_chain), dtype=np.intp)
    if not is_chain:
        return np.array([1, 2, 4, 8])
    return np.array([1, 2]) * max(1, int(survey.median_length // 16))


def is_chain(topology: Any, survey: Survey) -> bool:
    from ._structure import topology_name

    return topology_name(topology, survey) != "ergodic"
