"""What ``"auto"`` means for the Gaussian models."""

import numpy as np

from .._survey import Survey


def n_states(survey: Survey, is_chain: bool) -> int:
    return int(np.clip(survey.median_length // 3, 1, 16)) if is_chain else 4


def covariance_type(survey: Survey) -> str:
    return "full"


def n_mix(survey: Survey, n_states: int, n_parameters: int) -> int:
    return 1


def lag(survey: Survey, is_chain: bool) -> int:
    return 4


def shrinkage(survey: Survey, block_size: int) -> float:
    return float(block_size)
