"""Where batches of training frames stay between passes, and who works on them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ._scaling import Scaling
from ._sequences import Chunk, Sequences
from ._threads import ordered_map, serial_blas
from ._typing import Floats, Integers
from .trellis import Graph

Result = TypeVar("Result")

_MAX_KEPT_BYTES = 2**28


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

    def __init__(self, residents: list[Resident], n_jobs: int | None) -> None:
        self.batches = [resident.batch for resident in residents]
        self._residents, self._n_jobs = residents, n_jobs

    def map(
        self, function: Callable[..., Result], tasks: Iterable[tuple[int, tuple[Any, ...]]]
    ) -> Iterator[Result]:
        """Yield ``function(chunk, batch, *arguments)`` for each ``(batch index, arguments)``."""
        return ordered_map(
            lambda task: self._residents[task[0]].run(function, *task[1]), tasks, self._n_jobs
        )


@contextmanager
def hire(
    batches: list[Batch], scaling: Scaling, history: int, n_jobs: int | None
) -> Iterator[Workers]:
    """Hand out the batches, to be packed with ``history`` earlier frames and scaled."""
    residents, n_bytes = [], 0
    for batch in batches:
        n_bytes += 8 * int(batch.sequences.lengths.sum()) * (batch.sequences.n_features + 2)
        residents.append(Resident(batch, scaling, history, keep=n_bytes <= _MAX_KEPT_BYTES))
    with serial_blas:
        yield Workers(residents, n_jobs)
