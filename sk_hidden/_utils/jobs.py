"""Jobs for other processes: joblib's, or those of a Dask cluster."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed

from .threads import dask_backend

if TYPE_CHECKING:
    from .dask import Cluster

Data = TypeVar("Data")
Result = TypeVar("Result")


def active_cluster(n_jobs: int | None) -> Cluster | None:
    """Return the cluster of joblib's Dask backend, if work should go there."""
    if n_jobs == 1 or not (backend := dask_backend()):
        return None
    from .dask import Cluster, is_on_worker

    # Work that is itself a task, as in a search, already has its data and its thread.
    return None if is_on_worker() else Cluster(backend)


def run_jobs(
    jobs: Iterable[tuple[Callable[[Data], Result], Data]], n_jobs: int | None
) -> Iterator[Result]:
    """Yield ``function(data)`` for each job, in order. A cluster gets shared data only once."""
    if cluster := active_cluster(n_jobs):
        return _run_on_cluster(list(jobs), cluster)
    if dask_backend():  # which would ignore n_jobs=1
        return (function(data) for function, data in jobs)
    calls = (delayed(function)(data) for function, data in jobs)
    return Parallel(n_jobs, return_as="generator")(calls)


def _run_on_cluster(
    jobs: list[tuple[Callable[[Data], Result], Data]], cluster: Cluster
) -> Iterator[Result]:
    from .dask import Shipment

    n_users = Counter(id(data) for _, data in jobs)

    def ship(data: Data) -> Shipment[Data]:
        return Shipment(lambda: data, to_all=n_users[id(data)] > 1)

    shipments = {id(data): ship(data) for _, data in jobs}
    return cluster.map(
        (partial(_with_config, get_config(), function), shipments[id(data)])
        for function, data in jobs
    )


def _with_config(
    config: dict[str, object], function: Callable[[Data], Result], data: Data
) -> Result:
    with config_context(**config):
        return function(data)
