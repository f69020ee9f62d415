"""Gaussian mixtures over a frame, or over a frame and an earlier one."""

from ._algebra import TINY, invert, monomials, widest_deviation
from ._mixtures import GaussianEmissions, Prior
from ._scoring import Mixtures

__all__ = [
    "TINY",
    "GaussianEmissions",
    "Mixtures",
    "Prior",
    "invert",
    "monomials",
    "widest_deviation",
]
