"""Settling the size of a table."""

import numpy as np

from .protocol import Size

_MAX_PARAMETERS = 2**28


def or_auto(values: list[Size], auto: int | list[int]) -> list[int]:
    """Fill in each ``"auto"``, from one value for all classes or from one for each."""
    pairs = zip(values, np.broadcast_to(auto, len(values)).tolist(), strict=True)
    return [chosen if value == "auto" else value for value, chosen in pairs]


def check_size(n_parameters: float, remedy: str) -> None:
    """Refuse a model that would exhaust the memory."""
    if n_parameters > _MAX_PARAMETERS:
        raise ValueError(
            f"This structure has about {n_parameters:.3g} parameters; the limit is "
            f"{_MAX_PARAMETERS}. {remedy}"
        )
