"""Re-estimation: one accumulator, and the loop around it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._data.sequences import Chunk
from .._utils.progress import progress
from .._utils.typing import Booleans, Floats, Integers
from ..trellis import Graph
from ..trellis._passes import NO_ARC_SCORES, best_paths
from ..trellis._public import posteriors_of, split_problem
from .workers import Batch, Task, Workers

# Names the column that each frame should take, to start from a segmentation.
Guide = Callable[[Chunk, Batch], Integers]
_OFF_GUIDE = -40.0  # not -inf: a graph may be unable to follow


class Model(NamedTuple):
    """The tables that a graph's columns point into (see ``_emissions.protocol``).

    With transitions, paths are summed, and training is Baum-Welch. Without, arcs are free,
    only the best path counts, and training is Viterbi segmentation.
    """

    emissions: Any
    transitions: Any = None
    starts: Any = None  # Transitions with a column for each state, added to a graph's log_start

    @property
    def history(self) -> int:
        return int(max(table.history for table in self.tables))

    @property
    def tables(self) -> list[Any]:
        return [table for table in self if table is not None]

    def scorers(self, states: Integers, arcs: Integers) -> list[Any]:
        """Return a scorer for each table, of the columns that a batch uses."""
        columns = (states, arcs, states)
        return [table.scorer(used) for table, used in zip(self.tables, columns, strict=False)]

    def update(self, statistics: list[Floats]) -> Model:
        tables = zip(self.tables, statistics, strict=True)
        return Model(*(table.update(sums) for table, sums in tables))


class Expectation(NamedTuple):
    """What a pass over the data found."""

    scores: Floats  # (n_groups,): the weighted sum of the sequences' scores
    statistics: list[Floats]  # for each table
    groups: list[Integers]  # for each table, the group of each row; -1 where none used it


class Trained(NamedTuple):
    model: Model
    loss_curve: list[float]  # minus the mean score of a frame, going into each pass
    converged: bool


def with_starts(graph: Graph, log_starts: Floats) -> Graph:
    return graph._replace(log_start=graph.log_start + log_starts[graph.node_columns])


def accumulate(
    chunk: Chunk, batch: Batch, scorers: list[Any], guide: Guide | None = None
) -> tuple[Floats, list[Floats]]:
    """Return each sequence's score, and each scorer's statistics under the batch's weights."""
    tables, memories = zip(*(scorer.evaluate(chunk) for scorer in scorers), strict=True)
    scores = tables[0]
    if guide is not None:
        scores = np.where(
            guide(chunk, batch)[:, None] == np.arange(scores.shape[1]), 0.0, _OFF_GUIDE
        )
    arc_scores = tables[1] if len(tables) > 1 else NO_ARC_SCORES
    problems = list(split_problem(batch.graph, scores, arc_scores, chunk.offsets))
    if len(tables) > 2:
        problems = [p._replace(graph=with_starts(p.graph, tables[2][0])) for p in problems]

    if len(tables) == 1:
        paths = [best_paths(*problem, lenient=True) for problem in problems]
        totals = np.concatenate([path.scores for path in paths])
        taken = [p.graph.node_columns[path.nodes] for p, path in zip(problems, paths, strict=True)]
        posteriors = [np.zeros(scores.shape)]
        frame_weights = batch.weights.repeat(chunk.lengths)
        posteriors[0][np.arange(len(scores)), np.concatenate(taken)] = frame_weights
    else:
        found = posteriors_of(problems, batch.weights, lenient=True, by_frame=len(arc_scores) > 1)
        totals, posteriors = found.scores, [found.states, found.arcs]
        if len(tables) > 2:
            columns = np.concatenate([problem.graph.node_columns for problem in problems])
            posteriors.append(np.bincount(columns, found.starts, scores.shape[1])[None])
    parts = zip(scorers, memories, posteriors, strict=True)
    return totals, [scorer.gather(chunk, memory, weights) for scorer, memory, weights in parts]


class _Share(NamedTuple):
    """What some of one group's batches add to an ``Expectation``."""

    group: int
    score: float
    parts: list[tuple[Integers, Floats]]  # for each table, some rows and their statistics


def _accumulate_rows(
    chunk: Chunk, batch: Batch, scorers: list[Any] | Model, guide: Guide | None
) -> _Share:
    if isinstance(scorers, Model):
        scorers = scorers.scorers(batch.states, batch.arcs)
    totals, statistics = accumulate(chunk, batch, scorers, guide)
    parts = [(scorer.rows, sums) for scorer, sums in zip(scorers, statistics, strict=True)]
    return _Share(batch.group, float(batch.weights @ totals), parts)


def _add_up(shares: Iterable[_Share], shapes: list[tuple[int, ...]], n_groups: int) -> Expectation:
    scores, statistics = np.zeros(n_groups), [np.zeros(shape) for shape in shapes]
    groups: list[Integers] = [np.full(len(sums), -1) for sums in statistics]
    for group, score, parts in shares:
        scores[group] += score
        for total, owners, (rows, sums) in zip(statistics, groups, parts, strict=True):
            total[rows] += sums
            owners[rows] = group
    return Expectation(scores, statistics, groups)


def _merge(shapes: list[tuple[int, ...]], shares: Iterator[_Share]) -> _Share:
    first, second = next(shares), next(shares, None)
    if second is None:
        return first
    found = _add_up(chain([first, second], shares), shapes, first.group + 1)
    used: list[Integers] = [(owners >= 0).nonzero()[0] for owners in found.groups]
    parts = [(rows, sums[rows]) for rows, sums in zip(used, found.statistics, strict=True)]
    return _Share(first.group, found.scores[-1], parts)


def expect(
    model: Model, workers: Workers, active: Booleans | None = None, guide: Guide | None = None
) -> Expectation:
    """Add up the statistics of the active groups' batches, always in the same order."""
    batches = workers.batches
    n_groups = 1 + max(batch.group for batch in batches)
    # Where every batch draws its own states from one pool, the pool is the less to send.
    is_pooled = n_groups == 1 and batches[0].states is not batches[-1].states

    def tasks() -> Iterator[Task]:
        last = None
        for index, batch in enumerate(batches):
            if active is None or active[batch.group]:
                if last is None or batch.states is not last.states or batch.arcs is not last.arcs:
                    scorers = model if is_pooled else model.scorers(batch.states, batch.arcs)
                    last = batch
                yield index, (scorers, guide)

    shapes = [table.empty_statistics().shape for table in model.tables]
    shares = workers.fold(_accumulate_rows, tasks(), partial(_merge, shapes))
    return _add_up(shares, shapes, n_groups)


def train(model: Model, workers: Workers, max_iter: int, tol: float, verbose: int = 0) -> Trained:
    """Re-estimate until no group gains ``tol`` a frame. With ``tol=0``, make every pass.

    A conditional score need not climb under this update, so a group whose score has fallen
    ends with the best parameters that it had.
    """
    batches = workers.batches
    frames = [batch.weights @ batch.sequences.lengths for batch in batches]
    n_frames = np.bincount([batch.group for batch in batches], frames)
    active = n_frames > 0
    scores, best_scores = np.full((2, len(active)), -np.inf)
    loss_curve: list[float] = []
    for iteration in progress(range(max_iter), "Re-estimating", verbose):
        found = expect(model, workers, active)
        if iteration == 0:
            groups = found.groups
            latest = best = found.statistics
        else:
            is_best = active & (found.scores >= best_scores)
            best_scores = np.where(is_best, found.scores, best_scores)
            best = _choose(is_best, groups, latest, best)
            latest = _choose(active, groups, found.statistics, latest)
        gains = found.scores - scores
        scores = np.where(active, found.scores, scores)
        loss_curve.append(float(-scores[n_frames > 0].sum() / n_frames.sum()))
        if tol > 0:
            active = active & (gains >= tol * n_frames)
        if iteration + 1 == max_iter or not active.any():
            model = model.update(_choose(scores < best_scores, groups, best, latest))
            break
        model = model.update(latest)
    return Trained(model, loss_curve, not active.any())


def _choose(
    chosen: Booleans, groups: list[Integers], these: list[Floats], those: list[Floats]
) -> list[Floats]:
    """Take the chosen groups' rows from these statistics, and the others' from those."""
    if chosen.all() or not chosen.any():
        return these if chosen.all() else those
    tables = zip(groups, these, those, strict=True)
    return [np.where(chosen[rows, None], this, that) for rows, this, that in tables]
