"""Centring and scaling, which every model's arithmetic relies on."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._utils.jit import kernel
from .._utils.typing import Booleans, Floats, Integers
from .sequences import Chunk, Sequences


class Scaling(NamedTuple):
    """Maps a frame to ``(compress(clip(frame, low, high)) - center) / scale``.

    A feature with a finite knee is compressed to ``pivot + knee * asinh((x - pivot) / knee)``,
    which is ``x`` near the pivot and grows as a logarithm far from it.
    """

    center: Floats
    scale: Floats
    low: Floats
    high: Floats
    pivot: Floats
    knee: Floats

    @classmethod
    def linear(cls, center: Floats, scale: Floats, reach: float) -> Scaling:
        """Compress nothing, and clip at ``reach`` times the scale from the centre."""
        edges = center - reach * scale, center + reach * scale
        return cls(center, scale, *edges, center, np.full_like(center, np.inf))

    @classmethod
    def identity(cls, n_features: int) -> Scaling:
        return cls.linear(np.zeros(n_features), np.ones(n_features), reach=np.inf)

    def take(self, features: Integers) -> Scaling:
        """Return the scaling of only these features."""
        return Scaling(*(values[features] for values in self))

    def only(self, is_scaled: Booleans) -> Scaling:
        """Scale these features as before, and pass the others through untouched."""
        identity = Scaling.identity(len(is_scaled))
        return Scaling(*(np.where(is_scaled, *pair) for pair in zip(self, identity, strict=True)))

    def pack(self, sequences: Sequences, history: int = 0) -> Chunk:
        chunk = sequences.pack(history)
        _standardize(chunk.buffer, *self)
        return chunk

    def restore(self, frames: Floats) -> Floats:
        """Return scaled frames in the user's units."""
        frames = frames * self.scale + self.center
        bent = self.knee < np.inf
        pivot, knee = self.pivot[bent], self.knee[bent]
        frames[:, bent] = pivot + knee * np.sinh((frames[:, bent] - pivot) / knee)
        return frames


@kernel
def _standardize(
    frames: Floats,
    center: Floats,
    scale: Floats,
    low: Floats,
    high: Floats,
    pivot: Floats,
    knee: Floats,
) -> None:
    for frame in range(len(frames)):
        for feature in range(frames.shape[1]):
            value = frames[frame, feature]  # NaN fails both comparisons, and stays
            value = low[feature] if value < low[feature] else value
            value = high[feature] if value > high[feature] else value
            frames[frame, feature] = (value - center[feature]) / scale[feature]
    for feature in range(frames.shape[1]):
        if knee[feature] < np.inf:
            middle = (pivot[feature] - center[feature]) / scale[feature]
            width = knee[feature] / scale[feature]
            for frame in range(len(frames)):
                distance = (frames[frame, feature] - middle) / width
                frames[frame, feature] = middle + width * np.arcsinh(distance)
