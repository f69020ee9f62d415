"""Gaussians over frames in which some values weren't observed.

A score is the exact marginal density of the observed values. A statistic is the expectation of
the complete one, given those values, so that the usual update is a step of EM.
"""

from .mixtures import GappyMixtures

__all__ = ["GappyMixtures"]
