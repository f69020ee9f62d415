"""The trained units."""

from dataclasses import dataclass
from functools import cached_property

from ..._data.scaling import Scaling
from ..._engine.model import Model
from ..._tables.gaussian import GaussianEmissions
from ..._utils.typing import Integers
from ...trellis._topology import Layout, Topology
from ..language._text import Word
from ._inventory import Inventory


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """A topology for each unit, over the same tables of scores that a classifier has."""

    inventory: Inventory
    topologies: list[Topology]  # each with its exit as a last arc
    scaling: Scaling
    model: Model[GaussianEmissions]
    word_counts: dict[Word, int]  # in the training transcripts

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.topologies)

    @property
    def sizes(self) -> Integers:
        """The number of states in each unit."""
        return self.layout.n_states
