"""Cepstra and log filter banks."""

import warnings
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._utils.extras import require
from .._utils.fitting import all_or_nothing
from .._utils.sklearn import Interval, StrOptions
from .._utils.typing import Array, Floats, SequencesLike
from ._audio import Downmix, Recording, list_recordings
from ._base import Stage
from ._cepstrum import Analyser, Framing
from ._decoding import sample_rate
from ._output import SequenceList, SequenceOutputMixin

_MAX_FRAME_SAMPLES = 2**18
_PROBED_RECORDINGS = 32
_PROBED_FRAMES = 2000  # of each, at most
_PASSBAND = 0.9  # of the Nyquist frequency; above it, resamplers and recorders differ
_PCM_STEP = 2.0**-15
_FULL_SCALE = 2.0  # lossy codecs and resamplers overshoot 1 a little
# Peaks this far apart are in different units: 16-bit values are 32768 times those that span ±1.
_OTHER_UNITS = 4096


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
        A frame's duration, and the time from one frame to the next, in seconds. Frame ``t``
        starts at ``t * frame_step``, to the nearest sample.
    sample_rate : float, default=None
        The rate to work at, in hertz. Bare arrays are taken to have it, and ``fit`` needs it for
        them. By default, the lowest rate among the training files.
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

    def fit(self, X: SequencesLike, y: object = None) -> Self:
        """Learn the sample rate from the files' headers, and the level from a few recordings.

        Parameters
        ----------
        X : list of sound files or waveforms
            A file is a path, its bytes or a binary file object. A waveform is an array of shape
            (n_samples,) or (n_samples, n_channels), whose integers are read as PCM.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        with all_or_nothing(self):
            self._fit(list_recordings(X))
        return self

    def _fit(self, recordings: list[Recording]) -> None:
        if self.output == "cepstrum" and self.n_mfcc >= self.n_filters:
            raise ValueError(f"n_mfcc={self.n_mfcc} must be below n_filters={self.n_filters}.")
        lowest_rate = min(map(self._rate_of, recordings))
        self.sample_rate_, self._exact_steps = self.sample_rate or lowest_rate, True
        self.filters_ = self._design_filters(min(lowest_rate, self.sample_rate_) / 2)
        self._measure_level(recordings)

    def fit_transform(self, X: SequencesLike, y: object = None) -> SequenceList:
        """Call ``fit``, then ``transform``. ``X`` may be an iterator, such as ``Path.glob``'s."""
        recordings = list_recordings(X)
        with all_or_nothing(self):
            self._fit(recordings)
            return self._transform(recordings)

    def transform(self, X: SequencesLike) -> SequenceList:
        """Compute each recording's frames.

        Parameters
        ----------
        X : list of sound files or waveforms
            As for ``fit``. Waveforms must be at ``sample_rate_``, and in the units of training.

        Returns
        -------
        list of ndarray of shape (n_frames, n_features_out)
            A clip shorter than a frame is padded with silence and gives one frame.
        """
        check_is_fitted(self)
        return self._transform(list_recordings(X))

    def _transform(self, recordings: list[Recording]) -> SequenceList:
        analyser, outputs = self._analyser(self.noise_floor_), []
        for recording in recordings:
            samples, rate = recording.read(self.sample_rate_)
            self._check_rate(rate, recording.name)
            self._check_units(samples, recording)
            samples = analyser.framing.pad(samples)
            outputs.append(analyser.features(samples, analyser.framing.starts(0, len(samples))))
        return self._to_pandas(outputs) if self._wants_pandas() else SequenceList(outputs)

    def get_feature_names_out(self, input_features: None = None) -> Array:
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

    def _rate_of(self, recording: Recording) -> float:
        if recording.file is not None:
            return sample_rate(recording.file, recording.name)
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

    def _check_units(self, samples: Floats, recording: Recording) -> None:
        """Refuse samples on another scale than in training, which would shift every energy."""
        peak = max(samples.max(), -samples.min())
        self._check_not_too_large(peak, recording.name)
        is_int32 = getattr(recording.waveform, "dtype", None) == np.int32
        is_16_bit_in_int32 = is_int32 and 0 < peak <= _PCM_STEP / 2 < self._peak / 16
        is_fraction = _OTHER_UNITS * peak < self._peak and 0 < peak < 1 < self._peak / _FULL_SCALE
        if is_16_bit_in_int32 or is_fraction:
            raise ValueError(self._other_units(peak, recording.name))
        if is_int32 and 0 < peak <= 2.0**-8 < self._peak / 16:  # 24-bit values, or near silence
            warnings.warn(self._other_units(peak, recording.name), stacklevel=4)

    def _check_not_too_large(self, peak: float, name: str) -> None:
        is_beyond_full_scale = self._peak <= _FULL_SCALE < peak / 16
        is_over_16_bit_in_int32 = self._peak <= _PCM_STEP / 2 and peak > _OTHER_UNITS * self._peak
        if self._peak and (is_beyond_full_scale or is_over_16_bit_in_int32):
            raise ValueError(self._other_units(peak, name))

    def _other_units(self, peak: float, name: str) -> str:
        return (
            f"{name} seems to be on another scale than the training recordings: it peaks at "
            f"{peak:.3g} and they at {self._peak:.3g}, where files and integer types span ±1. "
            "Give 16-bit samples as numpy.int16, or divide them by 32768."
        )

    def _framing(self) -> Framing:
        length = round(self.frame_length * self.sample_rate_)
        # Release 0.1 rounded the step to whole samples, and its models keep their frames.
        step = round(self.frame_step * self.sample_rate_, 9 if self._exact_steps else 0)
        if not (2 <= length <= _MAX_FRAME_SAMPLES and 1 <= step <= 100 * length):
            raise ValueError(
                f"frame_length and frame_step are in seconds, and at {self.sample_rate_:g} Hz they "
                f"come to {length} and {step:g} samples. A frame takes 2 to {_MAX_FRAME_SAMPLES}, "
                "and a step from one sample to 100 frames."
            )
        return Framing(length, step, 1 << (length - 1).bit_length())

    def _analyser(self, noise_floor: float) -> Analyser:
        return Analyser(
            self._framing(),
            self.filters_,
            preemphasis=self.preemphasis,
            noise_floor=noise_floor,
            n_mfcc=self.n_mfcc if self.output == "cepstrum" else None,
            energy=self.energy,
        )

    def _design_filters(self, nyquist: float) -> Floats:
        fmax = self.fmax or _PASSBAND * nyquist
        if not self.fmin < fmax <= nyquist:
            raise ValueError(
                f"fmin={self.fmin:g} must be below fmax={fmax:g}, and fmax at most {nyquist:g} Hz, "
                "which is half of the lowest sample rate."
            )
        n_fft = self._framing().n_fft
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

    def _measure_level(self, recordings: list[Recording]) -> None:
        """Set the noise floor and the bandwidth, from recordings spread evenly over the set."""
        analyser = self._analyser(noise_floor=0.0)
        framing, peak, loudest = analyser.framing, 0.0, np.zeros(self.filters_.shape[1])
        for index in np.unique(np.linspace(0, len(recordings) - 1, _PROBED_RECORDINGS, dtype=int)):
            samples = framing.pad(recordings[index].read(self.sample_rate_)[0])
            starts = framing.starts(0, len(samples))
            starts = starts[:: 1 + len(starts) // _PROBED_FRAMES]
            power = sum(power.sum(axis=0) for _, power in analyser.spectra(samples, starts))
            peak = max(peak, np.abs(samples).max())
            loudest = np.maximum(loudest, power / len(starts))
        self._peak = float(peak)
        self.noise_floor_ = min(_PCM_STEP, float(peak) / 1024) or _PCM_STEP
        is_heard = loudest > 10 * self.noise_floor_**2 * analyser.white_noise
        is_heard &= loudest > 1e-4 * loudest.max()  # weaker still may be the window's leakage
        top = np.flatnonzero(is_heard & self.filters_.any(axis=0)).max(initial=0)
        self.bandwidth_ = float(top * self.sample_rate_ / framing.n_fft)

    def _stage(self, rate: float | None = None) -> Stage:
        resampler = None
        if rate is not None and rate != self.sample_rate_:
            if not 0 < rate < np.inf:
                raise ValueError(f"sample_rate must be a positive number, not {rate}.")
            self._check_rate(rate, "The stream")
            resampler = require("soxr", "audio").ResampleStream(
                rate, self.sample_rate_, 1, "float64"
            )
        analyser = self._analyser(self.noise_floor_)
        framing, downmix = analyser.framing, Downmix(min_samples=analyser.framing.length)
        held = np.empty(0)  # the latest samples, from the next frame's start on
        n_samples = n_frames = 0

        def transform(frames: Floats, last: bool) -> Floats:
            nonlocal held, n_samples, n_frames
            self._check_not_too_large(np.abs(frames).max(initial=0), "The chunk")
            samples = downmix(frames, last)
            if resampler is not None:
                samples = resampler.resample_chunk(samples, last)
            if last and 0 < n_samples + len(samples) < framing.length:
                samples = np.pad(samples, (0, framing.length - n_samples - len(samples)))
            held, n_samples = np.concatenate([held, samples]), n_samples + len(samples)
            starts, first_held = framing.starts(n_frames, n_samples), n_samples - len(held)
            output = analyser.features(held, starts - first_held)
            n_frames += len(starts)
            held = held[framing.start(np.array(n_frames)) - first_held :]
            return output

        return transform
