"""A model of the activity in a stream that resembles events, and turns out to be none."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.sequences import Chunk
from .._tables.gaussian import GaussianEmissions
from .._utils.typing import Booleans, Floats, Integers

# Chosen on held-out training digits among other speech. Two states let many more false alarms
# through, and five do little better than three.
_N_STATES = 3
_FRAMES_OF_BROAD = 10.0  # how firmly each holds to its start
_STATES = np.arange(_N_STATES)


class _Heard(NamedTuple):
    """Frames that may yet prove to be part of an event."""

    times: Integers
    chunk: Chunk
    weights: Floats  # (n_frames, n_states)


class Distractors:
    """A few Gaussians that start as a broad one, and compete for the frames that they are given."""

    def __init__(self, broad: GaussianEmissions) -> None:
        copies = broad.take(np.zeros(_N_STATES, dtype=np.intp))
        self._start = replace(copies, prior=copies.prior._replace(strength=_FRAMES_OF_BROAD))
        self._scorer = self._start.scorer(_STATES)
        self._statistics = self._start.empty_statistics()
        self._waiting: deque[_Heard] = deque()

    def score(self, chunk: Chunk) -> Floats:
        """Return the best Gaussian's log density at each frame, as one of an even mixture."""
        return self._scorer.score(chunk).max(axis=1) - np.log(_N_STATES)

    def hear(self, chunk: Chunk, now: int, is_wanted: Booleans) -> None:
        """Give each wanted frame to the Gaussian that fits it best."""
        if is_wanted.any():
            nearest = self._scorer.score(chunk).argmax(axis=1)
            weights = np.eye(_N_STATES)[nearest] * is_wanted[:, None]
            self._waiting.append(_Heard(now + np.arange(len(weights)), chunk, weights))

    def disregard(self, start: int, end: int) -> None:
        """Learn nothing from these frames, which hold an event."""
        for times, _, weights in self._waiting:
            weights[(start <= times) & (times < end)] = 0.0

    def update(self, horizon: int, kept: float) -> None:
        """Learn from the frames before the horizon, and then keep only a share of all learned."""
        while self._waiting and self._waiting[0].times[-1] < horizon:
            _, chunk, weights = self._waiting.popleft()
            self._statistics += self._scorer.gather(chunk, self._scorer.evaluate(chunk)[1], weights)
        self._scorer = self._start.update(self._statistics).scorer(_STATES)
        self._statistics *= kept
