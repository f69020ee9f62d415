"""The trained units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._scaling import Scaling
from .._topology import Topology
from .._training import Model
from .._typing import Integers
from ._text import Word
from ._unit_graph import Layout
from ._units import Inventory


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """A topology for each unit, over the same tables of scores that a classifier has."""

    inventory: Inventory
    topologies: list[Topology]  # each with its exit as a last arc
    scaling: Scaling
    model: Model
    word_counts: dict[Word, int]  # in the training transcripts

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.topologies)

    @property
    def sizes(self) -> Integers:
        """The number of states in each unit."""
        return np.diff(self.layout.first_states)
