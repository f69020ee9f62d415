"""Where batches of training frames stay between passes, and who works on them."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from joblib.parallel import get_active_backend

from ._scaling import Scaling
from ._sequences import Chunk, Sequences
from ._threads import ordered_map, serial_blas
from ._typing import Floats, Integers
from .trellis import Graph

Result = TypeVar("Result")
Task = tuple[int, tuple[Any, ...]]  # a batch's index, and the arguments for it

_MAX_KEPT_BYTES = 2**28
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
class Resident:
    """A batch at the place where it is worked on."""

    batch: Batch
    scaling: Scaling
    history: int
    keep: bool = False  # whether there is room to keep it packed
    chunk: Chunk | None = None

    @property
    def n_values(self) -> int:
        """The size of the packed batch, with its two indices for each frame."""
        return int(self.batch.sequences.lengths.sum()) * (self.batch.sequences.n_features + 2)

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        chunk = self.chunk or self.scaling.pack(self.batch.sequences, self.history)
        if self.keep:
            self.chunk = chunk
        with serial_blas:
            return function(chunk, self.batch, *arguments)


class Workers:
    """Threads of this process."""

    def __init__(self, residents: list[Resident], n_jobs: int | None) -> None:
        self.batches = [resident.batch for resident in residents]
        self._residents, self._n_jobs = residents, n_jobs

    def map(self, function: Callable[..., Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield ``function(chunk, batch, *arguments)`` for each ``(batch index, arguments)``."""
        return ordered_map(
            lambda task: self._residents[task[0]].run(function, *task[1]), tasks, self._n_jobs
        )


@contextmanager
def hire(
    batches: list[Batch], scaling: Scaling, history: int, n_jobs: int | None
) -> Iterator[Workers]:
    """Hand out the batches, to be packed with ``history`` earlier frames and scaled."""
    residents = [Resident(batch, scaling, history) for batch in batches]
    with serial_blas:
        yield _cluster(residents, n_jobs) or _threads(residents, n_jobs)


@contextmanager
def sending_once() -> Iterator[None]:
    """Leave frames on a cluster until the end, for a later ``hire`` of the same batches."""
    token = _sent.set({})
    try:
        yield
    finally:
        _sent.reset(token)


def _threads(residents: list[Resident], n_jobs: int | None) -> Workers:
    n_bytes = 0
    for resident in residents:
        n_bytes += 8 * resident.n_values
        resident.keep = n_bytes <= _MAX_KEPT_BYTES
    return Workers(residents, n_jobs)


def _cluster(residents: list[Resident], n_jobs: int | None) -> Workers | None:
    backend = get_active_backend()[0]
    if n_jobs == 1 or len(residents) < 2 or not hasattr(backend, "client"):
        return None
    from ._dask import DaskWorkers, is_on_worker

    # A fit that is itself a task, in a search, already has its frames and its thread.
    return None if is_on_worker() else DaskWorkers(residents, backend, _sent.get({}))
