"""Frames beside their past, and the table of models that score them one class at a time.

A window is a column: the frame, a one, then the frame at each lag. With time along the rows,
every inner loop runs over frames, and vectorises however small the model is.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from .._data.sequences import Chunk
from .._utils.jit import kernel
from .._utils.ragged import offsets_of
from .._utils.typing import Array, Floats, Integers
from .protocol import Scorer

_FRAMES_PER_BLOCK = 512
_MAX_LOG_ENERGY = 30.0  # keeps a weight finite, whatever a feature holds


@kernel
def fill_windows(
    chunk: Chunk, frames: Integers, lags: Integers, padding: Floats | None, out: Array
) -> None:
    """Write the windows of these frames.

    Before a recording's start lies ``padding``, or if that is None, its first frame.
    """
    n_features = np.uint64(chunk.buffer.shape[1])
    for column in range(np.uint64(len(frames))):
        row, depth = chunk.rows[frames[column]], chunk.depth[frames[column]]
        for feature in range(n_features):
            out[feature, column] = chunk.buffer[np.uint64(row), feature]
        out[n_features, column] = 1.0
        first = n_features + np.uint64(1)
        for lag in lags:
            past = np.uint64(row - min(lag, depth))
            for feature in range(n_features):
                out[first + feature, column] = chunk.buffer[past, feature]
            if padding is not None and lag > depth:
                for feature in range(n_features):
                    out[first + feature, column] = padding[feature]
            first += n_features


def window_size(n_features: int, lags: Integers) -> int:
    return n_features * (1 + len(lags)) + 1


def windows_of(
    chunk: Chunk, frames: Integers, lags: Integers, padding: Floats | None, dtype: type = np.float64
) -> Array:
    """Return the windows of these frames, (window_size, n_frames)."""
    out: Array = np.empty((window_size(chunk.buffer.shape[1], lags), len(frames)), dtype)
    fill_windows(chunk, frames, lags, padding, out)
    return out


def changes_of(chunk: Chunk, frames: Integers, lags: Integers, dtype: type = np.float64) -> Array:
    """Return windows in which each past frame has given way to the change since it."""
    n_features = chunk.buffer.shape[1]
    windows = windows_of(chunk, frames, lags, None, dtype)
    past = windows[n_features + 1 :]
    past[:] = np.concatenate([windows[:n_features], past])[: len(past)] - past
    return windows


def blocks(n_frames: int) -> Iterator[slice]:
    """Split frames into runs whose windows stay in cache."""
    return (slice(at, at + _FRAMES_PER_BLOCK) for at in range(0, n_frames, _FRAMES_PER_BLOCK))


class Blur(NamedTuple):
    """The variances of the noise that a predictor is trained to bear."""

    past: float | Floats  # drawn afresh for each past frame; for all features, or for each
    offset: float = 0.0  # one draw for all of a window's frames, as from another starting point

    def covariance(self, n_features: int, width: int, n_lags: int) -> Floats:
        """Return that of the noise in the windows of each block of ``width`` features."""
        shared = np.insert(np.tile(np.eye(width), (1 + n_lags, 1)), width, 0.0, axis=0)
        past = np.tile(np.broadcast_to(self.past, n_features).reshape(-1, width), n_lags)
        own = np.pad(past, [(0, 0), (width + 1, 0)])[..., None] * np.eye(len(shared))
        return own + self.offset * shared @ shared.T


class Energy(NamedTuple):
    """Reads a frame's weight from a scaled feature that is a log energy."""

    feature: int
    slope: float
    offset: float

    def log_weights(self, chunk: Chunk) -> Floats:
        return chunk.buffer[chunk.rows, self.feature] * self.slope + self.offset


class WindowModel(Protocol):
    """The states of one class."""

    @property
    def n_states(self) -> int: ...

    @property
    def lags(self) -> Integers:
        """How far back each past frame in its windows lies."""

    def score(self, windows: Floats) -> Floats:
        """Return the score of each window in each state, (n_states, n_frames)."""


MemberT = TypeVar("MemberT", bound=WindowModel)


@dataclass(frozen=True, eq=False)
class WindowTable(Generic[MemberT]):
    """A table of scores, with one model for each class."""

    members: list[MemberT]
    padding: Floats | None  # see fill_windows
    energy: Energy | None = None

    @cached_property
    def first_state(self) -> Integers:
        return offsets_of(np.array([member.n_states for member in self.members]))

    @cached_property
    def history(self) -> int:
        return max(int(member.lags.max(initial=0)) for member in self.members)

    def frame_weights(self, chunk: Chunk) -> Floats:
        if self.energy is None:
            return np.ones(len(chunk.rows))
        return np.exp(np.minimum(self.energy.log_weights(chunk), _MAX_LOG_ENERGY))

    def windows(
        self, chunk: Chunk, frames: Integers, lags: Integers, dtype: type = np.float64
    ) -> Array:
        return windows_of(chunk, frames, lags, self.padding, dtype)

    def score(self, chunk: Chunk) -> Floats:
        frames = np.arange(len(chunk.rows))
        scores = np.empty((len(frames), self.first_state[-1]))
        for block in blocks(len(frames)):
            lags, parts = None, []
            for member in self.members:
                if member.lags.tobytes() != lags:
                    lags = member.lags.tobytes()
                    windows = self.windows(chunk, frames[block], member.lags)
                parts.append(member.score(windows))
            scores[block] = np.concatenate(parts).T
        if self.energy is not None:
            scores *= self.frame_weights(chunk)[:, None]
        return scores

    def take(self, columns: Integers) -> Self:
        owners = self.first_state.searchsorted(columns, "right") - 1
        chosen = owners[columns == self.first_state[owners]]
        return replace(self, members=[self.members[owner] for owner in chosen])

    def scorer(self, columns: Integers) -> Scorer:
        return self.take(columns)

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        members = [member for table in tables for member in table.members]
        return replace(tables[0], members=members)
