"""A frame with its context, as a row of a table that any classifier can read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._data.sequences import Chunk, Sequences
from ..._utils.jit import kernel, subroutine
from ..._utils.ragged import offsets_of
from ..._utils.typing import Booleans, Floats, Integers
from ..._utils.vectorized import log

_N_STATISTICS = 5  # of each real feature in each window
_VALUES_PER_PIECE = 2**19
_FRAMES_SURVEYED = 2**14
_KNEE = 2.0  # spreads from the median, beyond which a value grows only as a logarithm
_QUIET = 0.02  # spreads: added before a logarithm, so that a signal at rest is not infinitely so
_N_NEIGHBOURS = 2  # on each side, whose symbols are given one by one
_N_COUNTED = 24  # the commonest symbols of a feature, whose shares of each window are given
_N_DENSE = 100  # the most symbols of a feature that a dense table has room for
# Indicators aren't standardised, which would blow up the rare ones. At these heights, the default
# classifier penalises the frame's own symbol as scikit-learn's C=1 does, and a neighbour's more.
_OWN_HEIGHT, _NEIGHBOUR_HEIGHT = 10.0, 4.0


class Context(NamedTuple):
    """How to describe a frame by windows that reach ``radius`` frames to each side of it."""

    radius: int
    reals: Integers  # the features that hold numbers
    medians: Floats  # (n_reals,)
    spreads: Floats
    is_gappy: Booleans  # (n_features,): those that had gaps in training; absence is then described
    symbolic: Integers  # the features that hold symbols
    ranks: list[Integers]  # for each of those, the rank of each code by frequency; -1 if left out

    @classmethod
    def of(cls, sequences: Sequences, radius: int, allow_sparse: bool) -> Context:
        lengths, columns = sequences.lengths, sequences.columns or ()
        step = 1 + lengths.sum() // _FRAMES_SURVEYED | 1
        frames = np.concatenate([x[index % step :: step] for index, x in enumerate(sequences)])
        vocabularies = {
            feature: len(column.symbols)
            for feature, column in enumerate(columns)
            if column.symbols is not None
        }
        symbolic = np.array(list(vocabularies), dtype=np.intp)
        reals = np.setdiff1d(np.arange(sequences.n_features), symbolic)
        located = np.array([_locate(frames[:, feature]) for feature in reals]).reshape(-1, 2)
        ranks = []
        for feature, size in vocabularies.items():
            codes = np.concatenate([x[:, feature] for x in sequences])
            counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=size)
            rank = np.argsort(np.argsort(-counts, kind="stable"))
            ranks.append(np.where(allow_sparse | (rank < _N_DENSE), rank, -1))
        is_gappy = np.isnan(frames).any(axis=0)
        return cls(radius, reals, located[:, 0], located[:, 1], is_gappy, symbolic, ranks)

    @property
    def radii(self) -> Integers:
        """Each window reaches a quarter as far as the one before."""
        radii = self.radius >> np.arange(0, self.radius.bit_length(), 2)
        return radii[(radii > 1) | (radii == self.radius)]

    def pieces(self, sequences: Sequences) -> Iterator[tuple[Sequences, int]]:
        """Yield all the frames in order: some views, and how many of their frames count.

        The frames after those are there only as context.
        """
        width = sequences.n_features * (1 + _N_STATISTICS * len(self.radii))
        size = max(_VALUES_PER_PIECE // width, 8 * self.radius, 256)
        for batch in sequences.batches(size):
            views = sequences[batch]
            total = int(views.lengths.sum())
            if total <= size:
                yield views, total
                continue
            for start in range(0, total, size):
                stop = min(start + size + self.radius, total)
                yield views.cut([0], [start], [stop]), min(size, total - start)

    def summaries(self, chunk: Chunk, frames: Integers) -> Floats:
        """Describe these frames of a chunk by their numbers, and by what their windows hold."""
        values = chunk.buffer.take(self.reals, axis=1)
        values = _KNEE * np.arcsinh((values - self.medians) / (_KNEE * self.spreads))
        flags = [np.isnan(chunk.buffer[:, self.is_gappy])]
        for feature, rank in zip(self.symbolic, self.ranks, strict=True):
            counted = np.flatnonzero((rank >= 0) & (rank < _N_COUNTED))
            flags.append(chunk.buffer[:, feature, None] == counted)
        rows, firsts, lasts = _bounds(chunk, frames)
        radii, marks = self.radii, np.hstack(flags)
        table = np.empty((len(rows), 1 + _N_STATISTICS * len(radii), len(self.reals)))
        sums = np.zeros((len(values) + 1, 5, len(self.reals)))
        _describe(values, rows, firsts, lasts, radii, sums, table)
        described = table.reshape(len(rows), -1)
        if marks.size == 0:
            return described
        counts = np.vstack([np.zeros(marks.shape[1]), marks.cumsum(axis=0)])
        parts = [described, flags[0][rows]]
        for radius in radii:
            start, stop = np.maximum(rows - radius, firsts), np.minimum(rows + radius, lasts) + 1
            parts.append((counts[stop] - counts[start]) / (stop - start)[:, None])
        return np.hstack(parts)

    def indicators(self, chunk: Chunk, frames: Integers) -> sparse.csr_matrix:
        """Mark the symbols of these frames and of their nearest neighbours."""
        rows, firsts, lasts = _bounds(chunk, frames)
        reach = min(self.radius, _N_NEIGHBOURS)
        shifts = np.arange(-reach, reach + 1)
        near = rows[:, None] + shifts
        is_inside = (near >= firsts[:, None]) & (near <= lasts[:, None])
        heights = np.where(shifts == 0, _OWN_HEIGHT, _NEIGHBOUR_HEIGHT)
        blocks = []
        for feature, rank in zip(self.symbolic, self.ranks, strict=True):
            codes = np.nan_to_num(chunk.buffer[:, feature], nan=len(rank)).astype(np.intp)
            places = np.append(rank, -1)[codes.take(near, mode="clip")]
            is_marked, size = is_inside & (places >= 0), rank.max(initial=0) + 1
            shift = is_marked.nonzero()[1]
            entries = heights[shift], shift * size + places[is_marked], offsets_of(is_marked.sum(1))
            blocks.append(sparse.csr_matrix(entries, shape=(len(rows), len(shifts) * size)))
        return sparse.hstack(blocks, format="csr")

    def joined(
        self, summaries: Floats, indicators: list[sparse.csr_matrix]
    ) -> Floats | sparse.csr_matrix:
        """Put the two kinds of column together, sparsely only if a vocabulary is large."""
        if not indicators:
            return summaries
        marks = sparse.vstack(indicators, format="csr")
        if max(rank.max(initial=0) for rank in self.ranks) < _N_DENSE:
            return np.hstack([summaries, marks.toarray()])
        return sparse.hstack([sparse.csr_matrix(summaries), marks], format="csr")


def _locate(values: Floats) -> tuple[float, float]:
    """Return a median, and a spread that is a Gaussian's deviation but that outliers can't move."""
    seen = values[~np.isnan(values)].astype(float)
    if len(seen) == 0:
        return 0.0, 1.0
    low, median, high = np.quantile(seen, [0.05, 0.5, 0.95])
    return median, (high - low) / 3.29 or float(np.abs(seen - median).max()) or 1.0


def _bounds(chunk: Chunk, frames: Integers) -> tuple[Integers, Integers, Integers]:
    """Return these frames' rows of the buffer, and the first and last rows of their recordings."""
    rows, ends = chunk.rows[frames], chunk.offsets[chunk.offsets.searchsorted(frames, "right")]
    return rows, rows - chunk.depth[frames], chunk.rows[ends - 1]


_COUNT, _SUM, _SQUARES, _N_STEPS, _STEPS = range(5)


@subroutine
def _mean(
    sums: Floats, kind: int, counter: int, start: int, stop: int, feature: int, default: float
) -> float:
    count = sums[stop, counter, feature] - sums[start, counter, feature]
    total = sums[stop, kind, feature] - sums[start, kind, feature]
    return total / count if count > 0 else default


@kernel
def _describe(
    values: Floats,
    rows: Integers,
    firsts: Integers,
    lasts: Integers,
    radii: Integers,
    sums: Floats,
    table: Floats,
) -> None:
    """Fill ``table`` with each row's values, and five statistics of each window around it.

    These are the mean, the log spread, the log roughness, and how the mean and the roughness
    change from the window's first half to its second. What gaps hide is taken from the next
    wider window. ``sums`` is room for running totals.
    """
    n_features = values.shape[1]
    for row in range(len(values)):
        for feature in range(n_features):
            value = values[row, feature]
            step = abs(value - values[max(row - 1, 0), feature])
            is_seen, has_step = not np.isnan(value), not np.isnan(step)
            value = value if is_seen else 0.0
            for kind, term in enumerate(
                (1.0 * is_seen, value, value**2, 1.0 * has_step, step if has_step else 0.0)
            ):
                sums[row + 1, kind, feature] = sums[row, kind, feature] + term
    for index, row in enumerate(rows):
        for feature in range(n_features):
            level, square, rough = 0.0, 1.0, 0.5
            for window, radius in enumerate(radii):
                start, stop = max(row - radius, firsts[index]), min(row + radius, lasts[index]) + 1
                level = _mean(sums, _SUM, _COUNT, start, stop, feature, level)
                square = _mean(sums, _SQUARES, _COUNT, start, stop, feature, square)
                rough = _mean(sums, _STEPS, _N_STEPS, start + 1, stop, feature, rough)
                before = _mean(sums, _SUM, _COUNT, start, row + 1, feature, level)
                after = _mean(sums, _SUM, _COUNT, row, stop, feature, level)
                rough_before = _mean(sums, _STEPS, _N_STEPS, start + 1, row + 1, feature, rough)
                rough_after = _mean(sums, _STEPS, _N_STEPS, row + 1, stop, feature, rough)
                column = 1 + _N_STATISTICS * window
                table[index, column, feature] = np.sqrt(max(square - level**2, 0.0)) + _QUIET
                table[index, column + 1, feature] = rough + _QUIET
                table[index, column + 2, feature] = (rough_after + _QUIET) / (rough_before + _QUIET)
                table[index, column + 3, feature] = level
                table[index, column + 4, feature] = after - before
            value = values[row, feature]
            table[index, 0, feature] = level if np.isnan(value) else value
        for window in range(len(radii)):
            column = 1 + _N_STATISTICS * window
            positive = table[index, column : column + 3].reshape(-1)
            for place in range(len(positive)):
                positive[place] = log(positive[place])
