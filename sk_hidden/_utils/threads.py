"""Threads outside the kernels, and none inside BLAS."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that it is found)
from joblib import effective_n_jobs
from joblib.parallel import ThreadingBackend, get_active_backend
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas(ContextDecorator):
    """Hold BLAS to one thread for as long as any thread is inside.

    Our products are too small to gain from more, and the order of their sums must not depend
    on the machine. The limit is global, so only the last to leave may lift it.
    """

    def __init__(self) -> None:
        self._n_inside = 0
        self._held: dict[Any, int] = {}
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


def _limit(pool: Any, n_threads: int) -> None:
    pool.set_num_threads(n_threads)
    # In newer threadpoolctl, OpenBLAS would ignore every other thread until this one lets go.
    if hasattr(pool, "clear_controlling_thread"):
        pool.clear_controlling_thread()


serial_blas = _SerialBlas()


def dask_backend() -> Any:
    """Return joblib's backend if it is Dask's, and otherwise None."""
    backend = get_active_backend()[0]
    return backend if hasattr(backend, "client") else None


def _n_threads(n_jobs: int | None) -> int:
    if dask_backend():  # which would count the threads of the whole cluster
        return int(ThreadingBackend().effective_n_jobs(n_jobs))
    return int(effective_n_jobs(n_jobs))


def ordered_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Like ``map``, on threads, and never far ahead of the consumer."""
    n_threads = 1 if n_jobs == 1 else _n_threads(n_jobs)
    if n_threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(n_threads) as executor:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > 8 * n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
