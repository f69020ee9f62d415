"""Runs of batches that go to a cluster together, since each task costs some milliseconds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, pairwise, starmap
from typing import TypeVar

import numpy as np

from .._data.sequences import Sequences
from .._utils.jobs import active_cluster
from .._utils.ragged import runs
from .._utils.threads import ordered_map, serial_blas
from .._utils.typing import Integers

Result = TypeVar("Result")
_Arguments = tuple[Sequences, *tuple[object, ...]]

_VALUES_PER_SHARD = 2**23  # 64 MB at most, so that sending one takes little memory


def cut_shards(batches: Sequence[Sequences], bundles: Integers, n_threads: int) -> list[slice]:
    """Cut between bundles into even runs, the same number for each of the cluster's threads."""
    edges = runs(bundles)
    sizes = np.add.reduceat([each.lengths.sum() * each.n_features for each in batches], edges[:-1])
    n_shards = n_threads * -(-sizes.sum() // (n_threads * _VALUES_PER_SHARD))
    chosen = edges[runs((sizes.cumsum() - sizes / 2) * n_shards // sizes.sum())]
    return [slice(*pair) for pair in pairwise(chosen.tolist())]


def map_batches(
    function: Callable[..., Result],
    batches: Sequence[Sequences],
    *others: Iterable[object],
    history: int,
    n_jobs: int | None,
) -> Iterator[Result]:
    """Like ``map``, on threads or on a cluster, for work that reads each batch only once.

    A batch travels with ``history`` earlier frames. The function travels too, so it must not
    hold on to the sequences.
    """
    calls: list[_Arguments] = list(zip(batches, *others, strict=True))
    if len(batches) < 2 or not (cluster := active_cluster(n_jobs)):
        return ordered_map(lambda arguments: function(*arguments), calls, n_jobs)
    from .._utils.dask import Shipment

    def pack(shard: slice) -> list[_Arguments]:
        return [(batch.detach(history), *rest) for batch, *rest in calls[shard]]

    shards = cut_shards(batches, np.arange(len(batches)), cluster.count_threads())
    work = partial(_call_each, function)
    return chain.from_iterable(cluster.map((work, Shipment(partial(pack, s))) for s in shards))


def _call_each(function: Callable[..., Result], calls: list[_Arguments]) -> list[Result]:
    with serial_blas:
        return list(starmap(function, calls))
