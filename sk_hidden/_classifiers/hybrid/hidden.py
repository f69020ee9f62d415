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
from .relevance import share_attention
from .summaries import Correlations, Gaps, Levels, Spectra, summarize
from .views import View

Encoder = Filters | Levels | Spectra | Correlations | Gaps

_MOST_SAMPLED, _VALUES_SUMMARIZED = 1024, 2**24  # for the channels' knots and attention
_MOST_FILTERED, _VALUES_FILTERED = 128, 2**21  # for the filters' thresholds and aligners
_SYMBOLS_SAMPLED = 2**16  # for the n-grams' widths
_SEQUENCES_PER_CHUNK, _VALUES_PER_CHUNK = 64, 2**16


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    """Random, but for its scales, which follow the data.

    The labels choose no more than which channels the filters favour, so that leaving a sequence
    out of the output layer alone is nearly a fair test.
    """

    scaling: Scaling  # of the numeric columns
    numeric: Integers  # the columns that the encoders read
    encoders: list[Encoder]
    symbolic: Integers  # the columns that the n-grams read
    ngrams: NGrams | None

    @classmethod
    def fit(
        cls, sequences: Sequences, labels: Integers, scaling: Scaling, rng: np.random.Generator
    ) -> HiddenLayer:
        """Fit to sequences in random order."""
        columns = sequences.columns or (Column(),) * sequences.n_features
        is_symbol = np.array([column.kind == "symbol" for column in columns])
        # A constant column would take up filters, and tell them nothing.
        varies = scaling.low < scaling.high
        numeric, symbolic = np.flatnonzero(varies & ~is_symbol), np.flatnonzero(is_symbol)
        if not len(numeric) and not len(symbolic):
            numeric = np.arange(1)
        scaling, encoders, ngrams = scaling.take(numeric), [], None
        sample = _head(sequences[:_MOST_SAMPLED], _VALUES_SUMMARIZED)
        if len(numeric):
            encoders = _fit_encoders(sample.of_features(numeric), labels, scaling, rng)
            if (has_gaps := _has_gaps(sequences)[numeric]).any():
                encoders.append(Gaps(np.flatnonzero(has_gaps)))
        if len(symbolic):
            ngrams = NGrams.fit(_head(sample.of_features(symbolic), _SYMBOLS_SAMPLED).pack())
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
            for batch in _batches(sequences, _VALUES_PER_CHUNK)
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


def _fit_encoders(
    sample: Sequences, labels: Integers, scaling: Scaling, rng: np.random.Generator
) -> list[Encoder]:
    usual_length = int(np.median(sample.lengths))
    spectra = Spectra.suiting(usual_length, sample.n_features)
    levels, powers = [], []
    for batch in _batches(sample, _VALUES_PER_CHUNK):
        frames = Frames.of(sample[batch], scaling)
        levels.append(summarize(frames.values, frames.offsets))
        powers.append(spectra.transform(frames).reshape(len(frames.lengths), -1, sample.n_features))
    statistics = np.hstack([np.concatenate(levels), np.concatenate(powers)])
    attention = share_attention(statistics, labels[: len(sample)])
    frames = Frames.of(_head(sample[:_MOST_FILTERED], _VALUES_FILTERED), scaling)
    filters = Filters.fit(frames, usual_length, attention, rng)
    encoders: list[Encoder] = [filters, Levels.fit(np.concatenate(levels)), spectra]
    return [*encoders, Correlations.among(attention)] if sample.n_features > 1 else encoders


def _batches(sequences: Sequences, n_values: int) -> list[slice]:
    return sequences.batches(max(1, n_values // sequences.n_features))


def _head(sequences: Sequences, n_values: int) -> Sequences:
    """Return the first sequences that hold no more values than this, but at least one."""
    return sequences[_batches(sequences, n_values)[0]]


def _has_gaps(sequences: Sequences) -> Booleans:
    pieces = sequences.walk(max(1, _VALUES_PER_CHUNK // sequences.n_features))
    return np.any([np.isnan(piece.pack().buffer).any(axis=0) for _, piece in pieces], axis=0)
