"""Centring and scaling, which every model's arithmetic relies on."""

from __future__ import annotations

from typing import NamedTuple

from ._jit import kernel
from ._sequences import Chunk, Sequences
from ._typing import Floats


class Scaling(NamedTuple):
    """Maps a frame to ``(clip(frame, low, high) - center) / scale``."""

    center: Floats
    scale: Floats
    low: Floats
    high: Floats

    def pack(self, sequences: Sequences, history: int = 0) -> Chunk:
        chunk = sequences.pack(history)
        _standardize(chunk.buffer, self.center, self.scale, self.low, self.high)
        return chunk


@kernel
def _standardize(frames: Floats, center: Floats, scale: Floats, low: Floats, high: Floats) -> None:
    for frame in range(len(frames)):
        for feature in range(frames.shape[1]):
            value = min(max(frames[frame, feature], low[feature]), high[feature])
            frames[frame, feature] = (value - center[feature]) / scale[feature]
