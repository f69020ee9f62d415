"""One pass over the data, for any graph and for weights of any sign."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from .._data.sequences import Chunk
from .._tables.protocol import TrainableScorer, TrainableTable
from .._utils.typing import Booleans, Floats, Integers
from ..trellis._passes import best_paths
from ..trellis._public import Problem, posteriors_of, split_problem
from .model import Model, Scorers, Statistics
from .workers import Batch, Task, Workers

# Names the column that each frame should take, to start from a segmentation.
Guide = Callable[[Chunk, Batch], Integers]
_OFF_GUIDE = -40.0  # not -inf, because a graph may be unable to follow the guide


class Expectation(NamedTuple):
    """What a pass over the data found."""

    scores: Floats  # (n_groups,): the weighted sum of the sequences' scores
    statistics: Statistics
    groups: dict[str, Integers]  # for each table, the group of each row; -1 where none used it

    def choose(self, chosen: Booleans, these: Statistics, those: Statistics) -> Statistics:
        """Take the chosen groups' rows from these statistics, and all other rows from those."""
        is_chosen = np.append(chosen, False)
        return {
            name: np.where(is_chosen[groups, None], these[name], those[name])
            for name, groups in self.groups.items()
        }


class Partial(NamedTuple):
    """The statistics of some rows of one table."""

    rows: Integers
    sums: Floats


def accumulate(
    chunk: Chunk, batch: Batch, scorers: Scorers[TrainableScorer], guide: Guide | None = None
) -> tuple[Floats, dict[str, Partial]]:
    """Return each sequence's score, and each table's statistics under the batch's weights."""
    emissions, transitions, starts = scorers.emissions, scorers.transitions, scorers.starts
    scores, memory = emissions.evaluate(chunk)
    if guide is not None:
        is_guided = guide(chunk, batch)[:, None] == np.arange(scores.shape[1])
        scores = np.where(is_guided, 0.0, _OFF_GUIDE)
    arc_scores = scorers.arc_scores(chunk)
    problems = [
        problem._replace(graph=scorers.with_starts(problem.graph))
        for problem in split_problem(batch.graph, scores, arc_scores, chunk.offsets)
    ]

    parts = {}
    if scorers.inference == "viterbi":
        totals, columns = _best_columns(problems)
        posteriors = np.zeros(scores.shape)
        posteriors[np.arange(len(scores)), columns] = batch.weights.repeat(chunk.lengths)
    else:
        found = posteriors_of(problems, batch.weights, lenient=True, by_frame=len(arc_scores) > 1)
        totals, posteriors = found.scores, found.states
        if transitions:
            sums = transitions.gather(chunk, None, found.arcs)
            parts["transitions"] = Partial(transitions.rows, sums)
        if starts:
            columns = np.concatenate([problem.graph.node_columns for problem in problems])
            counts = np.bincount(columns, found.starts, scores.shape[1]).astype(float)
            parts["starts"] = Partial(starts.rows, starts.gather(chunk, None, counts[None]))
    parts["emissions"] = Partial(emissions.rows, emissions.gather(chunk, memory, posteriors))
    return totals, parts


def _best_columns(problems: list[Problem]) -> tuple[Floats, Integers]:
    """Return the score of each best path, and the column that each frame takes on it."""
    paths = [best_paths(*problem, lenient=True) for problem in problems]
    taken = [p.graph.node_columns[path.nodes] for p, path in zip(problems, paths, strict=True)]
    return np.concatenate([path.scores for path in paths]), np.concatenate(taken)


class _Share(NamedTuple):
    """What some of one group's batches add to an ``Expectation``."""

    group: int
    score: float
    parts: dict[str, Partial]


def _scorers(
    model: Model[TrainableTable], batch: Batch, n_frames: float
) -> Scorers[TrainableScorer]:
    scorers = model.scorers(batch.states, batch.arcs).approximated(n_frames)
    return cast("Scorers[TrainableScorer]", scorers)


def _accumulate_share(
    chunk: Chunk,
    batch: Batch,
    source: Scorers[TrainableScorer] | Model[TrainableTable],
    n_frames: float,
    guide: Guide | None,
) -> _Share:
    scorers = _scorers(source, batch, n_frames) if isinstance(source, Model) else source
    totals, parts = accumulate(chunk, batch, scorers, guide)
    return _Share(batch.group, float(batch.weights @ totals), parts)


_Shapes = dict[str, tuple[int, ...]]


def _add_up(shares: Iterable[_Share], shapes: _Shapes, n_groups: int) -> Expectation:
    found = Expectation(
        np.zeros(n_groups),
        {name: np.zeros(shape) for name, shape in shapes.items()},
        {name: np.full(shape[0], -1) for name, shape in shapes.items()},
    )
    for group, score, parts in shares:
        found.scores[group] += score
        for name, (rows, sums) in parts.items():
            found.statistics[name][rows] += sums
            found.groups[name][rows] = group
    return found


def _merge(shapes: _Shapes, shares: Iterator[_Share]) -> _Share:
    first, second = next(shares), next(shares, None)
    if second is None:
        return first
    found = _add_up(chain([first, second], shares), shapes, first.group + 1)
    used = {name: np.flatnonzero(groups >= 0) for name, groups in found.groups.items()}
    parts = {name: Partial(rows, found.statistics[name][rows]) for name, rows in used.items()}
    return _Share(first.group, found.scores[-1], parts)


def expect(
    model: Model[TrainableTable],
    workers: Workers,
    active: Booleans | None = None,
    guide: Guide | None = None,
) -> Expectation:
    """Add up the statistics of the active groups' batches, always in the same order."""
    batches, n_frames = workers.batches, workers.frames_per_group
    n_groups = len(n_frames)
    # Where every batch draws its own states from one pool, it is cheaper to send the whole pool.
    is_pooled = n_groups == 1 and batches[0].states is not batches[-1].states

    def tasks() -> Iterator[Task]:
        last = None
        for index, batch in enumerate(batches):
            if active is None or active[batch.group]:
                if last is None or batch.states is not last.states or batch.arcs is not last.arcs:
                    source = model if is_pooled else _scorers(model, batch, n_frames[batch.group])
                    last = batch
                yield index, (source, n_frames[batch.group], guide)

    shapes = {name: sums.shape for name, sums in model.empty_statistics().items()}
    shares = workers.fold(_accumulate_share, tasks(), partial(_merge, shapes))
    return _add_up(shares, shapes, n_groups)
