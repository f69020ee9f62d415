"""From the recordings that users bring to mono waveforms."""

import os
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._data.layouts import values_of
from .._data.names import column_names
from .._utils.extras import require
from .._utils.typing import Floats, SequencesLike
from ._decoding import Source, decode

_MAX_CHANNELS = 64
# Below this correlation, a channel is another with its wires swapped. Microphones that are merely
# apart stay well above it.
_INVERTED = -0.7


class Recording(NamedTuple):
    """A sound file or a bare waveform."""

    name: str  # for messages
    file: Source | None = None
    waveform: ArrayLike = ()

    def read(self, rate: float) -> tuple[Floats, float]:
        """Return the mono samples at ``rate``, and the rate that they were recorded at."""
        if self.file is None:
            samples, own_rate = Downmix()(as_samples(self.waveform, self.name)), rate
        else:
            stretches, own_rate = decode(self.file, self.name)
            parts = [
                _resample(Downmix()(as_samples(stretch.samples, self.name)), stretch.rate, rate)
                for stretch in stretches
            ]
            samples = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if len(samples) == 0:
            raise ValueError(f"{self.name} is empty.")
        return samples, own_rate


def _resample(samples: Floats, own_rate: float, rate: float) -> Floats:
    if own_rate == rate:
        return samples
    resampled = require("soxr", "audio").resample(samples, own_rate, rate)
    return resampled if len(resampled) else samples[:1]


def list_recordings(X: SequencesLike) -> list[Recording]:
    """Return the files or waveforms in ``X``."""
    if column_names(X) is not None or hasattr(X, "to_pylist"):
        X = values_of(X)
    if _is_file(X) or not np.iterable(X):
        raise ValueError("X must be a list of sound files or waveforms. Wrap a single one: [X].")
    items = list(X)
    if not items:
        raise ValueError("X holds no recordings.")
    if all(isinstance(item, int | float | np.number) for item in items):
        raise ValueError("X is a single waveform. Wrap it in a list: [X].")
    if getattr(X, "shape", ())[1:] == (1,) and _is_file(items[0][0]):
        items = [row[0] for row in items]  # a table's one column of paths
    return [_as_recording(item, f"Recording {index}") for index, item in enumerate(items)]


def _is_file(item: object) -> bool:
    is_content = isinstance(item, bytes | bytearray) or (
        isinstance(item, memoryview) and item.format == "B"
    )
    return is_content or isinstance(item, str | os.PathLike) or hasattr(item, "read")


def _as_recording(item: SequencesLike, name: str) -> Recording:
    if isinstance(item, str | os.PathLike):
        return Recording(f"{name} ({os.fspath(item)})", item)
    if hasattr(item, "read"):
        own_name = getattr(item, "filename", None) or getattr(item, "name", None)
        name = f"{name} ({own_name})" if isinstance(own_name, str) else name
        return Recording(name, _content(item, name))
    if _is_file(item):
        return Recording(name, bytes(item))
    if not hasattr(item, "__len__"):
        raise ValueError(f"{name} is neither a file nor a waveform: {item!r:.40}.")
    return Recording(name, waveform=item)


def _content(file: SequencesLike, name: str) -> bytes:
    """Read all of an open file. It is left as it was if it can be, to be read again."""
    try:
        place = file.tell() if hasattr(file, "seekable") and file.seekable() else None
        if place is not None:
            file.seek(0)
        content = file.read()
        if place is not None:
            file.seek(place)
    except (OSError, ValueError) as error:
        raise ValueError(f"{name} must be open for reading, in binary mode: {error}") from error
    if not isinstance(content, bytes):
        raise ValueError(f"{name} must be open for reading, in binary mode.")
    return content


def as_samples(waveform: ArrayLike, name: str) -> Floats:
    """Return samples of shape (n_samples, n_channels), scaled so that PCM spans ±1."""
    try:
        given = np.asarray(waveform)
    except ValueError as error:
        raise ValueError(
            f"{name} must be samples alone, not a (samples, rate) pair or ragged lists."
        ) from error
    if given.dtype.kind not in "fiu":
        raise ValueError(f"{name} must be a sound file or real numbers, not {given.dtype}.")
    if given.ndim not in (1, 2) or (given.ndim == 2 and not 0 < given.shape[1] <= _MAX_CHANNELS):
        raise ValueError(
            f"{name} has shape {given.shape}; expected (n_samples,) or (n_samples, n_channels) "
            f"with at most {_MAX_CHANNELS} channels. If it is (channels, time), transpose it."
        )
    if given.dtype.kind != "f" and given.itemsize > 4:
        raise ValueError(
            f"{name} holds Python or 64-bit integers, whose full scale is unknown. Convert PCM to "
            "its own type, such as numpy.int16, and anything else to float."
        )
    if given.dtype.kind == "f":
        samples = given.astype(float, copy=False)
        if not np.isfinite(samples).all():
            raise ValueError(f"{name} contains NaN or infinity.")
    else:
        samples = given / 2.0 ** (8 * given.itemsize - 1) - (given.dtype.kind == "u")
    return samples[:, None] if samples.ndim == 1 else samples


class Downmix:
    """Averages channels, having turned over any that would cancel the loudest.

    A stream calls it for each chunk, and it judges by all the samples so far. It holds them
    back until there are ``min_samples``, since a few can be opposed by chance.
    """

    def __init__(self, min_samples: int = 0) -> None:
        self._min_samples = min_samples
        self._held: list[Floats] = []
        self._n_samples = 0
        self._sums, self._products = np.zeros(0), np.zeros((0, 0))

    def __call__(self, samples: Floats, last: bool = True) -> Floats:
        """Take samples of shape (n_samples, n_channels), and return (n_ready,)."""
        if len(samples):
            self._add(samples)
        if not self._held or (self._n_samples < self._min_samples and not last):
            return np.empty(0)
        ready = self._held[0] if len(self._held) == 1 else np.concatenate(self._held)
        self._held = []
        return ready[:, 0] if ready.shape[1] == 1 else ready @ (self._signs() / ready.shape[1])

    def _add(self, samples: Floats) -> None:
        n_channels = samples.shape[1]
        if self._n_samples == 0:
            self._sums, self._products = np.zeros(n_channels), np.zeros((n_channels, n_channels))
        elif n_channels != len(self._sums):
            raise ValueError(
                f"The chunk has {n_channels} channels, after {len(self._sums)} so far."
            )
        self._held.append(samples if self._min_samples == 0 else samples.copy())
        self._n_samples += len(samples)
        if n_channels > 1:
            self._sums += np.ones(len(samples)) @ samples
            self._products += samples.T @ samples

    def _signs(self) -> Floats:
        scatter = self._products - np.outer(self._sums, self._sums) / self._n_samples
        power = np.maximum(scatter.diagonal(), 0)
        loudest = power.argmax()
        return np.where(scatter[loudest] < _INVERTED * np.sqrt(power * power[loudest]), -1.0, 1.0)
