"""Fitting the scaling: each feature's usual range, centre, spread and compression."""

from collections.abc import Iterator

import numpy as np

from ..._utils.jit import kernel
from ..._utils.ragged import quantile
from ..._utils.typing import Floats, Integers
from ..gaps import observed_moments, observed_sums
from ..scaling import Scaling
from ..sequences import Chunk, Sequences
from .compression import choose_knees

_VALUES_PER_CHUNK = 2**17
_RANGES_TO_WILD = 20.0  # a value this many usual ranges outside the usual range is a fault
_RANGES_TO_FAULT = 100.0  # single frames that far beyond all the others are no spikes of the signal
_MOST_FRAMES_KEPT = 1000


def pieces_of(sequences: Sequences) -> Iterator[tuple[slice, Sequences]]:
    return sequences.walk(max(1, _VALUES_PER_CHUNK // sequences.n_features))


def extremes_of(sequences: Sequences, lasting: bool = False) -> Floats:
    """Return each sequence's maxima, and beside them its negated minima.

    A ``lasting`` extreme is one that two frames in a row reach. Where no value was observed,
    both are minus infinity.
    """
    extremes = np.full((len(sequences), 2 * sequences.n_features), -np.inf)
    for batch, piece in pieces_of(sequences):
        _widen(piece.pack(), int(lasting), extremes[batch])
    return extremes


@kernel
def _widen(chunk: Chunk, step: int, extremes: Floats) -> None:
    n_features = chunk.buffer.shape[1]
    for sequence in range(len(extremes)):
        for feature in range(n_features):
            high, low = extremes[sequence, feature], -extremes[sequence, n_features + feature]
            for frame in range(chunk.offsets[sequence] + step, chunk.offsets[sequence + 1]):
                now = chunk.buffer[np.uint64(frame), feature]
                then = chunk.buffer[np.uint64(frame - step), feature]
                high = min(now, then) if (now > high) & (then > high) else high
                low = max(now, then) if (now < low) & (then < low) else low
            extremes[sequence, feature], extremes[sequence, n_features + feature] = high, -low


def _upper_quartile(values: Floats, weights: Floats, rows: Integers) -> Floats:
    n_parts = min(values.shape[1], 1 + len(rows) * values.shape[1] // _VALUES_PER_CHUNK)
    parts = np.array_split(values, n_parts, axis=1) if n_parts > 1 else [values]
    quartiles = np.concatenate([quantile(part[rows], weights[rows], 0.75) for part in parts])
    for column in np.flatnonzero(
        np.concatenate([part[rows].min(axis=0) for part in parts]) == -np.inf
    ):
        if len(seen := rows[values[rows, column] > -np.inf]):
            quartiles[column] = quantile(values[seen, column, None], weights[seen], 0.75)[0]
    return quartiles


def _usual_range(
    sequences: Sequences, weights: Floats, extremes: Floats, classes: list[Integers]
) -> Floats:
    """Return limits that hold most sequences of every class, so that no class is an outlier."""

    def by_classes(values: Floats) -> Floats:
        return np.reshape(
            [_upper_quartile(values, weights, own) for own in classes], (len(classes), 2, -1)
        )

    ranges = by_classes(extremes)
    if sequences.lengths.max() < 2:
        return ranges.max(axis=0)
    lasting = by_classes(extremes_of(sequences, lasting=True)).max(axis=0)
    widths, usual = (ranges / 2).sum(axis=1), ranges.max(axis=0)
    if not (widths.max(axis=0) / _RANGES_TO_WILD <= widths.min(axis=0)).all():
        # One class is far wider than another, which a few spikes in a small class mustn't make it.
        overall = _upper_quartile(extremes, weights, np.arange(len(weights))).reshape(2, -1)
        usual = np.maximum(overall, lasting)
    # Faults may be in most sequences, and would then squeeze the signal to nothing.
    width = (lasting / 2).sum(axis=0)
    is_fault = (width > 0) & ((usual / 2).sum(axis=0) / _RANGES_TO_FAULT > width)
    return np.where(is_fault, lasting, usual)


def fit_scaling(
    sequences: Sequences, weights: Floats, extremes: Floats, classes: list[Integers]
) -> Scaling:
    usual = _usual_range(sequences, weights, extremes, classes)
    whole = np.nan_to_num(extremes.max(axis=0).reshape(2, -1), neginf=0.0)
    high, minus_low = np.where(usual.sum(axis=0) > 0, usual, whole)
    middle, half = high / 2 - minus_low / 2, high / 2 + minus_low / 2
    # What varies by no more than rounding is constant, and must not be blown up.
    is_constant = half <= 8 * np.finfo(float).eps * np.abs(middle)
    half[is_constant] = np.where(middle == 0, 1.0, np.abs(middle))[is_constant]
    rough = Scaling.linear(middle, half, reach=1 + 2 * _RANGES_TO_WILD)

    sums = np.zeros((3, sequences.n_features))
    for batch, piece in pieces_of(sequences):
        frames = rough.pack(piece).buffer
        frames[np.abs(frames) > 2 * _RANGES_TO_WILD] = 0.0  # a fault is no part of the spread
        sums += observed_sums(frames, weights[batch].repeat(piece.lengths))
    mean, square = sums[1:] / np.where(sums[0] > 0, sums[0], 1.0)
    deviation = np.where(is_constant, 1.0, np.sqrt(np.maximum(square - mean**2, 1e-12)))
    # A feature that never varied tells no class from another, whatever it does later.
    low, high = (np.where(is_constant, middle, edge) for edge in (rough.low, rough.high))
    return rough._replace(center=middle + mean * half, scale=deviation * half, low=low, high=high)


def usual_widths(scaling: Scaling) -> Floats:
    """Return the width of each scaled feature's usual range, as it was before any compression."""
    limits = scaling.high / scaling.scale - scaling.low / scaling.scale
    widths = limits / (1 + 2 * _RANGES_TO_WILD)
    return np.where(np.isfinite(widths), widths, 0.0)  # an imported model has no limits


def thinned(
    sequences: Sequences, weights: Floats, scaling: Scaling, most: int = _MOST_FRAMES_KEPT
) -> tuple[Floats, Floats]:
    """Return scaled frames from all along each sequence, and the weight of each frame."""
    kept = Sequences.from_arrays(x[:: 1 + len(x) // most] for x in sequences)
    return scaling.pack(kept).buffer, weights.repeat(kept.lengths)


def with_compression(scaling: Scaling, sequences: Sequences, weights: Floats) -> Scaling:
    pivot, knee = choose_knees(*thinned(sequences, weights, scaling))
    if not (is_bent := knee < np.inf).any():
        return scaling
    bent = scaling._replace(pivot=scaling.center + pivot * scaling.scale, knee=knee * scaling.scale)
    frames, frame_weights = thinned(sequences, weights, bent)
    mean, variance = observed_moments(frames, frame_weights)
    return bent._replace(
        center=bent.center + np.where(is_bent, mean, 0.0) * bent.scale,
        scale=np.where(is_bent, np.sqrt(variance), 1.0) * bent.scale,
    )
