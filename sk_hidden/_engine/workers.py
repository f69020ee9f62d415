"""Where batches of training frames stay between passes, and who works on them."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import groupby, tee
from typing import Any, NamedTuple, TypeVar

from .._data.scaling import Scaling
from .._data.sequences import Chunk, Sequences
from .._utils.threads import dask_backend, ordered_map, serial_blas
from .._utils.typing import Floats, Integers
from ..trellis import Graph

Result = TypeVar("Result")
Task = tuple[int, tuple[Any, ...]]  # a batch's index, and the arguments for it
Merge = Callable[[Iterator[Result]], Result]

_MAX_KEPT_BYTES = 2**28
# A group has enough bundles to spread, but never so many that their results crowd the network.
_FEW_BUNDLES, _MANY_BUNDLES, _FRAMES_PER_BUNDLE = 16, 256, 2**13
_sent: ContextVar[dict[Hashable, Any]] = ContextVar("frames on a cluster")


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

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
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
    with serial_blas:
        yield _cluster(stored, n_jobs) or Workers(stored, n_jobs)


@contextmanager
def sending_once() -> Iterator[None]:
    """Leave frames on a cluster until the end, for a later ``worker_pool`` of the same batches."""
    token = _sent.set({})
    try:
        yield
    finally:
        _sent.reset(token)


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


def _cluster(stored: list[StoredBatch], n_jobs: int | None) -> Workers | None:
    if n_jobs == 1 or len(stored) < 2 or not (backend := dask_backend()):
        return None
    from .dask import DaskWorkers, is_on_worker

    # A fit that is itself a task, in a search, already has its frames and its thread.
    return None if is_on_worker() else DaskWorkers(stored, backend, _sent.get({}))
