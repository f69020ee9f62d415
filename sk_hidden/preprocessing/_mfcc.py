"""Cepstra and log filter banks."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._utils.extras import require
from .._utils.fitting import all_or_nothing
from .._utils.sklearn import Interval, StrOptions
from .._utils.typing import Array, Floats
from ._audio import describe, is_path, list_recordings, open_audio, read_recording
from ._base import Stage
from ._output import SequenceList, SequenceOutputMixin

_SAMPLES_PER_BLOCK = 2**16
_MAX_FRAME_SAMPLES = 2**18
_PROBED_RECORDINGS = 32
_PASSBAND = 0.9  # of the Nyquist frequency; above it, resamplers and recorders differ
_PCM_STEP = 2.0**-15


class MFCC(SequenceOutputMixin, BaseEstimator):
    """Turn audio files or waveforms into mel-frequency cepstra, or log filter banks.

    A frame is its log energy, then the coefficients C1 to C\\ ``n_mfcc``. Channels are averaged,
    and files are resampled to one rate. Needs the ``audio`` extra.

    Parameters
    ----------
    n_mfcc : int, default=12
        The number of cepstral coefficients.
    output : {"cepstrum", "filterbank"}, default="cepstrum"
        ``"filterbank"`` gives the filters' log energies in place of the cepstrum.
    energy : bool, default=True
        Put the frame's log energy in column 0.
    n_filters : int, default=24
        The number of triangular mel filters, at most 512.
    frame_length, frame_step : float, default=0.025 and 0.01
        A frame's duration, and the time from one frame to the next, in seconds.
    sample_rate : float, default=None
        The rate to work at, in hertz. Bare arrays are taken to have it, and cannot do without
        it. By default, the lowest rate among the training files.
    fmin : float, default=20.0
        The lower edge of the filters, in hertz.
    fmax : float, default=None
        Their upper edge. By default, 90 % of the lowest Nyquist frequency in training.
    preemphasis : float, default=0.97
        The share of each sample that is subtracted from the next, which lifts high frequencies.

    Attributes
    ----------
    sample_rate_ : float
        The rate in use.
    filters_ : ndarray of shape (n_filters, n_frequencies)
        The filters' weights on the power spectrum.
    noise_floor_ : float
        The amplitude of the white noise whose power is added to every frame, so that digital
        silence is finite and bit depth does not matter. It is one step of 16-bit audio, or less
        if the training recordings are very faint.
    bandwidth_ : float
        The frequency up to which the training recordings held sound. A file whose sample rate
        is too low to hold that is refused.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden.preprocessing import MFCC
    >>> second = np.sin(2 * np.pi * 440 * np.arange(8000) / 8000)
    >>> MFCC(sample_rate=8000).fit_transform([second])[0].shape
    (98, 13)
    """

    _parameter_constraints: ClassVar = {
        "n_mfcc": [Interval(Integral, 1, None, closed="left")],
        "output": [StrOptions({"cepstrum", "filterbank"})],
        "energy": ["boolean"],
        "n_filters": [Interval(Integral, 3, 512, closed="both")],
        "frame_length": [Interval(Real, 0, None, closed="neither")],
        "frame_step": [Interval(Real, 0, None, closed="neither")],
        "sample_rate": [Interval(Real, 0, None, closed="neither"), None],
        "fmin": [Interval(Real, 0, None, closed="left")],
        "fmax": [Interval(Real, 0, None, closed="neither"), None],
        "preemphasis": [Interval(Real, 0, 1, closed="both")],
    }

    def __init__(
        self,
        n_mfcc: int = 12,
        *,
        output: str = "cepstrum",
        energy: bool = True,
        n_filters: int = 24,
        frame_length: float = 0.025,
        frame_step: float = 0.01,
        sample_rate: float | None = None,
        fmin: float = 20.0,
        fmax: float | None = None,
        preemphasis: float = 0.97,
    ) -> None:
        self.n_mfcc = n_mfcc
        self.output = output
        self.energy = energy
        self.n_filters = n_filters
        self.frame_length = frame_length
        self.frame_step = frame_step
        self.sample_rate = sample_rate
        self.fmin = fmin
        self.fmax = fmax
        self.preemphasis = preemphasis

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the sample rate from the files' headers, and the level from a few recordings.

        Parameters
        ----------
        X : list of path-like, or of arrays of shape (n_samples,) or (n_samples, n_channels)
            The recordings. Integers of up to 32 bits are read as PCM.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        with all_or_nothing(self):
            self._fit(list_recordings(X))
        return self

    def _fit(self, recordings: list[Any]) -> None:
        if self.output == "cepstrum" and self.n_mfcc >= self.n_filters:
            raise ValueError(f"n_mfcc={self.n_mfcc} must be below n_filters={self.n_filters}.")
        lowest_rate = min(self._rates(recordings))
        self.sample_rate_ = self.sample_rate or lowest_rate
        self.filters_ = self._design_filters(min(lowest_rate, self.sample_rate_) / 2)
        self._measure_level(recordings)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Call ``fit``, then ``transform``. ``X`` may be an iterator, such as ``Path.glob``'s."""
        recordings = list_recordings(X)
        return self.fit(recordings).transform(recordings)

    def transform(self, X: Any) -> Any:
        """Compute each recording's frames.

        Parameters
        ----------
        X : list of path-like, or of arrays of shape (n_samples,) or (n_samples, n_channels)
            The recordings. Arrays must be at ``sample_rate``.

        Returns
        -------
        list of ndarray of shape (n_frames, n_features_out)
            A clip shorter than a frame is padded with silence and gives one frame.
        """
        check_is_fitted(self)
        analyser, outputs = _Analyser(self, self.noise_floor_), []
        for index, item in enumerate(list_recordings(X)):
            name = describe(item, index)
            if not is_path(item):
                self._rate_of_arrays()
            samples, rate = read_recording(item, name, self.sample_rate_)
            self._check_rate(rate, name)
            outputs.append(analyser.features(analyser.pad(samples)))
        return self._to_pandas(outputs) if self._wants_pandas() else SequenceList(outputs)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns: ``log_energy``, then ``c1``, ``c2``, ... or ``mel1``, ``mel2``, ...

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str objects
        """
        check_is_fitted(self)
        stem, count = ("c", self.n_mfcc) if self.output == "cepstrum" else ("mel", self.n_filters)
        names = [f"{stem}{number}" for number in range(1, count + 1)]
        return np.array(["log_energy", *names] if self.energy else names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.string = True
        return tags

    def _rates(self, recordings: list[Any]) -> Iterator[float]:
        for index, item in enumerate(recordings):
            if is_path(item):
                with open_audio(item, describe(item, index)) as file:
                    yield file.samplerate
            else:
                yield self._rate_of_arrays()

    def _rate_of_arrays(self) -> float:
        if self.sample_rate is None:
            raise ValueError(
                "A bare array does not say how fast it was sampled. Give MFCC a sample_rate, "
                "or pass the files' paths."
            )
        return self.sample_rate

    def _check_rate(self, rate: float, name: str) -> None:
        if rate / 2 < 0.85 * self.bandwidth_:  # less is a filter or two, or a resampler's skirt
            raise ValueError(
                f"{name} is sampled at {rate:g} Hz, so it lacks the sound between {rate / 2:g} and "
                f"{self.bandwidth_:.0f} Hz that the training recordings have. To classify it, fit "
                f"with MFCC(sample_rate={rate:g})."
            )

    def _frame_sizes(self) -> tuple[int, int, int]:
        """A frame's length, the step, and the length of the FFT, in samples."""
        length = round(self.frame_length * self.sample_rate_)
        step = round(self.frame_step * self.sample_rate_)
        if not (2 <= length <= _MAX_FRAME_SAMPLES and 1 <= step <= 100 * length):
            raise ValueError(
                f"frame_length and frame_step are in seconds, and at {self.sample_rate_:g} Hz they "
                f"come to {length} and {step} samples. A frame takes 2 to {_MAX_FRAME_SAMPLES}, "
                "and a step from one sample to 100 frames."
            )
        return length, step, 1 << (length - 1).bit_length()

    def _design_filters(self, nyquist: float) -> Floats:
        fmax = self.fmax or _PASSBAND * nyquist
        if not self.fmin < fmax <= nyquist:
            raise ValueError(
                f"fmin={self.fmin:g} must be below fmax={fmax:g}, and fmax at most {nyquist:g} Hz, "
                "which is half of the lowest sample rate."
            )
        *_, n_fft = self._frame_sizes()
        # Kaldi ends the process on a filter that covers no frequency, so look first.
        low, high = np.log1p(np.array([self.fmin, fmax]) / 700)
        edges = 700 * np.expm1(np.linspace(low, high, self.n_filters + 2))
        bins = edges * n_fft / self.sample_rate_
        if (np.floor(bins[:-2] + 0.01) + 1 > bins[2:] - 0.01).any():
            raise ValueError(
                f"n_filters={self.n_filters} is too many between {self.fmin:g} and {fmax:g} Hz: "
                "some would cover no frequency. Use fewer, or a longer frame_length."
            )
        kaldi = require("kaldi_native_fbank", "audio")
        bank, framing = kaldi.MelBanksOptions(), kaldi.FrameExtractionOptions()
        bank.num_bins, bank.low_freq, bank.high_freq = self.n_filters, self.fmin, fmax
        framing.samp_freq = self.sample_rate_
        framing.frame_length_ms = 1000 * (n_fft - 0.25) / self.sample_rate_  # rounded up again
        return np.array(kaldi.MelBanks(bank, framing, 1.0).get_matrix(), dtype=float)

    def _measure_level(self, recordings: list[Any]) -> None:
        """Set the noise floor and the bandwidth, from recordings spread evenly over the set."""
        analyser = _Analyser(self, noise_floor=0.0)
        peak, loudest = 0.0, np.zeros(self.filters_.shape[1])
        for index in np.unique(np.linspace(0, len(recordings) - 1, _PROBED_RECORDINGS, dtype=int)):
            item = recordings[index]
            samples = analyser.pad(
                read_recording(item, describe(item, index), self.sample_rate_)[0]
            )
            blocks = [power.mean(axis=0) for _, power in analyser.spectra(samples)]
            peak = max(peak, np.abs(samples).max())
            loudest = np.maximum(loudest, np.mean(blocks, axis=0))
        self.noise_floor_ = min(_PCM_STEP, float(peak) / 1024) or _PCM_STEP
        is_heard = loudest > 10 * self.noise_floor_**2 * analyser.white_noise
        is_heard &= loudest > 1e-4 * loudest.max()  # weaker still may be the window's leakage
        top = np.flatnonzero(is_heard & self.filters_.any(axis=0)).max(initial=0)
        self.bandwidth_ = float(top * self.sample_rate_ / analyser.n_fft)

    def _stage(self, rate: float | None = None) -> Stage:
        resampler = None
        if rate is not None and rate != self.sample_rate_:
            if not 0 < rate < np.inf:
                raise ValueError(f"sample_rate must be a positive number, not {rate}.")
            self._check_rate(rate, "The stream")
            resampler = require("soxr", "audio").ResampleStream(
                rate, self.sample_rate_, 1, "float64"
            )
        analyser = _Analyser(self, self.noise_floor_)
        held = np.empty(0)
        n_seen = n_framed = 0  # samples so far, and where the next frame starts

        def transform(frames: Floats, last: bool) -> Floats:
            nonlocal held, n_seen, n_framed
            if resampler is not None:
                frames = resampler.resample_chunk(frames, last)
            held = np.concatenate([held, frames[max(n_framed - n_seen, 0) :]])
            n_seen += len(frames)
            output = analyser.features(
                analyser.pad(held) if last and n_seen and not n_framed else held
            )
            n_framed += len(output) * analyser.step
            held = held[len(output) * analyser.step :]
            return output

        return transform


class _Analyser:
    """The arithmetic of a fitted ``MFCC``, with its constants worked out once."""

    def __init__(self, mfcc: MFCC, noise_floor: float) -> None:
        self.length, self.step, self.n_fft = mfcc._frame_sizes()
        self.preemphasis = mfcc.preemphasis
        self.window = np.hamming(self.length)
        self.filters = np.ascontiguousarray(mfcc.filters_.T)
        angles = 2 * np.pi * fft.rfftfreq(self.n_fft)
        emphasis = np.abs(1 - self.preemphasis * np.exp(1j * angles)) ** 2
        self.white_noise = emphasis * (self.window @ self.window)  # its spectrum at unit variance
        self.floor = noise_floor**2 * np.append(self.length, self.white_noise @ self.filters)
        # One product takes the logs of (energy, filters) to the output's columns.
        self.basis = np.eye(1 + mfcc.n_filters)
        if mfcc.output == "cepstrum":
            cosines = fft.dct(self.basis[:, 1:], norm="ortho")
            self.basis = np.hstack([self.basis[:, :1], cosines[:, 1 : mfcc.n_mfcc + 1]])
        if not mfcc.energy:
            self.basis = self.basis[:, 1:]

    def pad(self, samples: Floats) -> Floats:
        missing = self.length - len(samples)
        return np.pad(samples, (0, missing)) if missing > 0 else samples

    def spectra(self, samples: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield the whole frames' energies and power spectra, a block of frames at a time."""
        if len(samples) < self.length:
            return
        windows = sliding_window_view(samples, self.length)[:: self.step]
        block = max(1, _SAMPLES_PER_BLOCK // self.n_fft)
        for start in range(0, len(windows), block):
            frames = windows[start : start + block]
            frames = frames - frames.mean(axis=1, keepdims=True)
            energy = np.vecdot(frames, frames)
            frames[:, 1:] -= self.preemphasis * frames[:, :-1]
            frames[:, 0] *= 1 - self.preemphasis
            frames *= self.window
            spectrum = fft.rfft(frames, self.n_fft)
            yield energy, spectrum.real**2 + spectrum.imag**2

    def features(self, samples: Floats) -> Floats:
        """Return the features of every whole frame, (n_frames, n_features_out)."""
        blocks = [np.empty((0, self.basis.shape[1]))]
        for energy, power in self.spectra(samples):
            bands = np.column_stack([energy, power @ self.filters])
            blocks.append(np.log(bands + self.floor) @ self.basis)
        return np.concatenate(blocks)
