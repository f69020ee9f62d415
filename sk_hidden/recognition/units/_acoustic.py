"""The trained units."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..._data.scaling import Scaling
from ..._data.sequences import Chunk, Sequences
from ..._engine.bounds import Bounds
from ..._engine.model import Model, Scorers
from ..._tables.protocol import EmissionTable, Scorer
from ..._utils.typing import Floats, Integers
from ...trellis._topology import Layout, Topology
from ..language._text import Word
from ._inventory import Inventory
from ._rotation import Rotation, rotate

# Large models score in single precision. The choice is made as if for this many frames, so
# that an utterance's result does not depend on its length or its company.
_NOMINAL_FRAMES = 2**14


class ScoreScales(NamedTuple):
    """How the scores along the training alignments vary, in nats."""

    noise: float  # the typical deviation of the total score of one stay in a state
    deficit: float  # how far the right path can fall behind another, and still win


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """A topology for each unit, over the same tables of scores that a classifier has."""

    inventory: Inventory
    topologies: list[Topology]  # each with its exit as a last arc
    scaling: Scaling  # of the rotated frames
    model: Model[EmissionTable]
    word_counts: dict[Word, int]  # in the training transcripts
    rotation: Rotation | None = None
    bounds: Bounds | None = None  # on each frame's score
    scales: ScoreScales | None = None

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.topologies)

    @property
    def sizes(self) -> Integers:
        """The number of states in each unit."""
        return self.layout.n_states

    def pack(self, utterances: Sequences) -> Chunk:
        """Return the user's frames as the model reads them."""
        history = self.model.history
        return self.scaling.pack(rotate(utterances, self.rotation, history), history)

    def restore(self, frames: Floats) -> Floats:
        """Return packed frames in the user's units."""
        frames = self.scaling.restore(frames)
        return self.rotation.undo(frames) if self.rotation else frames

    def scorers(self, states: Integers, arcs: Integers) -> Scorers[Scorer]:
        return self.model.scorers(states, arcs).approximated(_NOMINAL_FRAMES)

    def score(self, scorer: Scorer, chunk: Chunk) -> Floats:
        """Return the bounded score of each frame in each of a scorer's states."""
        scores = scorer.score(chunk)
        if self.bounds:
            self.bounds.apply(scores, chunk, self.model.history)
        return scores
