"""Scoring frames against mixtures, and gathering their statistics."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.typing import Floats, Integers
from . import kernels
from .algebra import monomials
from .kernels import Whitened

# The part of a frame's posterior below which a state doesn't count that frame.
_NEGLIGIBLE_IF_EXACT, _NEGLIGIBLE_IF_ROUNDED = 1e-15, 1e-4
# In float32, a whitened value is then off by less than a thousandth of a standard deviation.
_MOST_GAIN = 1e4
# In multiply-adds. Less work takes under a millisecond, and might as well be exact.
_LEAST_WORK_TO_ROUND, _WORK_OF_POOLING = 2**22, 24


class Gaussians(NamedTuple):
    """Weighted Gaussians in the form that scores them. ``kernels`` describes it."""

    whiteners: Floats
    constants: Floats
    gains: Floats
    n_blocks: int
    width: int

    @classmethod
    def of(cls, log_weights: Floats, means: Floats, covariances: Floats, width: int) -> Gaussians:
        """Whiten blocks that hold ``width`` features of one frame, or of each of two."""
        n_components, n_blocks, size = means.shape
        # One type of array, however they were sliced or loaded, so that one kernel is compiled.
        log_weights, means, covariances = (
            np.require(part, float, ["C", "W"]) for part in (log_weights, means, covariances)
        )
        whiteners = np.empty((n_components, n_blocks * size * (size + 3) // 2))
        constants, gains = np.empty((n_components, 2)), np.empty(n_components)
        kernels.whiten(log_weights, means, covariances, width, whiteners, constants, gains)
        if not constants.max(initial=0.0) < np.inf:
            raise np.linalg.LinAlgError("A covariance matrix is not positive definite.")
        return cls(whiteners, constants, gains, n_blocks, width)

    def mixtures(
        self, rows: Integers, first_component: Integers, lags: list[int], columns: Integers
    ) -> Mixtures:
        """Group some of them into mixtures that read the frames at these lags."""
        tables = self.whiteners.take(rows, 0), self.constants.take(rows, 0)
        whitened = Whitened(*tables, first_component, np.array(lags), self.width)
        return Mixtures(whitened, columns, self.gains.take(rows), self.n_blocks)


class Mixtures(NamedTuple):
    """Mixture densities that read the same frames."""

    whitened: Whitened
    columns: Integers  # (n_mixtures,): each mixture's column of the score table
    gains: Floats  # (n_components,)
    n_blocks: int

    @property
    def first_component(self) -> Integers:
        return self.whitened.first_component

    def write_scores(
        self,
        chunk: Chunk,
        frames: Integers,
        scores: Floats,
        weight: float = 1.0,
        past_weight: float = 0.0,
    ) -> None:
        """Write the weighted log densities of these frames, plus those of their pasts."""
        weights = float(weight), float(past_weight)
        kernels.write_scores(self.whitened, chunk, frames, *weights, self.columns, scores)

    def write_log_shares(self, chunk: Chunk, frames: Integers, shares: Floats) -> None:
        """Write each component's log posterior within its mixture, a column each."""
        kernels.write_log_shares(self.whitened, chunk, frames, shares)

    def sums(self, chunk: Chunk, frames: Integers, posteriors: Floats) -> Floats:
        """Return the weighted sums of the monomials, (n_components, n_monomials)."""
        whitened = self.whitened
        layout = monomials(self.n_blocks, whitened.width, len(whitened.lags))
        is_exact = whitened.whiteners.dtype == np.float64
        negligible = _NEGLIGIBLE_IF_EXACT if is_exact else _NEGLIGIBLE_IF_ROUNDED
        sums = np.zeros((len(self.gains), layout.size))
        kernels.add_moments(
            whitened, chunk, frames, self.columns, posteriors, negligible, layout.factors, sums
        )
        return sums

    def apart(self) -> Mixtures:
        """Make each component a mixture, with a column of its own."""
        edges = np.arange(len(self.gains) + 1)
        whitened = self.whitened._replace(first_component=edges)
        return self._replace(whitened=whitened, columns=edges[:-1])

    def gains_from_rounding(self, n_frames: float) -> bool:
        """Whether float32 would save time on so many frames, and lose nothing that matters."""
        work = n_frames * (self.whitened.whiteners.size + _WORK_OF_POOLING * len(self.gains))
        return work >= _LEAST_WORK_TO_ROUND and bool(self.gains.max() <= _MOST_GAIN)

    def rounded(self) -> Mixtures:
        whiteners, constants = (table.astype(np.float32) for table in self.whitened[:2])
        rounded = Whitened(whiteners, constants, *self.whitened[2:])
        return Mixtures(rounded, self.columns, self.gains, self.n_blocks)


class FrameScorer(NamedTuple):
    """States that score a frame by itself: ``log p(x[t] | s)``."""

    present: Mixtures
    rows: Integers

    def score(self, chunk: Chunk) -> Floats:
        scores = np.empty((len(chunk.rows), len(self.present.columns)))
        self.present.write_scores(chunk, np.arange(len(scores)), scores)
        return scores

    def evaluate(self, chunk: Chunk) -> tuple[Floats, None]:
        return self.score(chunk), None

    def gather(self, chunk: Chunk, memory: None, posteriors: Floats) -> Floats:
        return self.present.sums(chunk, np.arange(len(chunk.rows)), posteriors)

    def approximated(self, n_frames: float) -> FrameScorer:
        if not self.present.gains_from_rounding(n_frames):
            return self
        return FrameScorer(self.present.rounded(), self.rows)


class SameLag(NamedTuple):
    """The states that share a lag: their densities of a frame with no past, and of a pair."""

    present: Mixtures
    pair: Mixtures

    @property
    def lag(self) -> int:
        return int(self.pair.whitened.lags[0])

    def split(self, chunk: Chunk) -> tuple[Integers, Integers]:
        """Return the frames that have no frame one lag before them, and those that have."""
        has_past = chunk.depth >= self.lag
        return (~has_past).nonzero()[0], has_past.nonzero()[0]


class PairScorer(NamedTuple):
    """States that score ``log p(x[t - lag], x[t] | s) - conditioning * log p(x[t - lag] | s)``.

    A frame with no past scores ``(2 - conditioning) * log p(x[t] | s)``. On white noise both
    have the same expectation, so no lag is favoured.
    """

    groups: list[SameLag]
    conditioning: float
    rows: Integers

    def score(self, chunk: Chunk) -> Floats:
        n_states = sum(len(group.pair.columns) for group in self.groups)
        scores = np.empty((len(chunk.rows), n_states))
        for group in self.groups:
            alone, paired = group.split(chunk)
            group.present.write_scores(chunk, alone, scores, weight=2 - self.conditioning)
            group.pair.write_scores(chunk, paired, scores, past_weight=-self.conditioning)
        return scores

    def evaluate(self, chunk: Chunk) -> tuple[Floats, None]:
        return self.score(chunk), None

    def gather(self, chunk: Chunk, memory: None, posteriors: Floats) -> Floats:
        """Return the sums over the frames with no past, and beside them those over the pairs."""
        sums = []
        for group in self.groups:
            alone, paired = group.split(chunk)
            lone_sums = group.present.sums(chunk, alone, posteriors)
            pair_sums = group.pair.sums(chunk, paired, posteriors)
            sums.append(np.concatenate([lone_sums, pair_sums], axis=1))
        return np.concatenate(sums)

    def approximated(self, n_frames: float) -> PairScorer:
        groups = [
            SameLag(group.present.rounded(), group.pair.rounded())
            if group.pair.gains_from_rounding(n_frames)
            else group
            for group in self.groups
        ]
        return PairScorer(groups, self.conditioning, self.rows)
