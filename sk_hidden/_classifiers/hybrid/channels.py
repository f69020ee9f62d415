"""The numeric columns as the hidden layer reads them: standardised, with no gaps or faults."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._data.scaling import Scaling
from ..._data.sequences import Sequences
from ..._utils.jit import kernel
from ..._utils.typing import Booleans, Floats, Integers


class Frames(NamedTuple):
    """A few sequences, one after another."""

    values: Floats  # (n_frames, n_channels), all finite
    is_missing: Booleans  # (n_frames, n_channels): where the input had a gap
    offsets: Integers  # (n_sequences + 1,)

    @classmethod
    def of(cls, sequences: Sequences, scaling: Scaling) -> Frames:
        """Draw a straight line across each gap, and across each value too wild to be real."""
        chunk = scaling.pack(sequences)
        limits = scaling.pack(Sequences.from_arrays([np.array([scaling.low, scaling.high])]))
        is_missing = np.isnan(chunk.buffer)
        _bridge(chunk.buffer, chunk.offsets, *limits.buffer)
        return cls(chunk.buffer, is_missing, chunk.offsets)

    @property
    def lengths(self) -> Integers:
        return np.diff(self.offsets)

    def as_sequences(self) -> Sequences:
        return Sequences.from_arrays(np.split(self.values, self.offsets[1:-1]))

    def segments(self, n_segments: int) -> Integers:
        """Return which of its sequence's equal segments each frame lies in."""
        lengths = self.lengths
        times = np.arange(len(self.values)) - self.offsets[:-1].repeat(lengths)
        return times * n_segments // lengths.repeat(lengths)


@kernel
def _bridge(values: Floats, offsets: Integers, low: Floats, high: Floats) -> None:
    """Interpolate what is NaN or at a limit. A channel with nothing else stays at its mean."""
    for sequence in range(len(offsets) - 1):
        start, stop = offsets[sequence], offsets[sequence + 1]
        for channel in range(values.shape[1]):
            known, before = start - 1, 0.0
            for frame in range(start, stop):
                value = values[frame, channel]
                if low[channel] < value < high[channel]:
                    before = before if known >= start else value
                    for inside in range(known + 1, frame):
                        progress = (inside - known) / (frame - known)
                        values[inside, channel] = before + progress * (value - before)
                    known, before = frame, value
            for frame in range(known + 1, stop):
                values[frame, channel] = before
