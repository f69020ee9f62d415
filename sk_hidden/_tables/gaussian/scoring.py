"""Scoring frames against mixtures, and gathering their statistics."""

from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.typing import Floats, Integers
from . import kernels
from .algebra import Monomials

_VALUES_PER_BLOCK = 2**14
_NO_SHARES = np.empty((0, 0, 0))
_NO_COLUMNS = np.empty(0, dtype=np.intp)


class Mixtures(NamedTuple):
    """Mixture densities that read the same frames: those at ``lags`` before the present."""

    monomials: Monomials
    lags: Integers
    coefficients: Floats  # (n_components, n_monomials)
    first_component: Integers  # (n_mixtures + 1,)
    columns: Integers  # (n_mixtures,): each mixture's column of the score table

    def add_scores(
        self, chunk: Chunk, frames: Integers, weight: float, scores: Floats, remember: bool = False
    ) -> Floats:
        """Add weighted log densities to ``scores``; return the components' shares if asked."""
        n_blocks, expanded = self._blocks(len(frames))
        n_components, block = len(self.coefficients), expanded.shape[1]
        remember = remember and n_components > len(self.columns)
        shares = np.empty((n_blocks if remember else 1, n_components, block))
        kernels.add_scores(
            chunk,
            frames,
            self.lags,
            self.monomials.factors,
            self.coefficients,
            self.first_component,
            self.columns,
            float(weight),
            expanded,
            shares,
            np.empty((2, block)),
            scores,
        )
        return shares if remember else _NO_SHARES

    def write_log_shares(self, chunk: Chunk, frames: Integers, scores: Floats) -> None:
        """Write each component's log posterior within its mixture, a column each."""
        self._replace(columns=_NO_COLUMNS).add_scores(chunk, frames, 1.0, scores)

    def sums(
        self, chunk: Chunk, frames: Integers, posteriors: Floats, shares: Floats = _NO_SHARES
    ) -> Floats:
        """Return the weighted sums of the monomials, (n_components, n_monomials)."""
        _, expanded = self._blocks(len(frames))
        sums = np.zeros(self.coefficients.shape)
        kernels.add_moments(
            chunk,
            frames,
            self.lags,
            self.monomials.factors,
            self.first_component,
            self.columns,
            posteriors,
            shares,
            expanded,
            np.empty((len(sums), expanded.shape[1])),
            np.empty(sums.shape),
            sums,
        )
        return sums

    def _blocks(self, n_frames: int) -> tuple[int, Floats]:
        """Cut the frames into even blocks; return how many, and room for one's monomials."""
        most = min(512, max(64, _VALUES_PER_BLOCK // sum(self.coefficients.shape)))
        n_blocks = n_frames // most + 1
        block = (n_frames // n_blocks + 8) // 8 * 8
        expanded = np.zeros((self.coefficients.shape[1], block))
        expanded[0] = 1.0
        return n_blocks, expanded


class FrameScorer(NamedTuple):
    """States that score a frame by itself: ``log p(x[t] | s)``."""

    present: Mixtures
    rows: Integers

    def score(self, chunk: Chunk) -> Floats:
        return self.evaluate(chunk, remember=False)[0]

    def evaluate(self, chunk: Chunk, remember: bool = True) -> tuple[Floats, Floats]:
        frames = np.arange(len(chunk.rows))
        scores = np.zeros((len(frames), len(self.present.columns)))
        return scores, self.present.add_scores(chunk, frames, 1.0, scores, remember)

    def gather(self, chunk: Chunk, memory: Floats, posteriors: Floats) -> Floats:
        return self.present.sums(chunk, np.arange(len(chunk.rows)), posteriors, memory)


class SameLag(NamedTuple):
    """The three densities of the states that share a lag."""

    present: Mixtures
    pair: Mixtures
    past: Mixtures

    def split(self, chunk: Chunk) -> tuple[Integers, Integers]:
        """Return the frames that have no frame one lag before them, and those that have."""
        has_past = chunk.depth >= self.past.lags[0]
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
        return self.evaluate(chunk, remember=False)[0]

    def evaluate(self, chunk: Chunk, remember: bool = True) -> tuple[Floats, list[list[Floats]]]:
        n_states = sum(len(group.pair.columns) for group in self.groups)
        scores, memory = np.zeros((len(chunk.rows), n_states)), []
        for group in self.groups:
            alone, paired = group.split(chunk)
            memory.append(
                [
                    group.present.add_scores(chunk, alone, 2 - self.conditioning, scores, remember),
                    group.pair.add_scores(chunk, paired, 1.0, scores, remember),
                ]
            )
            if self.conditioning:
                group.past.add_scores(chunk, paired, -self.conditioning, scores)
        return scores, memory

    def gather(self, chunk: Chunk, memory: list[list[Floats]], posteriors: Floats) -> Floats:
        """Return the sums over the frames with no past, and beside them those over the pairs."""
        sums = []
        for group, (lone_shares, pair_shares) in zip(self.groups, memory, strict=True):
            alone, paired = group.split(chunk)
            lone_sums = group.present.sums(chunk, alone, posteriors, lone_shares)
            pair_sums = group.pair.sums(chunk, paired, posteriors, pair_shares)
            sums.append(np.concatenate([lone_sums, pair_sums], axis=1))
        return np.concatenate(sums)
