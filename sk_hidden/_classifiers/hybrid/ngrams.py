"""The filters of symbols: which runs of them occur, and where."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.jit import kernel, subroutine
from ..._utils.typing import Floats, Integers, Singles
from .views import View

# Where an n-gram is counted.
PLACES = ("anywhere", "by quarter", "from the start", "from the end", "pairs apart")
ANYWHERE, BY_QUARTER, FROM_START, FROM_END, APART = range(len(PLACES))
LONGEST_ORDER = 12
_FARTHEST = 256  # frames from an end, beyond which a position says nothing
_WIDEST_GAP = 8  # between the two symbols of a pair
_NARROWEST, _WIDEST = 64, 4096  # units that a view's n-grams are hashed into
_FLOOR = 1.0  # rare n-grams count for more, as under TF-IDF, but not without limit
_UNOBSERVED = -1.0
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class NGrams(NamedTuple):
    """Roots of n-grams' frequencies. Hashing them, with random signs, needs no vocabulary."""

    orders: Integers  # (n_views,): the symbols in an n-gram
    places: Integers  # (n_views,)
    widths: Integers  # (n_views,)

    @classmethod
    def fit(cls, sample: Chunk) -> NGrams:
        """Go up to n-grams so long that few recur by chance, and give each view enough room."""
        n_symbols = max(2, len(np.unique(sample.buffer)))
        longest = int(np.clip(np.log(2**24) / np.log(n_symbols), 2, LONGEST_ORDER))
        longest = min(longest, int(np.median(sample.lengths)) + 1)
        anywhere = [order for order in (1, 2, 3, 4, 5, 6, 8, LONGEST_ORDER) if order <= longest]
        kinds = [(order, ANYWHERE) for order in anywhere] + [(2, APART)]
        kinds += [
            (order, place) for place in (BY_QUARTER, FROM_START, FROM_END) for order in (1, 2, 3)
        ]
        n_distinct = [
            len(np.unique(_hash_ngrams(sample.buffer, sample.offsets, *kind)[0])) for kind in kinds
        ]
        widths = np.clip(4 * np.array(n_distinct), _NARROWEST, _WIDEST)
        orders, places = np.array(kinds).T.copy()
        return cls(orders, places, widths)

    @property
    def views(self) -> list[View]:
        return [
            View(f"{order}-grams", PLACES[place], int(width), floor=_FLOOR)
            for order, place, width in zip(*self, strict=True)
        ]

    def transform(self, chunk: Chunk) -> Singles:
        units = np.zeros((len(chunk.lengths), self.widths.sum()), np.float32)
        for order, place, stop, width in zip(
            self.orders, self.places, self.widths.cumsum(), self.widths, strict=True
        ):
            keys, offsets = _hash_ngrams(chunk.buffer, chunk.offsets, order, place)
            _count(keys, offsets, stop - width, stop, units)
        return units


@subroutine
def _mix(key: np.uint64, code: float) -> np.uint64:
    key = (key + np.uint64(np.int64(_UNOBSERVED if np.isnan(code) else code) + 2)) * _MULTIPLIER
    return key ^ (key >> np.uint64(29))


@kernel
def _hash_ngrams(
    codes: Floats, offsets: Integers, order: int, place: int
) -> tuple[Integers, Integers]:
    """Return a key for each n-gram of each column, and where each sequence's keys start.

    An n-gram may hang over the ends of its sequence, which then count as symbols.
    """
    n_sequences, n_gaps = len(offsets) - 1, _WIDEST_GAP if place == APART else 1
    keys = np.empty((len(codes) + n_sequences) * codes.shape[1] * n_gaps, np.uint64)
    starts, n_keys = np.zeros(n_sequences + 1, np.intp), 0
    for sequence in range(n_sequences):
        first, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        for column in range(codes.shape[1]):
            for time in range(length + (order > 1)):
                where = 0
                if place == BY_QUARTER:
                    where = 4 * min(time, length - 1) // length
                elif place in (FROM_START, FROM_END):
                    where = time if place == FROM_START else length - time
                if where >= _FARTHEST:
                    continue
                for gap in range(n_gaps):
                    step = gap + 2 if place == APART else 1
                    if place == APART and not step <= time < length:
                        break
                    key = _mix(_mix(np.uint64(0), column), where)
                    for back in range(order):
                        then = time - back * step
                        is_inside = 0 <= then < length
                        key = _mix(key, codes[first + then, column] if is_inside else -2.0)
                    keys[n_keys] = _mix(key, 0.0)
                    n_keys += 1
        starts[sequence + 1] = n_keys
    return keys[:n_keys], starts


@kernel
def _count(keys: Integers, offsets: Integers, start: int, stop: int, units: Singles) -> None:
    """Fill these units of each sequence with its keys' signed counts, rooted and of unit norm."""
    width = np.uint64(stop - start)
    for sequence in range(len(units)):
        row = units[sequence, start:stop]
        for key in keys[offsets[sequence] : offsets[sequence + 1]]:
            row[(key >> np.uint64(32)) * width >> np.uint64(32)] += 1 if key & np.uint64(1) else -1
        total = np.float32(1e-6)
        for unit in range(len(row)):
            total += abs(row[unit])
        for unit in range(len(row)):
            row[unit] = np.copysign(np.sqrt(abs(row[unit]) / total), row[unit])
