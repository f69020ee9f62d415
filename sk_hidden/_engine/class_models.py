"""A state graph for each class over shared tables, and the passes that classify with them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._data.scaling import Scaling
from .._data.sequences import Chunk, Sequences
from .._data.survey import TrainingSet
from .._utils.ragged import by_class, members, offsets_of
from .._utils.threads import ordered_map, serial_blas
from .._utils.typing import Floats, Integers
from ..trellis import Graph, _passes
from ..trellis._topology import Topology
from .training import Model, with_starts
from .workers import Batch, Workers, hire

_SCORES_PER_CHUNK = 2**17
_FRAMES_PER_BATCH = 2**14


class Scores(NamedTuple):
    """Two tables of shape (n_sequences, n_classes), which differ only for short sequences."""

    own: Floats  # a class whose end can't be reached may end anywhere
    comparable: Floats  # if any class's end can't be reached, all may end anywhere


@dataclass(frozen=True, eq=False)
class ClassModels:
    """Everything that a fitted classifier scores with. Classes lie one after another."""

    scaling: Scaling
    topologies: list[Topology]
    end_state: str
    model: Model

    @cached_property
    def first_state(self) -> Integers:
        return offsets_of(np.array([topology.n_states for topology in self.topologies]))

    @cached_property
    def first_arc(self) -> Integers:
        return offsets_of(np.array([len(topology.sources) for topology in self.topologies]))

    @cached_property
    def graphs(self) -> list[Graph]:
        distinct = {id(topology): topology for topology in self.topologies}
        graphs = {key: topology.graph(self.end_state) for key, topology in distinct.items()}
        return [graphs[id(topology)] for topology in self.topologies]

    def columns(self, label: int) -> tuple[Integers, Integers]:
        """Return the states and the arcs of one class."""
        states, arcs = (
            np.arange(first[label], first[label + 1])
            for first in (self.first_state, self.first_arc)
        )
        return states, arcs

    def batches(self, sequences: Sequences, labels: Integers, weights: Floats) -> list[Batch]:
        """Send each sequence through the class that its label names; a class is a group."""
        batches = []
        for own in by_class(labels):
            label, chosen = int(labels[own[0]]), sequences[own]
            graph, (states, arcs) = self.graphs[label], self.columns(label)
            widest = max(len(arcs), sequences.n_features)
            for part in chosen.batches(min(_FRAMES_PER_BATCH, 4 * _SCORES_PER_CHUNK // widest)):
                batches.append(Batch(chosen[part], weights[own[part]], graph, states, arcs, label))
        return batches

    def workers(self, data: TrainingSet, n_jobs: int | None) -> AbstractContextManager[Workers]:
        """Hand out the training data, each sequence with the graph of its class."""
        batches = self.batches(data.sequences, data.labels, data.weights)
        return hire(batches, self.scaling, self.model.history, n_jobs)

    def _ready(self, graph: Graph, states: Integers, arcs: Integers) -> tuple[Graph, list[Any]]:
        """Return the graph with its start weights, and the scorers of its nodes and arcs."""
        scorers = self.model.scorers(states, arcs)
        if self.model.starts is not None:
            graph = with_starts(graph, scorers.pop().log_probabilities)
        return graph, scorers

    @cached_property
    def _side_by_side(self) -> tuple[Graph, list[Any]]:
        columns = np.arange(self.first_state[-1]), np.arange(self.first_arc[-1])
        return self._ready(Graph.union(self.graphs), *columns)

    def advance(self, chunk: Chunk, state: Floats | None = None) -> Floats:
        """Carry every class's nodes over a scaled chunk; return (n_sequences, n_all_states)."""
        graph, scorers = self._side_by_side
        tables = _tables(scorers, chunk)
        return _passes.advance(graph, *tables, chunk.offsets, state, self.model.transitions is None)

    def finish(self, state: Floats, free_end: bool = False) -> Scores:
        """Turn what ``advance`` returned into a score for each class."""
        firsts, best = self.first_state[:-1], self.model.transitions is None
        log_end = 0.0 if free_end else self._side_by_side[0].log_end
        ended = _passes.finish(state + log_end, firsts, best)
        is_short = ended == -np.inf
        if not is_short.any():
            return Scores(ended, ended)
        free = _passes.finish(state, firsts, best)
        any_short = is_short.any(axis=1, keepdims=True)
        return Scores(np.where(is_short, free, ended), np.where(any_short, free, ended))

    @serial_blas
    def scores(self, sequences: Sequences, n_jobs: int | None = 1) -> Scores:
        """Score scaled frames against every class, a chunk at a time."""
        widest = max(self._side_by_side[0].n_nodes, sequences.n_features)
        if self.model.transitions is not None and self.model.transitions.history:
            widest = max(widest, self.first_arc[-1])
        max_frames, history = max(256, _SCORES_PER_CHUNK // widest), self.model.history

        def score(batch: slice) -> Scores:
            state = None
            for piece in sequences[batch].pieces(max_frames):
                state = self.advance(self.scaling.pack(piece, history), state)
            assert state is not None
            return self.finish(state)

        batches = sequences.batches(max_frames)
        if len(batches) == 1:
            return score(batches[0])
        return Scores(*map(np.concatenate, zip(*ordered_map(score, batches, n_jobs), strict=True)))

    @serial_blas
    def align(
        self, sequences: Sequences, labels: Integers, n_jobs: int | None = 1
    ) -> list[Integers]:
        """Return each sequence's best path through the class that its label names."""

        def trace(batch: Batch) -> list[Integers]:
            graph, scorers = self._ready(self.graphs[batch.group], batch.states, batch.arcs)
            chunk = self.scaling.pack(batch.sequences, self.model.history)
            paths = _passes.best_paths(graph, *_tables(scorers, chunk), chunk.offsets, lenient=True)
            return np.split(paths.nodes, chunk.offsets[1:-1])

        batches = self.batches(sequences, labels, np.ones(len(labels)))
        paths = [path for traced in ordered_map(trace, batches, n_jobs) for path in traced]
        return [paths[place] for place in labels.argsort(kind="stable").argsort()]

    def take(self, classes: Integers) -> ClassModels:
        """Return the models of these classes, in this order."""
        states, arcs = (members(first, classes)[0] for first in (self.first_state, self.first_arc))
        tables = zip(self.model.tables, (states, arcs, states), strict=False)
        return replace(
            self,
            topologies=[self.topologies[label] for label in classes],
            model=Model(*(table.take(columns) for table, columns in tables)),
        )

    @staticmethod
    def concatenate(parts: Sequence[ClassModels]) -> ClassModels:
        """Join models that share their scaling."""
        kinds = zip(*(part.model.tables for part in parts), strict=True)
        return replace(
            parts[0],
            topologies=[topology for part in parts for topology in part.topologies],
            model=Model(*(type(tables[0]).concatenate(tables) for tables in kinds)),
        )


def _tables(scorers: list[Any], chunk: Chunk) -> tuple[Floats, Floats]:
    """Return the frame scores and the arc scores."""
    arc_scores = scorers[1].score(chunk) if len(scorers) > 1 else _passes.NO_ARC_SCORES
    return scorers[0].score(chunk), arc_scores
