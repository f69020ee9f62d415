"""Gaussian mixtures over a frame, or over a frame and an earlier one."""

from .algebra import TINY, invert, monomials, widest_deviation
from .mixtures import GaussianEmissions, Prior
from .scoring import Gaussians, Mixtures

__all__ = [
    "TINY",
    "GaussianEmissions",
    "Gaussians",
    "Mixtures",
    "Prior",
    "invert",
    "monomials",
    "widest_deviation",
]
