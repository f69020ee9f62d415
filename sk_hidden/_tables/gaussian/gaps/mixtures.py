"""What ``scoring.Mixtures`` does, for the frames that have gaps."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...._data.gaps import has_gaps
from ...._data.sequences import Chunk
from ...._utils.jit import kernel
from ...._utils.typing import Booleans, Floats, Integers
from ...._utils.vectorized import exp, log
from ..algebra import invert_triangles, monomials, multiply
from ..kernels import Whitened
from .marginals import Marginals, marginals_of

_VALUES_PER_BLOCK = 2**17


class _Parameters(NamedTuple):
    log_weights: Floats
    means: Floats
    covariances: Floats


@dataclass(frozen=True, eq=False)
class GappyMixtures:
    """Holds only what the mixtures hold anyway, and prepares nothing until a gap turns up."""

    whitened: Whitened
    n_blocks: int
    noise: Floats | None  # (n_blocks, size, size): what an update adds to every covariance
    bridges: bool = False  # see bridge

    def split(self, chunk: Chunk, frames: Integers) -> tuple[Integers, Integers]:
        """Return the frames for which all that is read was observed, and the others."""
        if not has_gaps(chunk.buffer):
            return frames, frames[:0]
        has_gap = np.isnan(chunk.buffer @ np.ones(chunk.buffer.shape[1]))
        is_gappy = has_gap[chunk.rows[frames] - self.whitened.lags[:, None]].any(axis=0)
        return frames[~is_gappy], frames[is_gappy]

    @cached_property
    def _parameters(self) -> _Parameters:
        """Undo the whitening."""
        whitened, size = self.whitened, self.whitened.width * len(self.whitened.lags)
        rows = np.zeros((len(whitened.whiteners), self.n_blocks, size, 1 + size))
        rows[..., np.tri(size, 1 + size, 1, dtype=bool)] = whitened.whiteners.reshape(
            *rows.shape[:2], -1
        )
        rows *= np.sqrt(2.0)
        roots = invert_triangles(rows[..., 1:])
        log_peaks = -np.log(np.sqrt(2 * np.pi) * roots.diagonal(0, 2, 3)).sum(axis=(1, 2))
        log_weights = whitened.constants.sum(axis=1, dtype=float) - log_peaks
        means = -multiply(roots, rows[..., :1])[..., 0]
        return _Parameters(log_weights, means, multiply(roots, roots.mT))

    def _marginals_of(self, part: slice) -> Marginals:
        _, means, covariances = self._parameters
        may_round = self.whitened.whiteners.dtype == np.float32
        return marginals_of(means[..., part], covariances[..., part, part], may_round)

    @cached_property
    def _whole(self) -> Marginals:
        return self._marginals_of(slice(None))

    @cached_property
    def _past(self) -> Marginals:
        return self._marginals_of(slice(self.whitened.width))

    def _blocks(self, chunk: Chunk, frames: Integers) -> Iterator[tuple[Integers, Floats]]:
        """Yield a few of the frames at a time, and their values as (size, n_blocks, n_frames)."""
        n_rows = len(self.whitened.whiteners) + 4 * chunk.buffer.shape[1]
        for these in np.array_split(
            frames, 1 + len(frames) // max(256, _VALUES_PER_BLOCK // n_rows)
        ):
            values = chunk.buffer.take(chunk.rows[these] - self.whitened.lags[:, None], axis=0)
            yield these, np.ascontiguousarray(values.mT).reshape(-1, self.n_blocks, len(these))

    def bridge(self, chunk: Chunk, frames: Integers, values: Floats) -> None:
        """Estimate a missing past from the present and the earliest value observed since.

        A score that is conditioned on the past weighs a smooth signal's motion, and hardly its
        level. With the past left out, the level would count in full, and again at every gap.
        """
        lag, n_features = self.whitened.lags[0], chunk.buffer.shape[1]
        _bridge(chunk.buffer, chunk.rows[frames], lag, values.reshape(2, n_features, -1))

    def _pooled(self, log_densities: Floats) -> Floats:
        """Return each mixture's log density, and leave each component's share in its place."""
        first = self.whitened.first_component
        totals = np.empty((len(first) - 1, log_densities.shape[1]))
        _pool(log_densities, self._parameters.log_weights, first, totals)
        return totals

    def write_scores(
        self, chunk: Chunk, frames: Integers, scores: Floats, weight: float, past_weight: float
    ) -> None:
        for these, values in self._blocks(chunk, frames):
            if self.bridges:
                self.bridge(chunk, these, values)
            totals = weight * self._pooled(self._whole.log_densities(values))
            if past_weight:
                past = self._past.log_densities(values[: self.whitened.width])
                totals += past_weight * self._pooled(past)
            scores[these] = totals.T

    def write_log_shares(self, chunk: Chunk, frames: Integers, shares: Floats) -> None:
        sizes, log_weights = np.diff(self.whitened.first_component), self._parameters.log_weights
        for these, values in self._blocks(chunk, frames):
            log_densities = self._whole.log_densities(values)
            totals = self._pooled(log_densities.copy()).repeat(sizes, axis=0)
            shares[these] = (log_densities - totals).T + log_weights

    def add_moments(
        self,
        chunk: Chunk,
        frames: Integers,
        posteriors: Floats,
        negligible: float,
        owners: Integers,
        sums: Floats,
    ) -> None:
        """Add the expected monomials, or with ``owners``, each owner's that aren't products."""
        means, sizes = self._parameters.means, np.diff(self.whitened.first_component)
        layout = monomials(self.n_blocks, self.whitened.width, len(self.whitened.lags))
        for these, values in self._blocks(chunk, frames):
            weights = np.empty((sizes.sum(), len(these)))
            _spread(posteriors, these, negligible, self.whitened.first_component, weights)
            if sizes.max() > 1:
                shares = self._whole.log_densities(values, weights != 0)
                self._pooled(shares)
                weights *= shares
            rows, edges = np.zeros(1, np.intp), None
            if len(owners):
                rows, starts = np.unique(owners[these], return_index=True)
                edges = np.append(starts, len(these))
            counts = np.add.reduceat(weights, [0] if edges is None else edges[:-1], axis=1)
            residuals, scatters = self._whole.moments(values, weights, edges)
            totals = residuals + counts[..., None, None] * means[:, None]
            part = np.empty((len(means), len(rows), sums.shape[2]))
            part[..., 0], part[..., layout.values] = counts, totals
            if scatters is not None:
                scatters += totals[:, 0, ..., None] * means[..., None, :]
                scatters += means[..., None] * residuals[:, 0, :, None]
                self._take_off_noise(scatters, values, weights)
                part[:, 0, layout.products] = scatters
            sums[rows] += part.swapaxes(0, 1)

    def _take_off_noise(self, scatters: Floats, values: Floats, weights: Floats) -> None:
        """Keep an update's noise from building up in the values that are often missing.

        Their expected spread already holds the noise of the last update. The part that a value
        shares with its past is left in it only when both are missing.
        """
        if self.noise is None:
            return
        is_missing, width, places = np.isnan(values), self.whitened.width, np.arange(len(values))

        def counts(is_counted: Booleans) -> Floats:
            found = weights @ is_counted.reshape(-1, values.shape[2]).T.astype(float)
            return found.reshape(len(weights), -1, self.n_blocks).mT

        own = self.noise[:, places, places]
        if len(values) > width and (shared := self.noise.diagonal(width, 1, 2)).any():
            both = counts(is_missing[:width] & is_missing[width:]) * shared
            scatters -= np.tile(both[..., None] * np.eye(width), (2, 2))
            own = own - np.tile(shared, 2)
        scatters[..., places, places] -= counts(is_missing) * own


@kernel
def _bridge(buffer: Floats, rows: Integers, lag: int, pairs: Floats) -> None:
    for feature in range(pairs.shape[1]):
        for index, row in enumerate(rows):
            present, back = pairs[1, feature, index], lag - 1
            while np.isnan(pairs[0, feature, index]) and back and not np.isnan(present):
                change = buffer[row - back, feature] - present
                pairs[0, feature, index], back = present + change * lag / back, back - 1


@kernel
def _pool(densities: Floats, log_weights: Floats, first_component: Integers, out: Floats) -> None:
    total = np.empty(densities.shape[1])
    for mixture in range(len(out)):
        first, last, top = first_component[mixture], first_component[mixture + 1], out[mixture]
        top[:], total[:] = -np.inf, 0.0
        for component in range(first, last):
            own, log_weight = densities[component], log_weights[component]
            for frame in range(len(top)):
                own[frame] += log_weight
                top[frame] = max(top[frame], own[frame])
        if last - first == 1:
            densities[first] = 1.0
            continue
        for component in range(first, last):
            own = densities[component]
            for frame in range(len(top)):
                own[frame] = exp(own[frame] - top[frame])
                total[frame] += own[frame]
        for frame in range(len(top)):
            top[frame] += log(total[frame])
            total[frame] = 1.0 / total[frame]
        for component in range(first, last):
            own = densities[component]
            for frame in range(len(top)):
                own[frame] *= total[frame]


@kernel
def _spread(
    posteriors: Floats, frames: Integers, negligible: float, first_component: Integers, out: Floats
) -> None:
    """Give each component its mixture's posteriors, with zero for a negligible part of a frame."""
    for index in range(len(frames)):
        own, least = posteriors[np.uint64(frames[index])], 0.0
        for mixture in range(len(own)):
            least += negligible * abs(own[mixture])
        for mixture in range(len(own)):
            kept = own[mixture] if abs(own[mixture]) > least else 0.0
            out[np.uint64(first_component[mixture]), index] = kept
    for mixture in range(len(first_component) - 1):
        first = first_component[mixture]
        for component in range(first + 1, first_component[mixture + 1]):
            for index in range(len(frames)):
                out[component, index] = out[first, index]
