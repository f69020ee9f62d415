"""From audio files and bare arrays to mono waveforms."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._utils.extras import require
from .._utils.typing import Floats

_MAX_CHANNELS = 64
# libsndfile reads what is left of a WAV file that was cut short, and only notes it in its log.
_CUT_SHORT = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.MULTILINE)
_UNKNOWN_SIZE = 0x7FFF0000  # programs that write to a pipe declare about this much, or more


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def describe(item: Any, index: int) -> str:
    return f"Recording {index} ({os.fspath(item)})" if is_path(item) else f"Recording {index}"


def list_recordings(X: Any) -> list[Any]:
    """Return the paths or waveforms in ``X``."""
    if hasattr(X, "columns"):
        X = np.asarray(X)
    if is_path(X) or not np.iterable(X):
        raise ValueError("X must be a list of audio paths or waveforms. Wrap a single one: [X].")
    recordings = list(X)
    if not recordings:
        raise ValueError("X holds no recordings.")
    if all(isinstance(item, int | float | np.number) for item in recordings):
        raise ValueError("X is a single waveform. Wrap it in a list: [X].")
    if getattr(X, "shape", ())[1:] == (1,) and is_path(recordings[0][0]):
        recordings = [row[0] for row in recordings]  # a table's one column of paths
    for index, item in enumerate(recordings):
        if isinstance(item, bytes) or not (is_path(item) or hasattr(item, "__len__")):
            raise ValueError(f"Recording {index} is neither a path nor a waveform: {item!r:.40}.")
    return recordings


@contextmanager
def open_audio(path: Any, name: str) -> Iterator[Any]:
    """Open a ``soundfile.SoundFile`` whose failures say which file it was."""
    soundfile = require("soundfile", "audio")
    try:
        # As bytes where that is what names are, since they need not be valid UTF-8.
        with soundfile.SoundFile(os.fspath(path) if os.name == "nt" else os.fsencode(path)) as file:
            yield file
    except (soundfile.SoundFileError, TypeError) as error:  # TypeError: headerless .raw
        if not os.path.exists(path):
            raise FileNotFoundError(f"{name} does not exist.") from None
        reason = getattr(error, "error_string", error)
        raise ValueError(f"{name} cannot be read as audio: {reason}") from error


def to_mono(samples: Any, name: str) -> Floats:
    """Average (n_samples,) or (n_samples, n_channels) samples, scaled so that PCM spans ±1."""
    try:
        samples = np.asarray(samples)
    except ValueError as error:
        raise ValueError(
            f"{name} must be samples alone, not a (samples, rate) pair or ragged lists."
        ) from error
    if samples.dtype.kind not in "fiu":
        raise ValueError(f"{name} must be a path or real numbers, not {samples.dtype}.")
    if samples.ndim not in (1, 2) or not 0 < np.prod(samples.shape[1:]) <= _MAX_CHANNELS:
        raise ValueError(
            f"{name} has shape {samples.shape}; expected (n_samples,) or (n_samples, n_channels) "
            f"with at most {_MAX_CHANNELS} channels. If it is (channels, time), transpose it."
        )
    if samples.dtype.kind != "f" and samples.itemsize > 4:
        raise ValueError(
            f"{name} holds Python or 64-bit integers, whose full scale is unknown. Convert PCM to "
            "its own type, such as numpy.int16, and anything else to float."
        )
    mono = samples.mean(axis=1, dtype=float) if samples.ndim == 2 else samples.astype(float)
    if samples.dtype.kind != "f":
        half_range = 2.0 ** (8 * samples.itemsize - 1)
        mono = mono / half_range - (samples.dtype.kind == "u")
    if not np.isfinite(mono).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return mono


def read_recording(item: Any, name: str, rate: float) -> tuple[Floats, float]:
    """Return a recording's mono samples at ``rate``, and the rate that it came at."""
    own_rate = rate
    if is_path(item):
        with open_audio(item, name) as file:
            sizes = _CUT_SHORT.search(file.extra_info)
            if sizes and int(sizes[2]) + 1 < int(sizes[1]) < _UNKNOWN_SIZE:
                raise ValueError(f"{name} is cut short: it has {sizes[2]} of {sizes[1]} bytes.")
            item, own_rate = file.read(file.frames), file.samplerate
    samples = to_mono(item, name)
    if len(samples) == 0:
        raise ValueError(f"{name} is empty.")
    if own_rate != rate:
        samples = require("soxr", "audio").resample(samples, own_rate, rate)
    return samples, own_rate
