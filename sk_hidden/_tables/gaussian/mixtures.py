"""The parameters of Gaussian states, and how statistics change them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.ragged import log_shares, members, offsets_of, renumber, runs
from ..._utils.typing import Booleans, Floats, Integers
from .algebra import TINY, Moments, Monomials, monomials, widest_deviation, with_present
from .drawing import draw_frames
from .scoring import FrameScorer, Gaussians, MixedLagScorer, PairScorer

_FEWEST_FRAMES_TO_SPLIT = 4.0
_LEAST_FLOOR = 1e-8  # with any less, rounding can make a covariance singular
_DEAD_WEIGHT = 1e-8
_SPLIT_DISTANCE = 0.6  # in standard deviations


class Prior(NamedTuple):
    """What a covariance is drawn toward."""

    lags: Integers  # (n_lags,), sorted
    covariances: Floats  # (n_lags, n_blocks, size, size)
    strength: float  # how many frames that is worth
    floor: float  # added to every variance
    noise: Floats | None = None  # (2, n_features), added too: the two parts of a ColumnNoise

    @property
    def pseudo_count(self) -> float:
        """The count that keeps an arc alive, and that is off when this prior is."""
        return min(self.strength, 0.1)

    @property
    def least_variance(self) -> float:
        return max(self.floor, _LEAST_FLOOR)

    def noise_covariance(self, n_frames: int) -> Floats:
        """Return what is added to a covariance over so many frames, (n_blocks, size, size)."""
        n_blocks, size = self.covariances.shape[1:3]
        width = size // 2 if self.lags[0] else size
        added, rows = np.zeros((n_blocks, n_frames * width, n_frames * width)), np.arange(width)
        noise = np.zeros((2, n_blocks * width)) if self.noise is None else self.noise
        rounding, offset = noise.reshape(2, n_blocks, width)
        for first, second in product(range(0, n_frames * width, width), repeat=2):
            own = self.least_variance + rounding if first == second else 0.0
            added[:, first + rows, second + rows] = offset + own
        return added

    @staticmethod
    def merge(priors: list[Prior]) -> Prior:
        """Cover all their lags, each from the first prior that has it."""
        lags, firsts = np.unique(np.concatenate([p.lags for p in priors]), return_index=True)
        covariances = np.concatenate([prior.covariances for prior in priors])[firsts]
        return priors[0]._replace(lags=lags, covariances=covariances)


@dataclass(frozen=True, eq=False)
class GaussianEmissions:
    """A flat list of states, each a mixture. ``algebra`` describes the shapes."""

    owners: Integers  # (n_components,): the state of each component, sorted
    log_weights: Floats
    means: Floats
    covariances: Floats
    lags: Integers  # (n_states,): all zero when states see no past frame, or else none
    units: Integers  # (n_states,): runs of states, within which "tied" covariances are shared
    covariance_type: str
    conditioning: float
    prior: Prior

    @classmethod
    def blank(
        cls,
        lags: Integers,
        units: Integers,
        covariance_type: str,
        conditioning: float,
        prior: Prior,
    ) -> GaussianEmissions:
        """Make states of one Gaussian each, at the origin and with the prior's covariance."""
        covariances = prior.covariances[prior.lags.searchsorted(lags)]
        covariances += prior.noise_covariance(2 if lags[0] else 1)
        owners, means = np.arange(len(lags)), np.zeros(covariances.shape[:-1])
        parameters = (owners, np.zeros(len(lags)), means, covariances)
        return cls(*parameters, lags, units, covariance_type, conditioning, prior)

    @cached_property
    def history(self) -> int:
        return int(self.lags.max())

    @property
    def frames_per_score(self) -> float:
        """How many frames' densities a score holds, which sets how it scales with the units."""
        return 2.0 - self.conditioning if self.history else 1.0

    @property
    def pseudo_count(self) -> float:
        return self.prior.pseudo_count

    def log_jacobian(self, scale: Floats) -> float:
        return float(-self.frames_per_score * np.log(scale).sum())

    def embed(self, chunk: Chunk) -> Floats:
        """Put a missing value at the mean, and shrink the columns that are mostly noise."""
        noise = 0.0 if self.prior.noise is None else self.prior.noise.sum(axis=0)
        return np.nan_to_num(chunk.frames / np.sqrt(1 + noise), copy=False)

    def draw(self, state: int, pasts: Floats, rng: np.random.RandomState) -> Floats:
        own, lag = self.owners == state, self.lags[state]
        earlier = pasts[:, -lag] if 0 < lag <= pasts.shape[1] else np.empty((len(pasts), 0))
        mixture = self.log_weights[own], self.means[own], self.spreads[own]
        return draw_frames(*mixture, self.width, earlier, rng)

    @cached_property
    def first_component(self) -> Integers:
        return self.owners.searchsorted(np.arange(len(self.lags) + 1))

    @property
    def width(self) -> int:
        """The number of features in a block."""
        return self.means.shape[2] // (2 if self.history else 1)

    @cached_property
    def spreads(self) -> Floats:
        """The covariances of the frames themselves, without the noise that scores allow for."""
        noise = self.prior.noise
        if noise is None or not noise.any() or self.covariance_type == "spherical":
            return self.covariances
        variances, axes = np.linalg.eigh(self.covariances - self._noise)
        return axes * np.maximum(variances, self.prior.least_variance)[..., None, :] @ axes.mT

    @cached_property
    def _noise(self) -> Floats:
        return self.prior.noise_covariance(2 if self.history else 1)

    def monomials(self, n_frames: int) -> Monomials:
        return monomials(self.means.shape[1], self.width, n_frames)

    @cached_property
    def _gaussians(self) -> list[Gaussians]:
        """Those of the present frame, and if there is a past, those of the pair."""
        parts = [slice(-self.width, None), slice(None)][: 2 if self.history else 1]
        return [
            Gaussians.of(
                self.log_weights,
                self.means[..., part],
                self.covariances[..., part, part],
                self.width,
                self._noise[:, part, part],
            )
            for part in parts
        ]

    def scorer(self, columns: Integers) -> FrameScorer | PairScorer | MixedLagScorer:
        lags = self.lags[columns]
        if len(distinct := set(lags.tolist())) == 1:
            return self._scorer_at_lag(columns, *distinct)
        places = {lag: (lags == lag).nonzero()[0] for lag in sorted(distinct)}
        return MixedLagScorer(
            [(self._scorer_at_lag(columns[own], lag), own) for lag, own in places.items()]
        )

    def _scorer_at_lag(self, states: Integers, lag: int) -> FrameScorer | PairScorer:
        rows, first = members(self.first_component, states)
        present = self._gaussians[0].mixtures(rows, first, [0])
        if not lag:
            return FrameScorer(present, rows)
        pair = self._gaussians[1].mixtures(rows, first, [lag, 0])
        return PairScorer(present, pair, self.conditioning, rows)

    def empty_statistics(self) -> Floats:
        n_sums = self.monomials(1).size + (self.monomials(2).size if self.history else 0)
        return np.zeros((len(self.owners), n_sums))

    def moments(self, statistics: Floats) -> list[Moments]:
        """Return the moments of all frames, and if there is a past, those of the pairs."""
        single = self.monomials(1)
        if not self.history:
            return [single.moments(statistics)]
        pair, now = self.monomials(2), slice(self.width, None)
        sums, pair_sums = statistics[:, : single.size], statistics[:, single.size :]
        shared = np.zeros(single.size, dtype=np.intp)
        shared[single.values] = pair.values[:, now]
        shared[single.products] = pair.products[:, now, now]
        return [single.moments(sums + pair_sums[:, shared]), pair.moments(pair_sums)]

    def update(self, statistics: Floats) -> GaussianEmissions:
        present, *pair = map(self._regularize, self.moments(statistics))
        counts, means, covariances = with_present(pair[0], present) if pair else present
        log_weights = log_shares(counts + TINY, self.first_component)
        return replace(self, log_weights=log_weights, means=means, covariances=covariances)

    def _regularize(self, moments: Moments) -> Moments:
        size = moments.means.shape[-1]
        counts = moments.counts[:, None, None, None]
        scatter = counts * moments.covariances
        if self.covariance_type == "tied":
            unit = self.units[self.owners]
            firsts = runs(unit)[:-1]
            counts, scatter = (np.add.reduceat(sums, firsts)[unit] for sums in (counts, scatter))
        strength = self.prior.strength + TINY
        targets = strength * self.prior.covariances[..., -size:, -size:]
        scatter += targets[self.prior.lags.searchsorted(self.lags[self.owners])]
        scatter /= counts + strength
        scatter += self._noise[:, -size:, -size:]
        if self.covariance_type == "spherical":
            scatter[:] = scatter.mean(axis=1, keepdims=True)
        return moments._replace(covariances=scatter)

    def counts(self, statistics: Floats) -> Floats:
        """Return the number of frames that each component got."""
        return statistics[:, 0] + (statistics[:, self.monomials(1).size] if self.history else 0.0)

    def grown(
        self, statistics: Floats, is_fed: Booleans, n_mix: Integers
    ) -> tuple[GaussianEmissions, Integers]:
        grown = self.split(self.counts(statistics) * is_fed, n_mix)
        return grown, self.first_component[grown.owners]

    def split(self, counts: Floats, n_mix: Integers) -> GaussianEmissions:
        """Split each state's heaviest components, to at most double them, toward ``n_mix``."""
        # Rounded, so that a tie is broken by position and not by the order of sums.
        counts = counts.round(6)
        order = np.lexsort((-counts, self.owners))
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order)) - self.first_component[self.owners]
        room = (n_mix - np.diff(self.first_component))[self.owners]
        copies = 1 + ((rank < room) & (counts >= _FEWEST_FRAMES_TO_SPLIT))
        twins, sides = self.repeated(copies), np.zeros(copies.sum())
        firsts = offsets_of(copies)[:-1][copies == 2]
        sides[firsts], sides[firsts + 1] = -1.0, 1.0
        steps = _SPLIT_DISTANCE * sides[:, None, None] * widest_deviation(twins.spreads)
        return replace(
            twins,
            means=twins.means + steps,
            covariances=twins.covariances - steps[..., None] * steps[..., None, :],
        )

    def repeated(self, copies: Integers) -> GaussianEmissions:
        """Share each component's weight among so many copies of it."""
        rows = np.arange(len(copies)).repeat(copies)
        log_weights = (self.log_weights - np.log(copies))[rows]
        return replace(self._components(rows, self.owners[rows]), log_weights=log_weights)

    def pruned(self) -> GaussianEmissions:
        """Drop the components that no frame uses."""
        (live,) = (self.log_weights > np.log(_DEAD_WEIGHT)).nonzero()
        return self._components(live, owners=self.owners[live])

    def take(self, columns: Integers) -> GaussianEmissions:
        rows, first = members(self.first_component, columns)
        owners = np.arange(len(columns)).repeat(np.diff(first))
        units = renumber(self.units[columns])
        return replace(self._components(rows, owners), lags=self.lags[columns], units=units)

    def _components(self, rows: Integers, owners: Integers) -> GaussianEmissions:
        return replace(
            self,
            owners=owners,
            log_weights=self.log_weights[rows],
            means=self.means[rows],
            covariances=self.covariances[rows],
        )

    @classmethod
    def concatenate(cls, tables: Sequence[GaussianEmissions]) -> GaussianEmissions:
        def joined(name: str) -> Floats:
            return np.concatenate([getattr(table, name) for table in tables])

        return replace(
            tables[0],
            owners=renumber(*(table.owners for table in tables)),
            log_weights=joined("log_weights"),
            means=joined("means"),
            covariances=joined("covariances"),
            lags=np.concatenate([table.lags for table in tables]),
            units=renumber(*(table.units for table in tables)),
            prior=Prior.merge([table.prior for table in tables]),
        )
