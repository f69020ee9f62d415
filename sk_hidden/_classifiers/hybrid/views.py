"""A view is a run of the hidden layer's units that share a weight in the output layer."""

from typing import NamedTuple


class View(NamedTuple):
    source: str  # what is looked at
    statistic: str  # how it is summed up
    width: int  # the number of units
    n_scales: int = 1  # equal runs of units, each in a scale of its own
    weight: float = 1.0  # before any data is seen
    floor: float = 0.3  # of a unit's spread, as a share of the mean spread in its run
