"""A state graph for each class over shared tables, and the passes that classify with them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Generic, NamedTuple

import numpy as np

from .._data.scaling import Scaling
from .._data.sequences import Chunk, Sequences
from .._data.survey import TrainingSet
from .._tables.protocol import Scorer
from .._utils.memory import keep_freed_memory
from .._utils.ragged import by_class, runs
from .._utils.threads import serial_blas
from .._utils.typing import Floats, Integers
from ..trellis import Graph, _passes
from ..trellis._public import Problem
from ..trellis._topology import Layout, Topology
from .bounds import Bounds
from .model import Model, Scorers, TableT
from .pace import pace_corrections
from .shards import map_batches
from .workers import Batch, Workers, worker_pool

_SCORES_PER_CHUNK = 2**18
_STATES_PER_PART = 2**7
_MOST_FORWARD_VALUES = 2**21  # of a chunk's sequences, over all the parts
_FRAMES_PER_BATCH = 2**14
# Precision is chosen as if for this many frames, so that it doesn't depend on the batch.
_TYPICAL_N_FRAMES = 2**11


class Scores(NamedTuple):
    """Two tables of shape (n_sequences, n_classes), which differ only for short sequences."""

    own: Floats  # a class whose end can't be reached may end anywhere
    comparable: Floats  # if any class's end can't be reached, all may end anywhere


def _frames_per_batch(n_arcs: int, n_features: int) -> int:
    """Return how many frames to pass through one class at once."""
    return min(_FRAMES_PER_BATCH, 2 * _SCORES_PER_CHUNK // max(n_arcs, n_features))


class _Part(NamedTuple):
    """Some classes side by side, ready to score frames."""

    states: Integers
    scorers: Scorers[Scorer]
    graph: Graph


@dataclass(frozen=True, eq=False)
class ClassModels(Generic[TableT]):
    """Everything that a fitted classifier scores with. Classes lie one after another."""

    scaling: Scaling
    topologies: list[Topology]
    end_state: str
    model: Model[TableT]
    bounds: Bounds | None = None  # on each frame's score
    offsets: Floats | None = None  # (n_classes,): added to each frame's score
    log_lengths: Floats | None = None  # (n_classes,): typical, for ``pace_corrections``

    @cached_property
    def plain(self) -> ClassModels[TableT]:
        """The same models with their raw scores: not bounded, offset or corrected for pace."""
        return replace(self, bounds=None, offsets=None, log_lengths=None)

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.topologies)

    @property
    def first_state(self) -> Integers:
        return self.layout.first_state

    @cached_property
    def graphs(self) -> list[Graph]:
        distinct = {id(topology): topology for topology in self.topologies}
        graphs = {key: topology.graph(self.end_state) for key, topology in distinct.items()}
        return [graphs[id(topology)] for topology in self.topologies]

    def columns(self, label: int) -> tuple[Integers, Integers]:
        """Return the states and the arcs of one class."""
        first_state, first_arc = self.layout.first_state, self.layout.first_arc
        return np.arange(*first_state[label : label + 2]), np.arange(*first_arc[label : label + 2])

    def batches(self, sequences: Sequences, labels: Integers, weights: Floats) -> list[Batch]:
        """Send each sequence through the class that its label names; a class is a group."""
        batches = []
        for own in by_class(labels):
            label, chosen = int(labels[own[0]]), sequences[own]
            graph, (states, arcs) = self.graphs[label], self.columns(label)
            for part in chosen.batches(_frames_per_batch(len(arcs), sequences.n_features)):
                batches.append(Batch(chosen[part], weights[own[part]], graph, states, arcs, label))
        return batches

    def workers(self, data: TrainingSet, n_jobs: int | None) -> AbstractContextManager[Workers]:
        """Hand out the training data, each sequence with the graph of its class."""
        batches = self.batches(data.sequences, data.labels, data.weights)
        return worker_pool(batches, self.scaling, self.model.history, n_jobs)

    @cached_property
    def _pace_corrections(self) -> Floats | None:
        if self.log_lengths is None:
            return None
        return pace_corrections(self.topologies, self.model.transitions, self.log_lengths)

    def _part(self, classes: Integers) -> _Part:
        states, arcs = self.layout.columns(classes)
        scorers = self.model.scorers(states, arcs)
        if self.bounds:  # only raw scores need to be exact
            scorers = scorers.bridging().approximated(_TYPICAL_N_FRAMES)
        graphs = [self.graphs[label] for label in classes]
        graph = scorers.with_starts(Graph.union(graphs) if len(graphs) > 1 else graphs[0])
        if self._pace_corrections is not None:
            corrections = self._pace_corrections[arcs[graph.arc_columns]]
            graph = graph._replace(log_weights=graph.log_weights + corrections)
        return _Part(states, scorers, graph)

    @cached_property
    def _single_classes(self) -> dict[int, _Part]:
        return {}

    def _alone(self, label: int) -> _Part:
        if label not in self._single_classes:
            self._single_classes[label] = self._part(np.array([label]))
        return self._single_classes[label]

    @cached_property
    def _whole(self) -> _Part:
        return self._part(np.arange(len(self.topologies)))

    @cached_property
    def _parts(self) -> list[_Part]:
        """Runs of classes that are scored in turn, since all together would leave the cache."""
        return [self._part(run) for run in by_class(self.first_state[:-1] // _STATES_PER_PART)]

    @property
    def scorers(self) -> Scorers[Scorer]:
        """The scorers of all the classes' states and arcs."""
        return self._whole.scorers

    @property
    def graph(self) -> Graph:
        """All the classes' graphs side by side, with their start probabilities."""
        return self._whole.graph

    def frame_scores(self, chunk: Chunk) -> Floats:
        """Return the score of each scaled frame in each state, (n_frames, n_all_states)."""
        scores = self._bounded_scores(self._whole, chunk)
        if self.offsets is not None:
            scores += self.offsets.repeat(self.layout.n_states)
        return scores

    def _bounded_scores(self, part: _Part, chunk: Chunk) -> Floats:
        scores = part.scorers.emissions.score(chunk)
        if self.bounds:
            self.bounds.apply(scores, chunk, self.model.history)
        return scores

    def _problem(self, part: _Part, chunk: Chunk) -> Problem:
        tables = self._bounded_scores(part, chunk), part.scorers.arc_scores(chunk)
        return Problem(part.graph, *tables, chunk.offsets)

    @property
    def frames_per_chunk(self) -> int:
        """How many frames to give ``frame_scores`` at once, so that they stay in the cache."""
        return self._frames_per_chunk(self._whole)

    def _frames_per_chunk(self, part: _Part) -> int:
        widest = max(len(part.states), len(self.scaling.center))
        if self.model.transitions is not None and self.model.transitions.history:
            widest = max(widest, len(part.graph.sources))
        return max(256, _SCORES_PER_CHUNK // widest)

    def advance(self, chunk: Chunk, state: Floats | None = None) -> Floats:
        """Carry every class's nodes over a scaled chunk; return (n_sequences, n_all_states)."""
        best, values = self.model.inference == "viterbi", []
        for part in self._parts:
            own = None if state is None else state.take(part.states, axis=1)
            values.append(_passes.advance(*self._problem(part, chunk), own, best))
        state = np.concatenate(values, axis=1)
        if self.offsets is not None:  # the same on every path, so once will do for all the frames
            state += chunk.lengths[:, None] * self.offsets.repeat(self.layout.n_states)
        return state

    @cached_property
    def _log_end(self) -> Floats:
        return np.concatenate([graph.log_end for graph in self.graphs])

    def finish(self, state: Floats, free_end: bool = False) -> Scores:
        """Turn what ``advance`` returned into a score for each class."""
        firsts, best = self.first_state[:-1], self.model.inference == "viterbi"
        log_end = 0.0 if free_end else self._log_end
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
        max_frames = min(map(self._frames_per_chunk, self._parts))
        max_sequences = max(1, _MOST_FORWARD_VALUES // int(self.first_state[-1]))
        history = self.model.history
        keep_freed_memory()

        def score(batch: Sequences) -> Scores:
            state = None
            for piece in batch.pieces(max_frames):
                state = self.advance(self.scaling.pack(piece, history), state)
            assert state is not None
            return self.finish(state)

        if len(cuts := sequences.batches(max_frames, max_sequences)) == 1:
            return score(sequences)
        parts = map_batches(score, [sequences[cut] for cut in cuts], history=history, n_jobs=n_jobs)
        return Scores(*map(np.concatenate, zip(*parts, strict=True)))

    @serial_blas
    def align(
        self, sequences: Sequences, labels: Integers, n_jobs: int | None = 1
    ) -> list[Integers]:
        """Return each sequence's best path through the class that its label names."""
        order, history = labels.argsort(kind="stable"), self.model.history

        def trace(batch: Sequences, classes: Integers) -> list[Integers]:
            chunk, paths = self.scaling.pack(batch, history), []
            for first, stop in pairwise(runs(classes).tolist()):
                problem = self._problem(self._alone(int(classes[first])), chunk.part(first, stop))
                nodes = _passes.best_paths(*problem, lenient=True).nodes
                paths += [nodes[start:end] for start, end in pairwise(problem.offsets.tolist())]
            return paths

        ordered, n_arcs = sequences[order], np.diff(self.layout.first_arc).max()
        cuts = ordered.batches(_frames_per_batch(n_arcs, sequences.n_features))
        batches, classes = [ordered[cut] for cut in cuts], [labels[order[cut]] for cut in cuts]
        traced = map_batches(trace, batches, classes, history=history, n_jobs=n_jobs)
        paths = list(chain.from_iterable(traced))
        return [paths[place] for place in order.argsort().tolist()]

    def take(self, classes: Integers) -> ClassModels[TableT]:
        """Return the models of these classes, in this order."""
        topologies = [self.topologies[label] for label in classes]
        model = self.model.take(*self.layout.columns(classes))
        offsets = None if self.offsets is None else self.offsets[classes]
        log_lengths = None if self.log_lengths is None else self.log_lengths[classes]
        return replace(
            self,
            topologies=topologies,
            model=model,
            offsets=offsets,
            log_lengths=log_lengths,
        )

    @staticmethod
    def concatenate(parts: Sequence[ClassModels[TableT]]) -> ClassModels[TableT]:
        """Join models that share their scaling. Their offsets are not comparable, and go."""
        topologies = [topology for part in parts for topology in part.topologies]
        model = Model.concatenate([part.model for part in parts])
        return replace(parts[0], topologies=topologies, model=model, offsets=None, log_lengths=None)
