"""Batches that stay on the workers of a Dask cluster.

joblib forgets what it has sent after each ``Parallel`` call, so only its client is used here.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, pairwise
from threading import Lock
from typing import Any

import cloudpickle
import numpy as np
from distributed import Future, KilledWorker, get_worker

from .._data.sequences import Sequences
from .._utils.jobs import MOST_LOSSES
from .._utils.ragged import offsets_of, runs
from .._utils.threads import ordered_map
from .._utils.typing import Array, Integers
from .workers import Merge, Result, StoredBatch, Task, Workers

_VALUES_PER_SHARD = 2**23


def is_on_worker() -> bool:
    try:
        get_worker()
    except ValueError:
        return False
    return True


@dataclass(frozen=True, eq=False)
class _Frames:
    """A batch's sequences as one array, in their own dtype, which is how they travel."""

    buffer: Array
    edges: Integers
    starts: Integers

    @classmethod
    def of(cls, held: StoredBatch) -> "_Frames":
        trimmed = held.batch.sequences.detach(held.history)
        return cls(np.concatenate(trimmed.sources), offsets_of(trimmed.stops), trimmed.starts)

    def sequences(self) -> Sequences:
        whole = Sequences.from_arrays(self.buffer[a:b] for a, b in pairwise(self.edges.tolist()))
        return replace(whole, starts=self.starts)


@dataclass(frozen=True, eq=False)
class _Parcel:
    """A list that Dask doesn't look into, and whose weight it knows when it places tasks."""

    items: list[Any]
    n_bytes: int

    def __sizeof__(self) -> int:
        return self.n_bytes


@dataclass(eq=False)
class _Shard:
    """Consecutive batches that live on one worker, and make one task in each pass."""

    number: int
    first: int
    stored: list[StoredBatch]
    address: str | None = None
    frames: Future | None = None
    rest: Future | None = None  # graphs and weights, which may differ when the frames don't

    @property
    def key(self) -> Hashable:
        """What identifies the frames, for as long as the shard keeps their sources alive."""
        parts = []
        for held in self.stored:
            view = held.batch.sequences
            edges = np.array([view.starts, view.stops, np.minimum(view.starts, held.history)])
            parts.append((tuple(map(id, view.sources)), edges.tobytes()))
        return tuple(parts)


class DaskWorkers(Workers):
    """The workers of a cluster. Frames that a lost worker held are sent again."""

    def __init__(self, stored: list[StoredBatch], backend: Any, sent: dict[Hashable, Any]) -> None:
        """Take over the frames in ``sent`` that are still wanted, and list ours there instead."""
        super().__init__(stored, backend.effective_n_jobs(-1))
        self._backend = backend
        self._sending = Lock()  # so that only one shard is copied here at a time
        edges = _shard_edges(stored, self._n_jobs or 1).tolist()
        shards = [_Shard(i, a, stored[a:b]) for i, (a, b) in enumerate(pairwise(edges))]
        self._shard_of = [shard for shard in shards for _ in shard.stored]
        earlier = sent.copy()
        sent.clear()
        for shard in shards:
            key = backend.client.id, shard.key
            if key in earlier:
                shard.address, shard.frames = earlier[key].address, earlier[key].frames
            sent[key] = shard

    def map(self, function: Callable[..., Result], tasks: Iterable[Task]) -> Iterator[Result]:
        return self._spread(partial(Workers.map, function=function), tasks)

    def fold(
        self, function: Callable[..., Result], tasks: Iterable[Task], merge: Merge[Result]
    ) -> Iterator[Result]:
        return self._spread(partial(Workers.fold, function=function, merge=merge), tasks)

    def _spread(self, method: Callable[..., Iterator[Any]], tasks: Iterable[Task]) -> Iterator[Any]:
        """Have each shard call a method of plain ``Workers``, and chain what they yield."""
        orders = (
            (shard, cloudpickle.dumps((method, [(i - shard.first, rest) for i, rest in own])))
            for shard, own in groupby(tasks, lambda task: self._shard_of[task[0]])
        )
        replies = ordered_map(lambda order: self._persevere(*order), orders, self._n_jobs)
        return chain.from_iterable(map(cloudpickle.loads, replies))

    def _persevere(self, shard: _Shard, order: bytes) -> bytes:
        for _ in range(MOST_LOSSES):
            with suppress(CancelledError, KilledWorker, OSError):
                return self._ask(shard, order)
            with self._sending:
                shard.frames = shard.rest = None
        return self._ask(shard, order)

    def _ask(self, shard: _Shard, order: bytes) -> bytes:
        with self._sending:
            self._send(shard)
            parcels = shard.frames, shard.rest
        options = {"workers": shard.address, "allow_other_workers": True, "pure": False}
        options |= self._backend.submit_kwargs
        return self._backend.client.submit(_work_on_shard, *parcels, order, **options).result()

    def _send(self, shard: _Shard) -> None:
        """Send whatever the shard's worker doesn't have yet."""
        client = self._backend.client
        if shard.frames is None:
            self._backend.effective_n_jobs(-1)  # waits, if no worker is left
            threads = client.nthreads()
            turns = sorted((turn, address) for address, n in threads.items() for turn in range(n))
            shard.address = turns[shard.number % len(turns)][1]
            frames = [_Frames.of(held) for held in shard.stored]
            parcel = _Parcel(frames, sum(part.buffer.nbytes for part in frames))
            shard.frames = client.scatter(parcel, workers=shard.address, hash=False)
        if shard.rest is None:
            rest = cloudpickle.dumps([_holding(held, None) for held in shard.stored])
            shard.rest = client.scatter(rest, workers=shard.address, hash=False)


def _shard_edges(stored: list[StoredBatch], n_threads: int) -> Integers:
    """Cut between bundles into even runs, the same number for each of the cluster's threads."""
    views = [held.batch.sequences for held in stored]
    bundles = runs(np.array([held.bundle for held in stored]))
    sizes = np.add.reduceat([view.lengths.sum() * view.n_features for view in views], bundles[:-1])
    n_shards = n_threads * -(-sizes.sum() // (n_threads * _VALUES_PER_SHARD))
    return bundles[runs((sizes.cumsum() - sizes / 2) * n_shards // sizes.sum())]


def _holding(held: StoredBatch, sequences: Any) -> StoredBatch:
    return replace(held, batch=held.batch._replace(sequences=sequences), keep=False)


def _work_on_shard(frames: _Parcel, rest: bytes, order: bytes) -> bytes:
    parts = zip(cloudpickle.loads(rest), frames.items, strict=True)
    workers = Workers([_holding(held, part.sequences()) for held, part in parts], 1)
    method, tasks = cloudpickle.loads(order)
    return cloudpickle.dumps(list(method(workers, tasks=tasks)))
