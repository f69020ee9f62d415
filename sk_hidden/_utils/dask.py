"""Calls on a Dask cluster, each on data that was sent there beforehand.

Dask places the data and the tasks, and runs a task again if its worker dies. It can't recover
scattered data, so that alone is done here. Only the client of joblib's backend is used: joblib
forgets what it has sent after each ``Parallel`` call, and never reports a killed worker.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

import cloudpickle
from distributed import Future, KilledWorker, get_worker
from joblib.parallel import ParallelBackendBase

Data = TypeVar("Data")
Result = TypeVar("Result")

_MOST_LOSSES = 4  # in a row, as Dask allows a task: by then it is the work that kills the workers
_KILLED = (
    "The Dask workers keep dying while they run this work, most often because they run out of "
    "memory. See their logs, and give each more memory or fewer threads."
)


def is_on_worker() -> bool:
    try:
        get_worker()
    except ValueError:
        return False
    return True


@dataclass(eq=False)
class Shipment(Generic[Data]):
    """Data that stays on the cluster from its first use for as long as this object lives."""

    pack: Callable[[], Data]  # is called again if the cluster loses the data
    to_all: bool = False  # whether every worker gets a copy
    future: Future | None = None


@dataclass(frozen=True, eq=False)
class _Parcel:
    """Keeps Dask from taking containers apart, and tells it the true size of what they hold."""

    contents: object
    n_bytes: int = 0

    def __reduce__(self) -> tuple[Callable[[bytes], _Parcel], tuple[bytes]]:
        return _open_parcel, (cloudpickle.dumps(self.contents),)

    def __sizeof__(self) -> int:
        return self.n_bytes


def _open_parcel(pickled: bytes) -> _Parcel:
    return _Parcel(cloudpickle.loads(pickled), len(pickled))


def _call(function: bytes, data: _Parcel) -> _Parcel:
    return _Parcel(cloudpickle.loads(function)(data.contents))


class Cluster:
    """The workers that joblib's Dask backend may use."""

    def __init__(self, backend: ParallelBackendBase) -> None:
        self._backend, self._client = backend, backend.client
        self._workers = backend.submit_kwargs.get("workers")

    def count_threads(self) -> int:
        self._backend.effective_n_jobs(-1)  # waits, if there is no worker yet
        workers = [self._workers] if isinstance(self._workers, str | int) else self._workers
        return max(1, sum(self._client.nthreads(workers).values()))

    def map(
        self, calls: Iterable[tuple[Callable[[Data], Result], Shipment[Data]]]
    ) -> Iterator[Result]:
        """Yield ``function(data)`` for each function and shipment, in order."""
        pending = [(cloudpickle.dumps(function), shipment) for function, shipment in calls]
        futures = [self._submit(*call) for call in pending]
        while pending:
            for _ in range(_MOST_LOSSES):
                try:
                    parcel = futures[0].result()
                    break
                except KilledWorker as error:
                    raise RuntimeError(_KILLED) from error
                except CancelledError:
                    lost = pending[0][1]
                    lost.future = None
                    futures = [
                        self._submit(*call) if call[1] is lost and not _has_result(old) else old
                        for call, old in zip(pending, futures, strict=True)
                    ]
            else:
                raise RuntimeError(_KILLED)
            del pending[0], futures[0]
            yield parcel.contents

    def _submit(self, function: bytes, shipment: Shipment[Data]) -> Future:
        if shipment.future is None or shipment.future.status != "finished":
            shipment.future = self._send(shipment)
        options = {"pure": False} | self._backend.submit_kwargs
        return self._client.submit(_call, function, shipment.future, **options)

    def _send(self, shipment: Shipment[Data]) -> Future:
        parcel = _Parcel(shipment.pack())
        options = {"workers": self._workers, "broadcast": shipment.to_all, "hash": False}
        for _ in range(_MOST_LOSSES):
            self._backend.effective_n_jobs(-1)  # waits, if no worker is left
            with suppress(OSError):  # the worker has died, and the scheduler doesn't know yet
                return self._client.scatter(parcel, **options)
        return self._client.scatter(parcel, **options)


def _has_result(future: Future) -> bool:
    return bool(future.status == "finished")
