"""Where batches of training frames stay between passes, and who works on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, groupby, tee
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from .._data.scaling import Scaling
from .._data.sequences import Chunk, Sequences
from .._utils.jobs import active_cluster
from .._utils.memory import keep_freed_memory
from .._utils.threads import ordered_map, serial_blas
from .._utils.typing import Floats, Integers
from ..trellis import Graph
from .shards import cut_shards

if TYPE_CHECKING:
    from .._utils.dask import Cluster

Result = TypeVar("Result")
Task = tuple[int, tuple[object, ...]]  # a batch's index, and the arguments for it
Merge = Callable[[Iterator[Result]], Result]

_MAX_KEPT_BYTES = 2**28
# A group has enough bundles to spread, but never so many that their results crowd the network.
_FEW_BUNDLES, _MANY_BUNDLES, _FRAMES_PER_BUNDLE = 16, 256, 2**13


class Batch(NamedTuple):
    """Sequences that are packed together, and the part of a model that they pass through."""

    sequences: Sequences
    weights: Floats  # (n_sequences,), of any sign
    graph: Graph | list[Graph]  # one for all, or one for each sequence
    states: Integers  # the states that the graph's node columns stand for
    arcs: Integers  # the arcs that its arc columns stand for
    group: int  # groups share no state, and each converges by itself


@dataclass
class StoredBatch:
    """A batch at the place where it is worked on."""

    batch: Batch
    scaling: Scaling
    history: int
    bundle: int
    keep: bool  # whether there is room to keep it packed
    chunk: Chunk | None = None

    def run(self, function: Callable[..., Result], *arguments: object) -> Result:
        chunk = self.chunk or self.scaling.pack(self.batch.sequences, self.history)
        if self.keep:
            self.chunk = chunk
        with serial_blas:
            return function(chunk, self.batch, *arguments)


class Workers:
    """Threads of this process."""

    def __init__(self, stored: list[StoredBatch], n_jobs: int | None) -> None:
        self.batches = [held.batch for held in stored]
        self._stored, self._n_jobs = stored, n_jobs

    @cached_property
    def frames_per_group(self) -> Floats:
        """The number of frames in each group, each counted as often as its weight says."""
        counts = [np.abs(batch.weights) @ batch.sequences.lengths for batch in self.batches]
        return np.bincount([batch.group for batch in self.batches], counts).astype(float)

    def map(self, function: Callable[..., Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield ``function(chunk, batch, *arguments)`` for each ``(batch index, arguments)``."""
        return ordered_map(
            lambda task: self._stored[task[0]].run(function, *task[1]), tasks, self._n_jobs
        )

    def fold(
        self, function: Callable[..., Result], tasks: Iterable[Task], merge: Merge[Result]
    ) -> Iterator[Result]:
        """Like ``map``, but merge each bundle's results where they arise, so that fewer travel."""
        tasks, again = tee(tasks)
        bundles = (self._stored[index].bundle for index, _ in again)
        for _, results in groupby(self.map(function, tasks), lambda _: next(bundles)):
            yield merge(results)


class ClusterWorkers(Workers):
    """The workers of a Dask cluster. Each shard stays there, as plain ``Workers`` of one thread."""

    def __init__(self, stored: list[StoredBatch], cluster: Cluster) -> None:
        from .._utils.dask import Shipment

        super().__init__(stored, None)
        sequences = [batch.sequences for batch in self.batches]
        bundles = np.array([held.bundle for held in stored])
        shards = cut_shards(sequences, bundles, cluster.count_threads())
        self._cluster = cluster
        self._shipments = {
            shard.start: Shipment(partial(_detach, stored[shard])) for shard in shards
        }
        self._first_of = [shard.start for shard in shards for _ in stored[shard]]

    def map(self, function: Callable[..., Result], tasks: Iterable[Task]) -> Iterator[Result]:
        return self._spread(partial(Workers.map, function=function), tasks)

    def fold(
        self, function: Callable[..., Result], tasks: Iterable[Task], merge: Merge[Result]
    ) -> Iterator[Result]:
        return self._spread(partial(Workers.fold, function=function, merge=merge), tasks)

    def _spread(
        self, method: Callable[..., Iterator[Result]], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        calls = []
        for first, own in groupby(tasks, lambda task: self._first_of[task[0]]):
            renumbered = [(index - first, arguments) for index, arguments in own]
            calls.append((partial(_run_shard, method, renumbered), self._shipments[first]))
        return chain.from_iterable(self._cluster.map(calls))


def _detach(stored: list[StoredBatch]) -> Workers:
    """Hold only the frames that these batches read, and keep them in their own dtype."""
    detached = []
    for held in stored:
        batch = held.batch._replace(sequences=held.batch.sequences.detach(held.history))
        detached.append(replace(held, batch=batch, keep=False))
    return Workers(detached, 1)


def _run_shard(
    method: Callable[..., Iterator[Result]], tasks: list[Task], shard: Workers
) -> list[Result]:
    return list(method(shard, tasks=tasks))


@contextmanager
def worker_pool(
    batches: list[Batch], scaling: Scaling, history: int, n_jobs: int | None
) -> Iterator[Workers]:
    """Hand out the batches, to be packed with ``history`` earlier frames and scaled."""
    n_frames = [int(batch.sequences.lengths.sum()) for batch in batches]
    stored, n_values = [], 0
    for batch, size, bundle in zip(batches, n_frames, _bundles(batches, n_frames), strict=True):
        n_values += size * (batch.sequences.n_features + 2)
        stored.append(StoredBatch(batch, scaling, history, bundle, 8 * n_values <= _MAX_KEPT_BYTES))
    cluster = active_cluster(n_jobs) if len(stored) > 1 else None
    keep_freed_memory()
    with serial_blas:
        yield ClusterWorkers(stored, cluster) if cluster else Workers(stored, n_jobs)


def _bundles(batches: list[Batch], n_frames: list[int]) -> Iterator[int]:
    """Name each batch's bundle: a run of one group's batches, whose edges only the data sets."""
    for _, run in groupby(range(len(batches)), lambda index: batches[index].group):
        indices = list(run)
        total, room = sum(n_frames[index] for index in indices), 0
        most = max(total // _MANY_BUNDLES, min(_FRAMES_PER_BUNDLE, total // _FEW_BUNDLES))
        for index in indices:
            if n_frames[index] > room:
                bundle, room = index, most
            room -= n_frames[index]
            yield bundle
