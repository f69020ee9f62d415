"""The tables that a graph's columns point into, and how its paths make a score."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeVar

from .._data.sequences import Chunk
from .._tables.protocol import Scorer, Table, TrainableTable, approximated, bridging
from .._tables.transitions import ArcScorer, Transitions
from .._utils.typing import Floats, Integers
from ..trellis import Graph
from ..trellis._passes import NO_ARC_SCORES

# "forward" sums over the paths, and is trained by Baum-Welch. "viterbi" counts only the best
# path, and is trained by segmentation.
Inference = Literal["forward", "viterbi"]
TableT = TypeVar("TableT", bound=Table, covariant=True)
TrainableT = TypeVar("TrainableT", bound=TrainableTable)
ScorerT = TypeVar("ScorerT", bound=Scorer, covariant=True)


@dataclass(frozen=True, eq=False)
class Scorers(Generic[ScorerT]):
    """Some states and arcs of a model, ready to score frames. This is what travels to a worker."""

    inference: Inference
    emissions: ScorerT
    transitions: ArcScorer | None
    starts: ArcScorer | None

    def bridging(self) -> Scorers[ScorerT]:
        return replace(self, emissions=bridging(self.emissions))

    def approximated(self, n_frames: float) -> Scorers[ScorerT]:
        """Give up the last digits of the states' scores, if on so many frames that saves time."""
        emissions = approximated(self.emissions, n_frames)
        return Scorers(self.inference, emissions, self.transitions, self.starts)

    def arc_scores(self, chunk: Chunk) -> Floats:
        return NO_ARC_SCORES if self.transitions is None else self.transitions.score(chunk)

    def with_starts(self, graph: Graph) -> Graph:
        """Return the graph, weighted by the probability of starting in each state."""
        if self.starts is None:
            return graph
        log_starts = self.starts.log_probabilities[graph.node_columns]
        return graph._replace(log_start=graph.log_start + log_starts)


@dataclass(frozen=True, eq=False)
class Model(Generic[TableT]):
    """A table of scores for the states, and optionally for the arcs and the first state."""

    inference: Inference
    emissions: TableT
    transitions: Transitions | None = None  # without them, arcs cost nothing
    starts: Transitions | None = None  # with a column for each state

    @property
    def history(self) -> int:
        """How many earlier frames a score reads."""
        return max(self.emissions.history, self.transitions.history if self.transitions else 0)

    def scorers(self, states: Integers, arcs: Integers) -> Scorers[Scorer]:
        return Scorers(
            self.inference,
            self.emissions.scorer(states),
            self.transitions.scorer(arcs) if self.transitions else None,
            self.starts.scorer(states) if self.starts else None,
        )

    def take(self, states: Integers, arcs: Integers) -> Model[TableT]:
        """Return the model of only these states and arcs, which are those of whole classes."""
        return Model(
            self.inference,
            self.emissions.take(states),
            self.transitions.take(arcs) if self.transitions else None,
            self.starts.take(states) if self.starts else None,
        )

    @staticmethod
    def concatenate(parts: Sequence[Model[TableT]]) -> Model[TableT]:
        def joined(tables: list[Transitions | None]) -> Transitions | None:
            present = [table for table in tables if table]
            return present[0].concatenate(present) if present else None

        return Model(
            parts[0].inference,
            parts[0].emissions.concatenate([part.emissions for part in parts]),
            joined([part.transitions for part in parts]),
            joined([part.starts for part in parts]),
        )

    def empty_statistics(self: Model[TrainableT]) -> Statistics:
        tables: dict[str, TrainableTable | None] = {
            "emissions": self.emissions,
            "transitions": self.transitions,
            "starts": self.starts,
        }
        return {name: table.empty_statistics() for name, table in tables.items() if table}

    def update(self: Model[TrainableT], statistics: Statistics) -> Model[TrainableT]:
        """Re-estimate each table that has statistics, and keep the others."""
        tables = {name: getattr(self, name).update(sums) for name, sums in statistics.items()}
        return replace(self, **tables)


# The summed statistics of a model's tables, by the name of each table's field.
Statistics = dict[str, Floats]
