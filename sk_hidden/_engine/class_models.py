"""A state graph for each class over shared tables, and the passes that classify with them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Generic, NamedTuple

import numpy as np

from .._data.scaling import Scaling
from .._data.sequences import Chunk, Sequences
from .._data.survey import TrainingSet
from .._tables.protocol import Scorer
from .._utils.memory import keep_freed_memory
from .._utils.ragged import by_class
from .._utils.threads import serial_blas
from .._utils.typing import Floats, Integers
from ..trellis import Graph, _passes
from ..trellis._public import Problem, finish
from ..trellis._topology import Layout, Topology
from .bounds import Bounds
from .model import Model, Scorers, TableT
from .shards import map_batches
from .workers import Batch, Result, Workers, worker_pool

_SCORES_PER_CHUNK = 2**17
_FRAMES_PER_BATCH = 2**14
# Precision is chosen as if for this many frames, so that it doesn't depend on the batch.
TYPICAL_N_FRAMES = 2**11


class Scores(NamedTuple):
    """Two tables of shape (n_sequences, n_classes), which differ only for short sequences."""

    own: Floats  # a class whose end can't be reached may end anywhere
    comparable: Floats  # if any class's end can't be reached, all may end anywhere


@dataclass(frozen=True, eq=False)
class ClassModels(Generic[TableT]):
    """Everything that a fitted classifier scores with. Classes lie one after another."""

    scaling: Scaling
    topologies: list[Topology]
    end_state: str
    model: Model[TableT]
    bounds: Bounds | None = None  # on each frame's score
    offsets: Floats | None = None  # (n_classes,): added to each frame's score

    @cached_property
    def plain(self) -> ClassModels[TableT]:
        """The same models with their raw scores: neither bounded nor offset."""
        return replace(self, bounds=None, offsets=None)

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
            widest = max(len(arcs), sequences.n_features)
            for part in chosen.batches(min(_FRAMES_PER_BATCH, 4 * _SCORES_PER_CHUNK // widest)):
                batches.append(Batch(chosen[part], weights[own[part]], graph, states, arcs, label))
        return batches

    def workers(self, data: TrainingSet, n_jobs: int | None) -> AbstractContextManager[Workers]:
        """Hand out the training data, each sequence with the graph of its class."""
        batches = self.batches(data.sequences, data.labels, data.weights)
        return worker_pool(batches, self.scaling, self.model.history, n_jobs)

    @cached_property
    def scorers(self) -> Scorers[Scorer]:
        """The scorers of all the classes' states and arcs. Only raw scores need to be exact."""
        scorers = self.model.scorers(*self.layout.columns(np.arange(len(self.topologies))))
        return scorers.approximated(TYPICAL_N_FRAMES) if self.bounds else scorers

    @cached_property
    def graph(self) -> Graph:
        """All the classes' graphs side by side, with their start probabilities."""
        return self.scorers.with_starts(Graph.union(self.graphs))

    def frame_scores(self, chunk: Chunk) -> Floats:
        """Return the score of each scaled frame in each state, (n_frames, n_all_states)."""
        scores = self._bounded(self.scorers.emissions.score(chunk), chunk)
        if self.offsets is not None:
            scores += self.offsets.repeat(self.layout.n_states)
        return scores

    def _bounded(self, scores: Floats, chunk: Chunk) -> Floats:
        if self.bounds:
            self.bounds.apply(scores, chunk, self.model.history)
        return scores

    @cached_property
    def frames_per_chunk(self) -> int:
        """How many frames to score at once, so that their tables stay in the cache."""
        widest = max(int(self.first_state[-1]), len(self.scaling.center))
        if self.model.transitions is not None and self.model.transitions.history:
            widest = max(widest, int(self.layout.first_arc[-1]))
        return max(256, _SCORES_PER_CHUNK // widest)

    def advance(self, chunk: Chunk, state: Floats | None = None) -> Floats:
        """Carry every class's nodes over a scaled chunk; return (n_sequences, n_all_states)."""
        tables = self.frame_scores(chunk), self.scorers.arc_scores(chunk)
        best = self.model.inference == "viterbi"
        return _passes.advance(self.graph, *tables, chunk.offsets, state, best)

    def finish(self, state: Floats, free_end: bool = False) -> Scores:
        """Turn what ``advance`` returned into a score for each class."""
        firsts, best = self.first_state[:-1], self.model.inference == "viterbi"
        log_end = 0.0 if free_end else self.graph.log_end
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
        max_frames, history = self.frames_per_chunk, self.model.history
        keep_freed_memory()

        def score(batch: Sequences) -> Scores:
            state = None
            for piece in batch.pieces(max_frames):
                state = self.advance(self.scaling.pack(piece, history), state)
            assert state is not None
            return self.finish(state)

        if len(cuts := sequences.batches(max_frames)) == 1:
            return score(sequences)
        parts = map_batches(score, [sequences[cut] for cut in cuts], history=history, n_jobs=n_jobs)
        return Scores(*map(np.concatenate, zip(*parts, strict=True)))

    def own_scores(self, sequences: Sequences, labels: Integers, n_jobs: int | None = 1) -> Floats:
        """Return each sequence's score, with no offset, in the class that its label names."""

        def score(problem: Problem) -> Floats:
            best = self.model.inference == "viterbi"
            state = _passes.advance(*problem, None, best)
            return finish(state, problem.graph, best=best, lenient=True)

        return np.array(self._by_own_class(score, sequences, labels, n_jobs))

    def align(
        self, sequences: Sequences, labels: Integers, n_jobs: int | None = 1
    ) -> list[Integers]:
        """Return each sequence's best path through the class that its label names."""

        def trace(problem: Problem) -> list[Integers]:
            return np.split(_passes.best_paths(*problem, lenient=True).nodes, problem.offsets[1:-1])

        return self._by_own_class(trace, sequences, labels, n_jobs)

    @serial_blas
    def _by_own_class(
        self,
        solve: Callable[[Problem], Iterable[Result]],
        sequences: Sequences,
        labels: Integers,
        n_jobs: int | None,
    ) -> list[Result]:
        """Pass each sequence through only the class that its label names."""

        def run(batch: Sequences, label: int) -> Iterable[Result]:
            scorers = self.model.scorers(*self.columns(label))
            graph = scorers.with_starts(self.graphs[label])
            chunk = self.scaling.pack(batch, self.model.history)
            scores = self._bounded(scorers.emissions.score(chunk), chunk)
            return solve(Problem(graph, scores, scorers.arc_scores(chunk), chunk.offsets))

        batches = self.batches(sequences, labels, np.ones(len(labels)))
        parts, groups = [b.sequences for b in batches], [b.group for b in batches]
        solved = map_batches(run, parts, groups, history=self.model.history, n_jobs=n_jobs)
        results = list(chain.from_iterable(solved))
        return [results[place] for place in labels.argsort(kind="stable").argsort()]

    def take(self, classes: Integers) -> ClassModels[TableT]:
        """Return the models of these classes, in this order."""
        topologies = [self.topologies[label] for label in classes]
        model = self.model.take(*self.layout.columns(classes))
        offsets = None if self.offsets is None else self.offsets[classes]
        return replace(self, topologies=topologies, model=model, offsets=offsets)

    @staticmethod
    def concatenate(parts: Sequence[ClassModels[TableT]]) -> ClassModels[TableT]:
        """Join models that share their scaling. Their offsets are not comparable, and go."""
        topologies = [topology for part in parts for topology in part.topologies]
        model = Model.concatenate([part.model for part in parts])
        return replace(parts[0], topologies=topologies, model=model, offsets=None)
