"""The hidden layer: everything that turns a sequence into a fixed number of units."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._data.columns import Column
from ..._data.scaling import Scaling
from ..._data.sequences import Sequences
from ..._utils.typing import Booleans, Integers, Singles
from .channels import Frames
from .filters import Filters
from .ngrams import NGrams
from .summaries import Gaps, Levels, Spectra
from .views import View

Encoder = Filters | Levels | Spectra | Gaps

_MOST_SAMPLED = 256  # sequences, from which thresholds and knots are taken
_VALUES_PER_CHUNK = 2**16
_VALUES_SAMPLED = 2**19
_SEQUENCES_PER_CHUNK = 64


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    """Fitted without the labels, so that leaving one out of the output layer is a fair test."""

    scaling: Scaling  # of the numeric columns
    numeric: Integers  # the columns that the encoders read
    encoders: list[Encoder]
    symbolic: Integers  # the columns that the n-grams read
    ngrams: NGrams | None

    @classmethod
    def fit(cls, sequences: Sequences, scaling: Scaling, rng: np.random.Generator) -> HiddenLayer:
        """Fit to sequences in random order."""
        columns = sequences.columns or (Column(),) * sequences.n_features
        is_symbol = np.array([column.kind == "symbol" for column in columns])
        # A constant column would take up filters, and tell them nothing.
        varies = scaling.low < scaling.high
        numeric, symbolic = np.flatnonzero(varies & ~is_symbol), np.flatnonzero(is_symbol)
        if not len(numeric) and not len(symbolic):
            numeric = np.arange(1)
        scaling = scaling.take(numeric)
        sample = sequences[:_MOST_SAMPLED]
        sample = sample[sample.batches(_VALUES_SAMPLED // sample.n_features)[0]]
        encoders: list[Encoder] = []
        if len(numeric):
            frames = Frames.of(sample.of_features(numeric), scaling)
            encoders = [Filters.fit(frames, rng), Levels.fit(frames), Spectra.fit(frames)]
            if (has_gaps := _has_gaps(sequences)[numeric]).any():
                encoders.append(Gaps(np.flatnonzero(has_gaps)))
        ngrams = NGrams.fit(sample.of_features(symbolic).pack()) if len(symbolic) else None
        return cls(scaling, numeric, encoders, symbolic, ngrams)

    @cached_property
    def views(self) -> list[View]:
        """The runs of units, in their order."""
        parts = [*self.encoders, *([self.ngrams] if self.ngrams else [])]
        return [view for part in parts for view in part.views]

    @property
    def n_units(self) -> int:
        return sum(view.width for view in self.views)

    def chunks(self, sequences: Sequences) -> list[slice]:
        """Split the sequences into runs whose frames and units both fit in a cache."""
        return [
            slice(start, min(start + _SEQUENCES_PER_CHUNK, batch.stop))
            for batch in sequences.batches(max(1, _VALUES_PER_CHUNK // sequences.n_features))
            for start in range(batch.start, batch.stop, _SEQUENCES_PER_CHUNK)
        ]

    def transform(self, sequences: Sequences, out: Singles | None = None) -> Singles:
        """Return the (n_sequences, n_units) activations of one chunk."""
        units = []
        if self.encoders:
            frames = Frames.of(sequences.of_features(self.numeric), self.scaling)
            units += [encoder.transform(frames) for encoder in self.encoders]
        if self.ngrams:
            units.append(self.ngrams.transform(sequences.of_features(self.symbolic).pack()))
        return np.concatenate(units, axis=1, out=out)


def _has_gaps(sequences: Sequences) -> Booleans:
    pieces = sequences.walk(max(1, _VALUES_PER_CHUNK // sequences.n_features))
    return np.any([np.isnan(piece.pack().buffer).any(axis=0) for _, piece in pieces], axis=0)
