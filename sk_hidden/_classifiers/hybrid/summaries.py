"""What filters miss: the plain levels of each channel, its spectrum, its gaps and its partners."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.fft import rfft

from ..._utils.jit import kernel
from ..._utils.typing import Floats, Integers, Singles
from .channels import Frames
from .views import View

_STATISTICS = ("mean", "spread", "roughness", "lowest", "highest", "first", "last")
_N_SEGMENTS = 4
N_STATISTICS = len(_STATISTICS) + _N_SEGMENTS
_KNOTS = (0.03, 0.25, 0.75, 0.97)  # quantiles, at each of which a statistic gets a soft step
_LEAST_STEP_WIDTH = 0.01  # in a channel's standard deviations
LONGEST_WINDOW = 2048
_MOST_BANDS, _MOST_SPECTRAL_UNITS = 32, 2048  # of each bandwidth
_MOST_CORRELATED = 64  # channels
_LEAST_POWER = 1e-6
# On most signals these say less than a view of filters does, which starts with a weight of one.
_WEIGHT, _CORRELATIONS_WEIGHT = 0.1, 0.3


def _views(source: str, n_units: int) -> list[View]:
    widths = dict.fromkeys(_STATISTICS, n_units) | {"means of quarters": _N_SEGMENTS * n_units}
    return [View(source, name, width, weight=_WEIGHT) for name, width in widths.items()]


class Levels(NamedTuple):
    """Statistics of each channel, in soft steps, so that their effect need not be linear."""

    knots: Floats  # (n_statistics, n_channels, n_knots)

    @classmethod
    def fit(cls, statistics: Floats) -> Levels:
        return cls(np.moveaxis(np.quantile(statistics, _KNOTS, axis=0), 0, -1))

    @property
    def views(self) -> list[View]:
        return _views("channels", self.knots[0].size)

    def transform(self, frames: Frames) -> Singles:
        widths = np.ptp(self.knots, axis=-1, keepdims=True) / 3 + _LEAST_STEP_WIDTH
        steps = (summarize(frames.values, frames.offsets)[..., None] - self.knots) / widths
        return np.tanh(steps.astype(np.float32)).reshape(len(steps), -1)


class Gaps(NamedTuple):
    """The same statistics, of whether a value was observed."""

    channels: Integers  # those that had gaps in training

    @property
    def views(self) -> list[View]:
        return _views("gaps", len(self.channels))

    def transform(self, frames: Frames) -> Singles:
        is_observed = np.ascontiguousarray(~frames.is_missing[:, self.channels], dtype=float)
        statistics = summarize(is_observed, frames.offsets)
        return np.sqrt(statistics).astype(np.float32).reshape(len(statistics), -1)


@kernel
def summarize(values: Floats, offsets: Integers) -> Floats:
    """Return (n_sequences, n_statistics, n_channels): those named, then the segments' means."""
    n_named = len(_STATISTICS)
    statistics = np.empty((len(offsets) - 1, N_STATISTICS, values.shape[1]))
    for sequence in range(len(statistics)):
        for channel in range(values.shape[1]):
            series = values[offsets[sequence] : offsets[sequence + 1], channel]
            length, mean = len(series), series.mean()
            squares, travel, lowest, highest, previous = 0.0, 0.0, mean, mean, series[0]
            for value in series:
                squares, travel = squares + (value - mean) ** 2, travel + abs(value - previous)
                lowest, highest, previous = min(lowest, value), max(highest, value), value
            spread, roughness = np.sqrt(squares / length), travel / length
            named = (mean, spread, roughness, lowest, highest, series[0], series[-1])
            for place in range(n_named):
                statistics[sequence, place, channel] = named[place]
            for segment in range(_N_SEGMENTS):
                start = segment * length // _N_SEGMENTS
                stop = max(start + 1, (segment + 1) * length // _N_SEGMENTS)
                statistics[sequence, n_named + segment, channel] = series[start:stop].mean()
    return statistics


class Correlations(NamedTuple):
    """How each pair of channels moves together, which no statistic of one channel shows."""

    channels: Integers

    @classmethod
    def among(cls, attention: Floats) -> Correlations:
        return cls(np.sort(np.argsort(-attention, kind="stable")[:_MOST_CORRELATED]))

    @property
    def views(self) -> list[View]:
        n_pairs = len(self.channels) * (len(self.channels) - 1) // 2
        return [
            View(source, "correlations", n_pairs, weight=_CORRELATIONS_WEIGHT)
            for source in ("channels", "steps")
        ]

    def transform(self, frames: Frames) -> Singles:
        values = frames.values.take(self.channels, axis=1)
        steps = np.diff(values, axis=0, prepend=values[:1])
        steps[frames.offsets[:-1]] = 0
        return np.hstack([_correlate(values, frames.offsets), _correlate(steps, frames.offsets)])


@kernel
def _correlate(values: Floats, offsets: Integers) -> Singles:
    """Return each sequence's correlations, below the diagonal."""
    n_channels = values.shape[1]
    correlations = np.empty((len(offsets) - 1, n_channels * (n_channels - 1) // 2), np.float32)
    for sequence in range(len(correlations)):
        start, stop = offsets[sequence], offsets[sequence + 1]
        unit, pair = np.empty((n_channels, stop - start)), 0
        for first in range(n_channels):
            mean, squares = 0.0, _LEAST_POWER * (stop - start)
            for frame in range(start, stop):
                mean += values[frame, first] / (stop - start)
            for frame in range(start, stop):
                squares += (values[frame, first] - mean) ** 2
            for frame in range(stop - start):
                unit[first, frame] = (values[start + frame, first] - mean) / np.sqrt(squares)
            for second in range(first):
                product = 0.0
                for frame in range(stop - start):
                    product += unit[first, frame] * unit[second, frame]
                correlations[sequence, pair], pair = product, pair + 1
    return correlations


class Spectra(NamedTuple):
    """Each channel's log power, in narrow bands at low frequencies and wide ones throughout."""

    window: int  # frames; a longer sequence has the mean power of its windows
    n_channels: int

    @classmethod
    def suiting(cls, usual_length: int, n_channels: int) -> Spectra:
        return cls(min(2 ** usual_length.bit_length(), LONGEST_WINDOW), n_channels)

    @property
    def _bands(self) -> Integers:
        """The bin before each band, and its last bin: (2, n_bands)."""
        most = np.clip(_MOST_SPECTRAL_UNITS // self.n_channels, 1, _MOST_BANDS)
        widths = [2**power for power in range(self.window.bit_length())]
        edges = [np.arange(0, self.window + 1, width)[: most + 1] for width in widths]
        return np.hstack([[each[:-1], each[1:]] for each in edges])

    @property
    def views(self) -> list[View]:
        return [View("spectrum", "log power", self._bands.shape[1] * self.n_channels)]

    def transform(self, frames: Frames) -> Singles:
        lengths, starts = frames.lengths, frames.offsets[:-1]
        means = np.add.reduceat(frames.values, starts) / lengths[:, None]
        first_windows = np.r_[0, (-(-lengths // self.window)).cumsum()]
        places = np.arange(len(frames.values))
        places += (first_windows[:-1] * self.window - starts).repeat(lengths)
        windows = np.zeros((first_windows[-1] * self.window, self.n_channels))
        windows[places] = frames.values - means.repeat(lengths, axis=0)
        spectra = rfft(windows.reshape(-1, self.window, self.n_channels), 2 * self.window, axis=1)
        powers = np.add.reduceat(spectra.real**2 + spectra.imag**2, first_windows[:-1])
        totals, (low, high) = powers.cumsum(axis=1) / lengths[:, None, None], self._bands
        bands = (totals[:, high] - totals[:, low]) / (high - low)[:, None]
        return np.log(bands + _LEAST_POWER).astype(np.float32).reshape(len(lengths), -1)
