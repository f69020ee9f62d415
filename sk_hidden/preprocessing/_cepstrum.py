"""The arithmetic from a waveform to cepstra or log filter banks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .._utils.jit import kernel
from .._utils.typing import Floats, Integers

_SAMPLES_PER_BLOCK = 2**15  # so that a block's frames and spectra stay in the processor's cache


class Framing(NamedTuple):
    """How a waveform is cut into frames, in samples."""

    length: int
    step: float  # not always whole: each frame starts at the sample nearest to its true time
    n_fft: int

    def starts(self, first_frame: int, n_samples: int) -> Integers:
        """Return where the whole frames of a recording start, from ``first_frame`` on."""
        n_frames = int((n_samples - self.length) / self.step) + 2
        starts = self.start(np.arange(first_frame, n_frames))
        return starts[starts + self.length <= n_samples]

    def start(self, frames: Integers) -> Integers:
        return (frames * self.step + 0.5).astype(np.intp)

    def pad(self, samples: Floats) -> Floats:
        """Add silence to a clip that is shorter than a frame."""
        missing = self.length - len(samples)
        return np.pad(samples, (0, missing)) if missing > 0 else samples


class Analyser:
    """Computes features, with the constants worked out once.

    ``filters`` is (n_filters, n_frequencies). Without ``n_mfcc``, their log energies are kept.
    """

    def __init__(
        self,
        framing: Framing,
        filters: Floats,
        *,
        preemphasis: float,
        noise_floor: float,
        n_mfcc: int | None,
        energy: bool,
    ) -> None:
        self.framing, self._preemphasis = framing, float(preemphasis)
        self._window = np.hamming(framing.length)
        self._filters = np.ascontiguousarray(filters.T)
        angles = 2 * np.pi * fft.rfftfreq(framing.n_fft)
        emphasis = np.abs(1 - preemphasis * np.exp(1j * angles)) ** 2
        self.white_noise = emphasis * (self._window @ self._window)  # its spectrum at unit variance
        self._floor = noise_floor**2 * np.append(framing.length, self.white_noise @ self._filters)
        # One product takes the logs of (energy, filters) to the output's columns.
        basis = np.eye(1 + len(filters))
        if n_mfcc is not None:
            cosines = fft.dct(basis[:, 1:], norm="ortho")
            basis = np.hstack([basis[:, :1], cosines[:, 1 : n_mfcc + 1]])
        self._basis = basis if energy else basis[:, 1:]

    def spectra(self, samples: Floats, starts: Integers) -> Iterator[tuple[Floats, Floats]]:
        """Yield the energies and power spectra of the frames at ``starts``, a block at a time."""
        samples, n_fft = np.require(samples, requirements=["C", "W"]), self.framing.n_fft
        n_frames = max(1, _SAMPLES_PER_BLOCK // n_fft)
        for first in range(0, len(starts), n_frames):
            block = starts[first : first + n_frames]
            energy, frames = _cut_frames(samples, block, self._window, self._preemphasis, n_fft)
            yield energy, _power(np.fft.rfft(frames))

    def features(self, samples: Floats, starts: Integers) -> Floats:
        """Return the features of the frames at ``starts``, (n_frames, n_features_out)."""
        bands, done = np.empty((len(starts), len(self._floor))), 0
        for energy, power in self.spectra(samples, starts):
            block = bands[done : done + len(energy)]
            block[:, 0], block[:, 1:] = energy, power @ self._filters
            done += len(energy)
        bands += self._floor
        return np.log(bands, out=bands) @ self._basis


@kernel
def _cut_frames(
    samples: Floats, starts: Integers, window: Floats, preemphasis: float, n_fft: int
) -> tuple[Floats, Floats]:
    """Return each frame's energy about its mean, and the frame made ready for the FFT."""
    energy, frames = np.empty(len(starts)), np.zeros((len(starts), n_fft))
    for index, start in enumerate(starts):
        frame, ready = samples[start : start + len(window)], frames[index]
        mean, total = frame.mean(), 0.0
        for value in frame:
            total += (value - mean) ** 2
        energy[index] = total
        ready[0] = (frame[0] - mean) * (1 - preemphasis) * window[0]
        for at in range(1, len(window)):
            ready[at] = (frame[at] - mean - preemphasis * (frame[at - 1] - mean)) * window[at]
    return energy, frames


@kernel
def _power(spectra: NDArray[np.complex128]) -> Floats:
    power = np.empty(spectra.shape)
    for row in range(len(spectra)):
        for at in range(spectra.shape[1]):
            power[row, at] = spectra[row, at].real ** 2 + spectra[row, at].imag ** 2
    return power
