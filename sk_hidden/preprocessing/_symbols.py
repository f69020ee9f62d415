"""Carrying columns of symbols past a transformer of numbers."""

from typing import NamedTuple

import numpy as np

from .._data.columns import Column, ColumnRequest, Columns
from .._data.sequences import Sequences
from .._utils.typing import Array, Integers, SequencesLike

TEXT_AS_SYMBOLS = ColumnRequest("auto", {"gaussian": "real", "categorical": "symbol"})


class Bypass(NamedTuple):
    """Which features a transformer sees, and which go around it."""

    numbers: Integers
    symbols: Integers

    @classmethod
    def of(cls, columns: Columns | None, n_features: int) -> "Bypass":
        is_symbol = [column.kind == "symbol" for column in columns or [Column()] * n_features]
        return cls(np.flatnonzero(np.logical_not(is_symbol)), np.flatnonzero(is_symbol))

    def numbers_of(self, sequences: Sequences) -> Sequences:
        return sequences.of_features(self.numbers) if len(self.symbols) else sequences

    def places(self, n_features_out: int) -> Integers:
        """Where the symbols are in the output: where they were, if it is wide enough."""
        return np.minimum(
            self.symbols, np.arange(n_features_out - len(self.symbols), n_features_out)
        )

    def merge(self, transformed: Array, original: Array) -> Array:
        """Put the symbols of ``original`` among ``transformed``, along the last axis."""
        if not len(self.symbols):
            return transformed
        before = np.minimum(self.symbols - np.arange(len(self.symbols)), transformed.shape[-1])
        return np.insert(transformed, before, original[..., self.symbols], axis=-1)

    def columns_out(self, columns: Columns | None, n_features_out: int) -> Columns | None:
        if columns is None or not len(self.symbols):
            return None
        kept = dict(zip(self.places(n_features_out).tolist(), self.symbols, strict=True))
        return tuple(columns[kept[at]] if at in kept else Column() for at in range(n_features_out))

    def restore(self, output: SequencesLike, item: SequencesLike) -> SequencesLike:
        """Put the user's own symbols in the place of their codes, unseen ones included."""
        places, n_frames = self.places(output.shape[1]), len(output)
        if not hasattr(output, "iloc"):
            output = output.astype(object)
            output[:, places] = np.asarray(item, dtype=object)[:n_frames, self.symbols]
            return output
        for place, symbol in zip(places.tolist(), self.symbols.tolist(), strict=True):
            if hasattr(item, "iloc"):
                column = item.iloc[:, symbol].array  # a category stays one
            else:
                column = np.asarray(item, dtype=object)[:, symbol]
            output.isetitem(place, column[:n_frames])
        return output
