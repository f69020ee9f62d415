"""Threads outside the kernels, and none inside BLAS."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that it is found)
from joblib.parallel import (
    ParallelBackendBase,
    SequentialBackend,
    ThreadingBackend,
    get_active_backend,
)
from threadpoolctl import LibController, ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas(ContextDecorator):
    """Hold BLAS to one thread for as long as any thread is inside.

    Our products are too small to gain from more, and the order of their sums must not depend
    on the machine. The limit is global, so only the last to leave may lift it.
    """

    def __init__(self) -> None:
        self._n_inside = 0
        self._held: dict[LibController, int] = {}
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            for pool in _blas().lib_controllers:  # each time: some builds count for each thread
                if (count := pool.get_num_threads()) != 1:
                    self._held.setdefault(pool, count)
                    _limit(pool, 1)
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            while self._n_inside == 0 and self._held:
                _limit(*self._held.popitem())


def _limit(pool: LibController, n_threads: int) -> None:
    pool.set_num_threads(n_threads)
    # In newer threadpoolctl, OpenBLAS would ignore every other thread until this one lets go.
    if hasattr(pool, "clear_controlling_thread"):
        pool.clear_controlling_thread()


serial_blas = _SerialBlas()


def dask_backend() -> ParallelBackendBase | None:
    """Return joblib's backend if it is Dask's, and otherwise None."""
    backend = get_active_backend()[0]
    return backend if hasattr(backend, "client") else None


def n_threads(n_jobs: int | None) -> int:
    """Read ``n_jobs`` as joblib does, but always as threads of this process.

    The active backend would answer for its own workers: one inside a process pool, where
    it may start no more processes, and the whole cluster under Dask.
    """
    if n_jobs is None:
        backend, n_jobs = get_active_backend()
        if isinstance(backend, SequentialBackend):
            return 1
    return int(ThreadingBackend().effective_n_jobs(n_jobs))


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Like ``map``, on threads, and never far ahead of the consumer."""
    count = 1 if n_jobs == 1 else n_threads(n_jobs)
    if count == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(count) as executor:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > 8 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
