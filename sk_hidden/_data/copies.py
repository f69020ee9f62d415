"""Counting evidence in distinct sequences, so that neither weights nor repeats inflate it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._utils.jit import kernel
from .._utils.ragged import runs
from .._utils.typing import Floats, Integers
from .scaling import Scaling
from .sequences import Chunk, Sequences

N_FOLDS = 5
NO_FOLD = -1  # the only sequence of its class, which can't be spared
_VALUES_PER_CHUNK = 2**17
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_UNOBSERVED = np.pi  # any number that data is unlikely to hold


class Copies(NamedTuple):
    """Which sequences have the same label and the same frames."""

    signatures: Floats  # (n_distinct, n_features): a mean over time, with irregular weights
    firsts: Integers  # (n_distinct,): the first copy of each, in the order of the data
    originals: Integers  # (n_sequences,): the distinct sequence that each one is a copy of
    labels: Integers  # (n_distinct,)

    @classmethod
    def of(cls, sequences: Sequences, labels: Integers) -> Copies:
        lengths, n_features = sequences.lengths, sequences.n_features
        sums, seen = np.zeros((len(sequences), n_features + 1)), np.zeros_like(lengths)
        for batch, piece in sequences.walk(max(1, _VALUES_PER_CHUNK // n_features)):
            _add_frames(piece.pack(), seen[batch], sums[batch])
            seen[batch] += piece.lengths
        # Stretches of recordings that look alike still differ in their past.
        pasts = np.fromiter(map(id, sequences.sources), float) * (sequences.starts > 0)
        keys = np.column_stack([sums, labels, pasts, sequences.starts])
        as_bytes = keys.view(f"V{keys[0].nbytes}")[:, 0]
        _, firsts, originals = np.unique(as_bytes, return_index=True, return_inverse=True)
        order = firsts.argsort()
        firsts, originals = firsts[order], order.argsort()[originals]
        return cls(sums[firsts, :-1] / sums[firsts, -1:], firsts, originals, labels[firsts])

    def evidence(self, weights: Floats) -> Floats:
        """Return each distinct sequence's weight, in units of one sequence's worth of evidence.

        A class is worth the perplexity of its weights: the number of its distinct sequences if
        they weigh the same, and less as a few of them come to dominate.
        """
        merged = np.bincount(self.originals, weights)
        shares = merged / np.bincount(self.labels, merged)[self.labels]
        worth = np.exp(-np.bincount(self.labels, shares * np.log(shares)))
        # Rounded, so that equal weights come out as exactly one.
        return np.maximum((shares * worth[self.labels]).round(10), 1e-10)

    def folds(self, scaling: Scaling) -> Integers:
        """Deal each class's distinct sequences into folds, whatever their order and units."""
        clipped = np.clip(self.signatures, scaling.low, scaling.high)
        mixer = np.sqrt(2.0 + np.arange(clipped.shape[1]))
        # The fractional part scatters sequences that resemble each other.
        keys = ((clipped - scaling.center) / scaling.scale) @ mixer * 7 % 1
        order = np.lexsort((keys, self.labels))
        edges = runs(self.labels[order])
        sizes = np.diff(edges).repeat(np.diff(edges))
        ranks = np.arange(len(order)) - edges[self.labels[order]]
        return np.where(sizes > 1, ranks % N_FOLDS, NO_FOLD)[order.argsort()]


@kernel
def _add_frames(chunk: Chunk, seen: Integers, sums: Floats) -> None:
    """Add each sequence's frames to its row, and the sum of their weights to the last column."""
    n_features = chunk.buffer.shape[1]
    for sequence in range(len(sums)):
        first = chunk.offsets[sequence]
        for frame in range(first, chunk.offsets[sequence + 1]):
            turns = np.sqrt(seen[sequence] + frame - first + 2.5) * 100 * _GOLDEN_RATIO
            weight = 0.1 + turns - np.floor(turns)
            sums[sequence, n_features] += weight
            for feature in range(n_features):
                value = chunk.buffer[frame, feature]
                sums[sequence, feature] += weight * (_UNOBSERVED if np.isnan(value) else value)
