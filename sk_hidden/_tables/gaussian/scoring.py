"""Scoring frames against mixtures, and gathering their statistics."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.typing import Floats, Integers
from ..protocol import bridging
from . import kernels
from .algebra import Monomials, monomials
from .gaps import GappyMixtures
from .kernels import Whitened

# A state doesn't count a frame where it has less than this, beside the frame's best state.
_NEGLIGIBLE_IF_EXACT, _NEGLIGIBLE_IF_ROUNDED = 1e-15, 1e-4
# In float32, a whitened value is then off by less than a thousandth of a standard deviation.
_MOST_GAIN = 1e4
# In multiply-adds. Less work takes under a millisecond, and might as well be exact.
_LEAST_WORK_TO_ROUND, _WORK_OF_POOLING = 2**22, 24
_LEAST_CONDITIONING_TO_BRIDGE = 0.7  # what "auto" gives to a correlation of 0.8 at the lag
_NO_OWNERS = np.empty(0, dtype=np.intp)


class Gaussians(NamedTuple):
    """Weighted Gaussians in the form that scores them. ``kernels`` describes it."""

    whiteners: Floats
    constants: Floats
    gains: Floats
    n_blocks: int
    width: int
    noise: Floats | None  # what an update adds to each covariance

    @classmethod
    def of(
        cls,
        log_weights: Floats,
        means: Floats,
        covariances: Floats,
        width: int,
        noise: Floats | None = None,
    ) -> Gaussians:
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
        return cls(whiteners, constants, gains, n_blocks, width, noise)

    def mixtures(self, rows: Integers, first_component: Integers, lags: list[int]) -> Mixtures:
        """Group some of them into mixtures that read the frames at these lags."""
        tables = self.whiteners.take(rows, 0), self.constants.take(rows, 0)
        most = int((first_component[1:] - first_component[:-1]).max())
        whitened = Whitened(*tables, first_component, most, np.array(lags), self.width)
        gappy = GappyMixtures(whitened, self.n_blocks, self.noise)
        return Mixtures(whitened, self.gains.take(rows), self.n_blocks, gappy)


class Mixtures(NamedTuple):
    """Mixture densities that read the same frames. Each has a column of a table."""

    whitened: Whitened
    gains: Floats  # (n_components,)
    n_blocks: int
    gappy: GappyMixtures  # takes the frames that hold NaN, which the kernels never see

    @property
    def first_component(self) -> Integers:
        return self.whitened.first_component

    @property
    def n_mixtures(self) -> int:
        return len(self.whitened.first_component) - 1

    @property
    def monomials(self) -> Monomials:
        return monomials(self.n_blocks, self.whitened.width, len(self.whitened.lags))

    def write_scores(
        self,
        chunk: Chunk,
        frames: Integers,
        scores: Floats,
        weight: float = 1.0,
        past_weight: float = 0.0,
    ) -> None:
        """Write the weighted log densities of these frames, plus those of their pasts."""
        frames, with_gaps = self.gappy.split(chunk, frames)
        if len(with_gaps):
            self.gappy.write_scores(chunk, with_gaps, scores, weight, past_weight)
        kernels.write_scores(
            self.whitened, chunk, frames, float(weight), float(past_weight), scores
        )

    def write_log_shares(self, chunk: Chunk, frames: Integers, shares: Floats) -> None:
        """Write each component's log posterior within its mixture, a column each."""
        frames, with_gaps = self.gappy.split(chunk, frames)
        if len(with_gaps):
            self.gappy.write_log_shares(chunk, with_gaps, shares)
        kernels.write_log_shares(self.whitened, chunk, frames, shares)

    def sums(self, chunk: Chunk, frames: Integers, posteriors: Floats) -> Floats:
        """Return the weighted sums of the monomials, (n_components, n_monomials)."""
        sums = np.zeros((1, len(self.gains), self.monomials.size))
        self._add_moments(chunk, frames, posteriors, _NO_OWNERS, sums)
        return sums[0]

    def sums_by_sequence(self, chunk: Chunk, frames: Integers, posteriors: Floats) -> Floats:
        """Return each sequence's sums of the monomials that aren't products."""
        lengths = chunk.lengths
        sums = np.zeros((len(lengths), len(self.gains), 1 + self.monomials.values.size))
        self._add_moments(chunk, frames, posteriors, np.arange(len(lengths)).repeat(lengths), sums)
        return sums

    def _add_moments(
        self, chunk: Chunk, frames: Integers, posteriors: Floats, owners: Integers, sums: Floats
    ) -> None:
        is_exact = self.whitened.whiteners.dtype == np.float64
        negligible = _NEGLIGIBLE_IF_EXACT if is_exact else _NEGLIGIBLE_IF_ROUNDED
        frames, with_gaps = self.gappy.split(chunk, frames)
        if len(with_gaps):
            self.gappy.add_moments(chunk, with_gaps, posteriors, negligible, owners, sums)
        queues = np.empty((self.n_mixtures, len(frames)), np.intp)
        lengths, factors = np.zeros(len(queues), np.intp), self.monomials.factors
        kernels.queue_frames(posteriors, frames, negligible, queues, lengths)
        kernels.add_moments(
            self.whitened, chunk, posteriors, queues, lengths, factors, owners, sums
        )

    def apart(self) -> Mixtures:
        """Make each component a mixture, with a column of its own."""
        edges = np.arange(len(self.gains) + 1)
        return self._with(self.whitened._replace(first_component=edges))

    def gains_from_rounding(self, n_frames: float) -> bool:
        """Whether float32 would save time on so many frames, and lose nothing that matters."""
        work = n_frames * (self.whitened.whiteners.size + _WORK_OF_POOLING * len(self.gains))
        return work >= _LEAST_WORK_TO_ROUND and bool(self.gains.max() <= _MOST_GAIN)

    def rounded(self) -> Mixtures:
        whiteners, constants = (table.astype(np.float32) for table in self.whitened[:2])
        return self._with(Whitened(whiteners, constants, *self.whitened[2:]))

    def _with(self, whitened: Whitened) -> Mixtures:
        gappy = replace(self.gappy, whitened=whitened)
        return Mixtures(whitened, self.gains, self.n_blocks, gappy)


class FrameScorer(NamedTuple):
    """States that score a frame by itself: ``log p(x[t] | s)``."""

    present: Mixtures
    rows: Integers

    def score(self, chunk: Chunk) -> Floats:
        scores = np.empty((len(chunk.rows), self.present.n_mixtures))
        self.present.write_scores(chunk, np.arange(len(scores)), scores)
        return scores

    def evaluate(self, chunk: Chunk) -> tuple[Floats, None]:
        return self.score(chunk), None

    def gather(self, chunk: Chunk, memory: None, posteriors: Floats) -> Floats:
        return self.present.sums(chunk, np.arange(len(chunk.rows)), posteriors)

    def sums_by_sequence(self, chunk: Chunk, posteriors: Floats) -> Floats:
        """Return (n_sequences, n_components, 1, 1 + n_features): a count, then a total."""
        frames = np.arange(len(chunk.rows))
        return self.present.sums_by_sequence(chunk, frames, posteriors)[:, :, None]

    def approximated(self, n_frames: float) -> FrameScorer:
        if not self.present.gains_from_rounding(n_frames):
            return self
        return FrameScorer(self.present.rounded(), self.rows)


class PairScorer(NamedTuple):
    """States that score ``log p(x[t - lag], x[t] | s) - conditioning * log p(x[t - lag] | s)``.

    A frame with no past scores ``(2 - conditioning) * log p(x[t] | s)``. On white noise both
    have the same expectation, so no lag is favoured.
    """

    present: Mixtures
    pair: Mixtures
    conditioning: float
    rows: Integers

    def split(self, chunk: Chunk) -> tuple[Integers, Integers]:
        """Return the frames that have no frame one lag before them, and those that have."""
        has_past = chunk.depth >= self.pair.whitened.lags[0]
        return (~has_past).nonzero()[0], has_past.nonzero()[0]

    def score(self, chunk: Chunk) -> Floats:
        scores = np.empty((len(chunk.rows), self.pair.n_mixtures))
        alone, paired = self.split(chunk)
        self.present.write_scores(chunk, alone, scores, weight=2 - self.conditioning)
        self.pair.write_scores(chunk, paired, scores, past_weight=-self.conditioning)
        return scores

    def evaluate(self, chunk: Chunk) -> tuple[Floats, None]:
        return self.score(chunk), None

    def gather(self, chunk: Chunk, memory: None, posteriors: Floats) -> Floats:
        """Return the sums over the frames with no past, and beside them those over the pairs."""
        alone, paired = self.split(chunk)
        lone_sums = self.present.sums(chunk, alone, posteriors)
        return np.concatenate([lone_sums, self.pair.sums(chunk, paired, posteriors)], axis=1)

    def sums_by_sequence(self, chunk: Chunk, posteriors: Floats) -> Floats:
        """Return (n_sequences, n_components, 2, 1 + 2 * n_features): a count, then a total.

        The frames with no past come first, then the pairs. A total is laid out like a mean.
        """
        alone, paired = self.split(chunk)
        lone_sums = self.present.sums_by_sequence(chunk, alone, posteriors)
        pair_sums = self.pair.sums_by_sequence(chunk, paired, posteriors)
        sums = np.concatenate([pair_sums, lone_sums, np.zeros_like(lone_sums[..., :1])], axis=2)
        of_pair = np.append(0, self.pair.monomials.values)
        n_features, first_lone = len(of_pair) // 2, len(of_pair)
        # A lone frame has a count and the present's values. For the past's, it reads the zero.
        of_lone = np.where(of_pair > n_features, first_lone + of_pair - n_features, -1)
        of_lone[0] = first_lone
        return sums.take([of_lone, of_pair], axis=2)

    def bridging(self) -> PairScorer:
        if self.conditioning < _LEAST_CONDITIONING_TO_BRIDGE:
            return self
        return self._replace(pair=self.pair._replace(gappy=replace(self.pair.gappy, bridges=True)))

    def approximated(self, n_frames: float) -> PairScorer:
        if not self.pair.gains_from_rounding(n_frames):
            return self
        return PairScorer(self.present.rounded(), self.pair.rounded(), self.conditioning, self.rows)


class MixedLagScorer(NamedTuple):
    """States whose lags differ: a scorer for each lag, and the columns that it fills."""

    parts: list[tuple[FrameScorer | PairScorer, Integers]]

    @property
    def rows(self) -> Integers:
        return np.concatenate([scorer.rows for scorer, _ in self.parts])

    def score(self, chunk: Chunk) -> Floats:
        scores = np.empty((len(chunk.rows), sum(len(columns) for _, columns in self.parts)))
        for scorer, columns in self.parts:
            scores[:, columns] = scorer.score(chunk)
        return scores

    def evaluate(self, chunk: Chunk) -> tuple[Floats, None]:
        return self.score(chunk), None

    def gather(self, chunk: Chunk, memory: None, posteriors: Floats) -> Floats:
        return np.concatenate(
            [
                scorer.gather(chunk, None, posteriors.take(columns, 1))
                for scorer, columns in self.parts
            ]
        )

    def bridging(self) -> MixedLagScorer:
        return MixedLagScorer([(bridging(part), own) for part, own in self.parts])

    def approximated(self, n_frames: float) -> MixedLagScorer:
        return MixedLagScorer([(part.approximated(n_frames), own) for part, own in self.parts])
