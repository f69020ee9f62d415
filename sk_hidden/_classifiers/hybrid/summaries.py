"""What filters miss: the plain levels of each channel, its spectrum, and where it has gaps."""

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
_KNOTS = (0.1, 0.37, 0.63, 0.9)  # quantiles, at each of which a statistic gets a soft step
_LEAST_STEP_WIDTH = 0.01  # in a channel's standard deviations
LONGEST_WINDOW = 2048
_MOST_BANDS, _MOST_SPECTRAL_UNITS = 32, 2048  # of each bandwidth
_LEAST_POWER = 1e-6
_WEIGHT = 0.1  # on most signals these say less than a view of filters does


def _views(source: str, n_units: int) -> list[View]:
    widths = dict.fromkeys(_STATISTICS, n_units) | {"means of quarters": _N_SEGMENTS * n_units}
    return [View(source, name, width, weight=_WEIGHT) for name, width in widths.items()]


class Levels(NamedTuple):
    """Statistics of each channel, in soft steps, so that their effect need not be linear."""

    knots: Floats  # (n_statistics, n_channels, n_knots)

    @classmethod
    def fit(cls, sample: Frames) -> Levels:
        statistics = _summarize(sample.values, sample.offsets)
        return cls(np.moveaxis(np.quantile(statistics, _KNOTS, axis=0), 0, -1))

    @property
    def views(self) -> list[View]:
        return _views("channels", self.knots[0].size)

    def transform(self, frames: Frames) -> Singles:
        widths = np.ptp(self.knots, axis=-1, keepdims=True) / 2 + _LEAST_STEP_WIDTH
        steps = (_summarize(frames.values, frames.offsets)[..., None] - self.knots) / widths
        return np.tanh(steps.astype(np.float32)).reshape(len(steps), -1)


class Gaps(NamedTuple):
    """The same statistics, of whether a value was observed."""

    channels: Integers  # those that had gaps in training

    @property
    def views(self) -> list[View]:
        return _views("gaps", len(self.channels))

    def transform(self, frames: Frames) -> Singles:
        is_observed = np.ascontiguousarray(~frames.is_missing[:, self.channels], dtype=float)
        statistics = _summarize(is_observed, frames.offsets)
        return np.sqrt(statistics).astype(np.float32).reshape(len(statistics), -1)


@kernel
def _summarize(values: Floats, offsets: Integers) -> Floats:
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


class Spectra(NamedTuple):
    """Each channel's log power, in narrow bands at low frequencies and wide ones throughout."""

    window: int  # frames; a longer sequence has the mean power of its windows
    n_channels: int

    @classmethod
    def fit(cls, sample: Frames) -> Spectra:
        window = 2 ** np.ceil(np.log2(np.median(sample.lengths) + 1))
        return cls(int(min(window, LONGEST_WINDOW)), sample.values.shape[1])

    @property
    def _bands(self) -> Integers:
        """The first bin of each band, and the bin past its last: (2, n_bands)."""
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
        # The bin at zero holds only the mean, which is gone.
        totals, (low, high) = powers.cumsum(axis=1) / lengths[:, None, None], self._bands
        bands = (totals[:, high] - totals[:, low]) / (high - low)[:, None]
        return np.log(bands + _LEAST_POWER).astype(np.float32).reshape(len(lengths), -1)
