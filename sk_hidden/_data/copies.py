"""Telling sequences apart by their content, whatever their order and their units."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._utils.jit import kernel
from .._utils.typing import Floats, Integers
from .scaling import Scaling
from .sequences import Chunk, Sequences

N_FOLDS = 5
NO_FOLD = -1  # the only distinct sequence of its class, which can't be spared
_VALUES_PER_CHUNK = 2**17
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Signatures(NamedTuple):
    """Means over time, with weights so irregular that only copies have the same ones."""

    means: Floats  # (n_sequences, n_features), of the observed values; NaN if there are none
    totals: Floats  # the same shape: the weights of those values

    @classmethod
    def of(cls, sequences: Sequences) -> Signatures:
        sums, totals = np.zeros((2, len(sequences), sequences.n_features))
        seen = np.zeros(len(sequences), dtype=np.intp)
        for batch, piece in sequences.walk(max(1, _VALUES_PER_CHUNK // sequences.n_features)):
            _add_frames(piece.pack(), seen[batch], sums[batch], totals[batch])
            seen[batch] += piece.lengths
        return cls(np.divide(sums, totals, np.full_like(sums, np.nan), where=totals > 0), totals)

    def take(self, rows: Integers) -> Signatures:
        return Signatures(self.means[rows], self.totals[rows])

    def keys(self, scaling: Scaling) -> Floats:
        """Return a number in [0, 1) for each sequence, which serves as a random draw."""
        scaled = (np.clip(self.means, scaling.low, scaling.high) - scaling.center) / scaling.scale
        mixed = np.nan_to_num(scaled) * np.sqrt(2.0 + np.arange(scaled.shape[1]))
        return (7 * mixed.sum(axis=1) + self.totals.max(axis=1)) % 1


def deal_folds(keys: Floats, labels: Integers) -> Integers:
    """Share each class's sequences evenly among the folds, with copies in the same one."""
    order = np.lexsort((keys, labels))
    keys, labels = keys[order], labels[order]
    ranks = np.r_[0, np.cumsum(np.diff(keys) != 0)]
    ranks -= ranks[labels.searchsorted(labels)]
    is_alone = ranks[labels.searchsorted(labels, "right") - 1] == 0
    return np.where(is_alone, NO_FOLD, ranks % N_FOLDS)[order.argsort()]


class Copies(NamedTuple):
    """Which sequences have the same label and the same frames."""

    firsts: Integers  # (n_distinct,): the first copy of each, in the order of the data
    originals: Integers  # (n_sequences,): the distinct sequence that each one is a copy of

    @classmethod
    def among(cls, sequences: Sequences, signatures: Signatures, labels: Integers) -> Copies:
        # Stretches of recordings that look alike still differ in their past.
        pasts = np.fromiter(map(id, sequences.sources), float) * (sequences.starts > 0)
        rows = np.column_stack([*signatures, labels, pasts, sequences.starts, sequences.stops])
        as_bytes = rows.view(f"V{rows[0].nbytes}")[:, 0]
        _, firsts, originals = np.unique(as_bytes, return_index=True, return_inverse=True)
        order = firsts.argsort()
        return cls(firsts[order], order.argsort()[originals])

    def evidence(self, weights: Floats, labels: Integers) -> Floats:
        """Return each distinct sequence's weight, in units of one sequence's worth of evidence.

        Neither weights nor repeats are new evidence. So a class is worth the perplexity of its
        weights: the number of its distinct sequences, or less if a few of them dominate.
        """
        merged, labels = np.bincount(self.originals, weights), labels[self.firsts]
        shares = merged / np.bincount(labels, merged)[labels]
        worth = np.exp(-np.bincount(labels, shares * np.log(shares)))
        # Rounded, so that equal weights come out as exactly one.
        return np.maximum((shares * worth[labels]).round(10), 1e-10)


@kernel
def _add_frames(chunk: Chunk, seen: Integers, sums: Floats, totals: Floats) -> None:
    for sequence in range(len(sums)):
        first = chunk.offsets[sequence]
        for frame in range(first, chunk.offsets[sequence + 1]):
            turns = np.sqrt(seen[sequence] + frame - first + 2.5) * 100 * _GOLDEN_RATIO
            weight = 0.1 + turns - np.floor(turns)
            for feature in range(sums.shape[1]):
                value = chunk.buffer[frame, feature]
                if not np.isnan(value):
                    sums[sequence, feature] += weight * value
                    totals[sequence, feature] += weight
