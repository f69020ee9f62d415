"""Lazy views of sequences, and the chunks that they are packed into."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.ragged import offsets_of
from .._utils.typing import Array, Floats, Integers, SequencesLike
from .columns import Columns
from .names import column_names


class Chunk(NamedTuple):
    """A few sequences packed into one array, with whatever past a model asked for."""

    buffer: Floats  # (n_rows, n_features): each sequence's past frames, then its own
    rows: Integers  # (n_frames,): where each frame lies in the buffer
    depth: Integers  # (n_frames,): how many rows above it belong to the same recording
    offsets: Integers  # (n_sequences + 1,): where each sequence starts among the frames

    @property
    def lengths(self) -> Integers:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def frames(self) -> Floats:
        """The sequences' own frames, (n_frames, n_features). Not always a copy."""
        return self.buffer if len(self.rows) == len(self.buffer) else self.buffer[self.rows]

    def of_features(self, features: Integers) -> Chunk:
        """Return a copy that holds only these features."""
        return self._replace(buffer=self.buffer.take(features, axis=1))

    def part(self, first: int, stop: int) -> Chunk:
        """View sequences ``first:stop``."""
        start, end = self.offsets[first], self.offsets[stop]
        top = self.rows[start] - self.depth[start]
        buffer, offsets = self.buffer[top : self.rows[end - 1] + 1], self.offsets[first : stop + 1]
        return Chunk(buffer, self.rows[start:end] - top, self.depth[start:end], offsets - start)

    def past(self, lag: int, fill: float | Floats = 0.0) -> Floats:
        """Frame ``t - lag`` for every frame ``t``, or ``fill`` where there is none."""
        past = self.buffer.take(self.rows - lag, axis=0, mode="clip")
        past[self.depth < lag] = fill
        return past


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Stretches of recordings, which are not copied and which keep the frames before them.

    Every estimator takes this as ``X``. A model that looks back in time then reads the real
    frames to the left of a stretch, where a slice would have none. An integer index gives
    one stretch as an array; any other index gives ``Sequences``.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden import Sequences
    >>> recordings = Sequences.from_arrays([np.zeros((100, 3)), np.ones((80, 3))])
    >>> segments = recordings.cut([0, 0, 1], starts=[10, 40, 5], stops=[40, 90, 25])
    >>> segments.lengths
    array([30, 50, 20])
    """

    sources: Array  # (n_sequences,) of (n_rows, n_features) arrays
    starts: Integers
    stops: Integers
    is_table: bool = False  # whether these were the rows of a plain 2-D table
    columns: Columns | None = None  # what the numbers stand for, unless all are Gaussian

    @classmethod
    def from_arrays(cls, arrays: Iterable[Array]) -> Sequences:
        """View whole arrays of shape (n_frames, n_features)."""
        sources = np.fromiter(arrays, dtype=object)
        stops = np.fromiter(map(len, sources), dtype=np.intp, count=len(sources))
        return cls(sources, np.zeros_like(stops), stops)

    def cut(self, indices: ArrayLike, starts: ArrayLike, stops: ArrayLike) -> Sequences:
        """View frames ``starts[i]:stops[i]`` of sequence ``indices[i]``, for each ``i``."""
        whole = self[np.asarray(indices, dtype=np.intp)]
        first, last = (whole.starts + np.asarray(edge, dtype=np.intp) for edge in (starts, stops))
        outside = (first < whole.starts) | (last > whole.stops) | (last <= first)
        if outside.any():
            raise ValueError(f"Segment {outside.argmax()} is empty or leaves its sequence.")
        return Sequences(whole.sources, first, last, columns=self.columns)

    @property
    def lengths(self) -> Integers:
        """The number of frames in each sequence."""
        return self.stops - self.starts

    @property
    def n_features(self) -> int:
        """The width of a frame."""
        return int(self.sources[0].shape[1])

    @property
    def shape(self) -> tuple[int]:
        """``(n_sequences,)``. With it, scikit-learn splits by index and the past survives."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.sources)

    def __iter__(self) -> Iterator[Array]:
        return iter(self._views(self.starts))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            return self.sources[key][self.starts[key] : self.stops[key]]
        spans = self.sources[key], self.starts[key], self.stops[key]
        return Sequences(*spans, self.is_table, self.columns)

    def __repr__(self) -> str:
        return f"<{len(self)} sequences, {self.lengths.sum()} frames>"

    def _views(self, starts: Integers) -> list[Array]:
        spans = zip(self.sources, starts.tolist(), self.stops.tolist(), strict=True)
        return [
            source if stop - start == len(source) else source[start:stop]
            for source, start, stop in spans
        ]

    def of_features(self, features: Integers) -> Sequences:
        """Keep only these features, which are sorted. Neighbouring ones are not copied."""
        first, last = features[0], features[-1]
        chosen = slice(first, last + 1) if last - first < len(features) else features
        columns = self.columns and tuple(self.columns[feature] for feature in features)
        return replace(self.map_sources(lambda source: source[:, chosen]), columns=columns)

    def map_sources(self, function: Callable[[Array], Array]) -> Sequences:
        """View the same stretches of what a function makes of each recording."""
        distinct = {id(source): source for source in self.sources}
        made = {key: function(source) for key, source in distinct.items()}
        sources = np.fromiter((made[id(source)] for source in self.sources), dtype=object)
        return replace(self, sources=sources)

    def detach(self, history: int) -> Sequences:
        """Let go of all but ``history`` frames around the views, before they are sent away."""
        context = np.minimum(self.starts, history)
        trimmed = Sequences.from_arrays(self._views(self.starts - context))
        return replace(trimmed, starts=context, columns=self.columns)

    def pack(self, history: int = 0) -> Chunk:
        """Copy the sequences, each with up to ``history`` earlier frames, into one array."""
        lengths = self.lengths
        context = np.minimum(self.starts, history)
        offsets = offsets_of(lengths)
        buffer = np.empty((offsets[-1] + context.sum(), self.n_features))
        np.concatenate(self._views(self.starts - context), out=buffer, casting="same_kind")
        frame = np.arange(offsets[-1])
        rows = frame + context.cumsum().repeat(lengths)
        depth = frame + (context - offsets[:-1]).repeat(lengths)
        return Chunk(buffer, rows, depth, offsets)

    def batches(self, max_frames: int, max_sequences: int = sys.maxsize) -> list[slice]:
        """Split into runs of at most ``max_frames`` frames; a longer sequence stands alone."""
        ends = self.lengths.cumsum()
        edges, done = [0], 0
        while edges[-1] < len(self):
            n_fitting = int(ends.searchsorted(done + max_frames, "right")) - edges[-1]
            edges.append(edges[-1] + min(max(n_fitting, 1), max_sequences))
            done = ends[edges[-1] - 1]
        return [slice(*edge) for edge in pairwise(edges)]

    def pieces(self, max_frames: int) -> Iterator[Sequences]:
        """Yield one batch whole, or its single long sequence a stretch at a time."""
        if len(self) > 1 or self.lengths[0] <= max_frames:
            yield self
            return
        for start in range(0, self.lengths[0], max_frames):
            yield self.cut([0], [start], [min(start + max_frames, self.lengths[0])])

    def walk(self, max_frames: int) -> Iterator[tuple[slice, Sequences]]:
        """Yield all the frames, at most ``max_frames`` at a time, and whose frames they are."""
        for batch in self.batches(max_frames):
            for piece in self[batch].pieces(max_frames):
                yield batch, piece


def split_sequences(X: ArrayLike, lengths: ArrayLike) -> list[Array]:
    """Turn hmmlearn's stacked frames into a list of sequences.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_frames, n_features)
        The frames of all sequences, one after another.
    lengths : array-like of shape (n_sequences,)
        The number of frames in each sequence.

    Returns
    -------
    list
        Views of ``X``, one a sequence. A pandas, polars or Arrow table gives tables.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden import split_sequences
    >>> [x.shape for x in split_sequences(np.zeros((5, 2)), [3, 2])]
    [(3, 2), (2, 2)]
    """
    try:
        is_table = hasattr(X, "iloc") or column_names(X) is not None
        frames: SequencesLike = X if is_table else np.atleast_1d(X)
        counts = np.asarray(lengths)
    except ValueError as error:
        raise ValueError(
            "X must be one array of stacked frames, and lengths a flat list. Sequences that are "
            "in a list already need no splitting."
        ) from error
    if (
        counts.ndim != 1
        or counts.dtype.kind not in "iuf"
        or ((counts < 1) | (counts % 1 != 0)).any()
    ):
        raise ValueError("lengths must be a list of positive whole numbers.")
    edges = [0, *counts.astype(np.intp).cumsum().tolist()]
    if edges[-1] != len(frames):
        raise ValueError(f"lengths add up to {edges[-1]}, but X has {len(frames)} frames.")
    rows = frames.iloc if hasattr(frames, "iloc") else frames
    return [rows[start:stop] for start, stop in pairwise(edges)]
