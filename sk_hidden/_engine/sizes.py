"""What ``"auto"`` means for the Gaussian models. ``docs/defaults.rst`` gives the reasons."""

import numpy as np

from .._data.survey import Survey
from .._tables.gaussian import Prior

_MOST_STATES = 32
_ERGODIC_STATES = 8
_FEWEST_FRAMES_PER_STATE = 5
_MOST_FEATURES_FOR_FULL = 48


def n_states(survey: Survey, is_chain: bool) -> int:
    wanted = min(_ERGODIC_STATES, survey.frames_per_class // 20)
    if is_chain:
        # Three frames a state leave room to warp; a short sequence needs the detail more.
        wanted = max(survey.median_length // 3, min(8, survey.short_length))
    return int(
        max(1, min(wanted, _MOST_STATES, survey.frames_per_class // _FEWEST_FRAMES_PER_STATE))
    )


def covariance_type(survey: Survey) -> str:
    return "full" if len(survey.scaling.center) <= _MOST_FEATURES_FOR_FULL else "diag"


def n_mix(frames_per_state: float, block_size: int) -> int:
    return int(np.clip(round(frames_per_state**0.5 / max(block_size, 3) ** (2 / 3)), 1, 8))


def lag(survey: Survey, is_chain: bool) -> int:
    return int(np.clip(round(survey.median_length**0.5 / 2), 1, 8 if is_chain else 3))


def conditioning(prior: Prior, lag: int) -> float:
    """The more a frame repeats its past, the less that past may count a second time."""
    pair = prior.covariances[prior.lags.searchsorted(lag)]
    width = pair.shape[-1] // 2
    variances, covariances = pair.diagonal(0, 1, 2), pair.diagonal(width, 1, 2)
    correlation = np.mean(covariances / np.sqrt(variances[:, :width] * variances[:, width:]))
    return float(0.5 + 0.5 * max(correlation, 0.0) ** 4)


def shrinkage(block_size: int) -> float:
    return float(block_size)
