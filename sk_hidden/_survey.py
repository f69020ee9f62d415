"""What is learned from all the training data before any model, whatever its structure."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ._compression import choose_knees
from ._jit import kernel
from ._ragged import runs
from ._scaling import Scaling
from ._sequences import Chunk, Sequences
from ._typing import Array, Floats, Integers

_VALUES_PER_CHUNK = 2**17
_RANGES_TO_WILD = 20.0  # a value this many usual ranges outside the usual range is a fault
_FEWEST_SAMPLED, _MOST_SAMPLED = 300, 2000
_MOST_VALUES_SAMPLED = 2**22
_MOST_FRAMES_KEPT = 1000
_N_PHASES = 6
_BEYOND_CHANCE = 0.5


class Survey(NamedTuple):
    """Shared statistics. Each is the same for a weight of two as for a repeated sequence."""

    scaling: Scaling
    median_length: float
    short_length: float  # a tenth of the sequences are no longer
    sequences_per_class: float
    frames_per_class: float
    order: float  # the share of a sequence's variance that follows its class's course in time


class TrainingSet(NamedTuple):
    sequences: Sequences
    labels: Integers  # from zero, with none missing
    weights: Floats  # positive
    survey: Survey
    sample: Integers  # some sequences of every class, for estimates that don't need them all

    @classmethod
    def of(
        cls, sequences: Sequences, labels: Integers, weights: Floats, compress: bool = False
    ) -> TrainingSet:
        """Survey the data. Where there are no classes, give every sequence the label zero."""
        extremes = _extremes(sequences)
        classes = by_class(labels)
        scaling = _scaling(sequences, weights, extremes, classes)
        sample = _sample(sequences, weights, extremes, classes, scaling)
        if compress:
            scaling = _compressed(scaling, sequences[sample], weights[sample])
        survey = Survey(
            scaling,
            float(quantile(sequences.lengths[:, None], weights, 0.5)[0]),
            float(quantile(sequences.lengths[:, None], weights, 0.1)[0]),
            float(weights.sum() / len(classes)),
            float(weights @ sequences.lengths / len(classes)),
            _order(sequences[sample], labels[sample], weights[sample], scaling),
        )
        return cls(sequences, labels, weights, survey, sample)

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    def of_classes(self, classes: Integers) -> TrainingSet:
        """Keep these classes (sorted), numbered afresh, and the survey of them all."""
        kept = np.isin(self.labels, classes)
        sample = (kept.cumsum() - 1)[self.sample[kept[self.sample]]]
        labels = classes.searchsorted(self.labels[kept])
        return TrainingSet(self.sequences[kept], labels, self.weights[kept], self.survey, sample)


def by_class(labels: Integers) -> list[Integers]:
    """Return the indices of each label that occurs, in the labels' order."""
    order = labels.argsort(kind="stable")
    return np.split(order, runs(labels[order])[1:-1])


def quantile(values: Array, weights: Floats, share: float) -> Array:
    """Return a weighted quantile of each column; several times as fast as NumPy's."""
    order = values.argsort(axis=0)
    rank = (weights[order].cumsum(axis=0) < share * weights.sum() * (1 - 1e-12)).sum(axis=0)
    columns = np.arange(values.shape[1])
    return values[order[rank, columns], columns]


def _pieces(sequences: Sequences) -> Iterator[tuple[slice, Sequences]]:
    max_frames = max(1, _VALUES_PER_CHUNK // sequences.n_features)
    for batch in sequences.batches(max_frames):
        for piece in sequences[batch].pieces(max_frames):
            yield batch, piece


def _extremes(sequences: Sequences, lasting: bool = False) -> Floats:
    """Return each sequence's maxima, and beside them its negated minima.

    A ``lasting`` extreme is one that two frames in a row reach.
    """
    extremes = np.full((len(sequences), 2 * sequences.n_features), -np.inf)
    for batch, piece in _pieces(sequences):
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
                high, low = max(high, min(now, then)), min(low, max(now, then))
            extremes[sequence, feature], extremes[sequence, n_features + feature] = high, -low


def _upper_quartile(values: Floats, weights: Floats, rows: Integers) -> Floats:
    n_parts = min(values.shape[1], 1 + len(rows) * values.shape[1] // _VALUES_PER_CHUNK)
    parts = np.array_split(values, n_parts, axis=1) if n_parts > 1 else [values]
    return np.concatenate([quantile(part[rows], weights[rows], 0.75) for part in parts])


def _usual_range(
    sequences: Sequences, weights: Floats, extremes: Floats, classes: list[Integers]
) -> Floats:
    """Return limits that hold most sequences of every class, so that no class is an outlier."""

    def by_classes(values: Floats) -> Floats:
        return np.reshape(
            [_upper_quartile(values, weights, own) for own in classes], (len(classes), 2, -1)
        )

    ranges = by_classes(extremes)
    widths = (ranges / 2).sum(axis=1)
    if (
        widths.max(axis=0) / _RANGES_TO_WILD <= widths.min(axis=0)
    ).all() or sequences.lengths.max() < 2:
        return ranges.max(axis=0)
    # One class is far wider than another, which a few spikes in a small class mustn't make it.
    overall = _upper_quartile(extremes, weights, np.arange(len(weights))).reshape(2, -1)
    return np.maximum(overall, by_classes(_extremes(sequences, lasting=True)).max(axis=0))


def _scaling(
    sequences: Sequences, weights: Floats, extremes: Floats, classes: list[Integers]
) -> Scaling:
    usual = _usual_range(sequences, weights, extremes, classes)
    whole = extremes.max(axis=0).reshape(2, -1)
    high, minus_low = np.where(usual.sum(axis=0) > 0, usual, whole)
    middle, half = high / 2 - minus_low / 2, high / 2 + minus_low / 2
    # What varies by no more than rounding is constant, and must not be blown up.
    is_constant = half <= 8 * np.finfo(float).eps * np.abs(middle)
    half[is_constant] = np.where(middle == 0, 1.0, np.abs(middle))[is_constant]
    rough = Scaling.linear(middle, half, reach=1 + 2 * _RANGES_TO_WILD)

    sums = np.zeros((2, sequences.n_features))
    for batch, piece in _pieces(sequences):
        frames, frame_weights = rough.pack(piece).buffer, weights[batch].repeat(piece.lengths)
        sums += [frame_weights @ frames, frame_weights @ np.square(frames)]
    mean, square = sums / (weights @ sequences.lengths)
    deviation = np.where(is_constant, 1.0, np.sqrt(np.maximum(square - mean**2, 1e-12)))
    # A feature that never varied tells no class from another, whatever it does later.
    low, high = (np.where(is_constant, middle, edge) for edge in (rough.low, rough.high))
    return rough._replace(center=middle + mean * half, scale=deviation * half, low=low, high=high)


def thinned(sequences: Sequences, weights: Floats, scaling: Scaling) -> tuple[Floats, Floats]:
    """Return scaled frames from all along each sequence, and the weight of each frame."""
    kept = Sequences.from_arrays(x[:: 1 + len(x) // _MOST_FRAMES_KEPT] for x in sequences)
    return scaling.pack(kept).buffer, weights.repeat(kept.lengths)


def _compressed(scaling: Scaling, sequences: Sequences, weights: Floats) -> Scaling:
    pivot, knee = choose_knees(*thinned(sequences, weights, scaling))
    if not (is_bent := knee < np.inf).any():
        return scaling
    bent = scaling._replace(pivot=scaling.center + pivot * scaling.scale, knee=knee * scaling.scale)
    frames, frame_weights = thinned(sequences, weights, bent)
    mean = np.average(frames, axis=0, weights=frame_weights)
    variance = np.average(np.square(frames - mean), axis=0, weights=frame_weights)
    return bent._replace(
        center=bent.center + np.where(is_bent, mean, 0.0) * bent.scale,
        scale=np.where(is_bent, np.sqrt(variance), 1.0) * bent.scale,
    )


def _sample(
    sequences: Sequences,
    weights: Floats,
    extremes: Floats,
    classes: list[Integers],
    scaling: Scaling,
) -> Integers:
    """Draw by a hash of the content, so that order, units and repeats don't change the draw."""
    share = np.clip(0.03 * weights.sum(), _FEWEST_SAMPLED, _MOST_SAMPLED) / weights.sum()
    share = min(share, _MOST_VALUES_SAMPLED / (weights @ sequences.lengths * sequences.n_features))
    if share >= 1:
        return np.arange(len(sequences))
    highs = np.clip(extremes[:, : sequences.n_features], scaling.low, scaling.high)
    mixer = np.sqrt(2.0 + np.arange(sequences.n_features))
    keys = (((highs - scaling.center) / scaling.scale) @ mixer + sequences.lengths * np.pi) * 7 % 1
    drawn = []
    for own in classes:
        own_share = float(np.clip(2 / weights[own].sum(), share, 1.0))
        drawn.append(own[keys[own] <= quantile(keys[own, None], weights[own], own_share) + 1e-9])
    return np.sort(np.concatenate(drawn))


def _order(sequences: Sequences, labels: Integers, weights: Floats, scaling: Scaling) -> float:
    """Measure how far two sequences of a class rise and fall at the same relative times.

    A word scores well above zero. A signal that is stationary, or cyclic with a random phase,
    scores about zero, however slowly it varies; what chance could add is taken off.
    """
    lengths, n_features = sequences.lengths, sequences.n_features
    sums = np.zeros((len(sequences), _N_PHASES, 1 + 2 * n_features))
    seen = np.zeros_like(lengths)
    for batch, piece in _pieces(sequences):
        _add_by_phase(scaling.pack(piece), seen[batch], lengths[batch], sums[batch])
        seen[batch] += piece.lengths
    shares, levels, squares = np.split(sums / lengths[:, None, None], [1, 1 + n_features], axis=2)
    means = levels.sum(axis=1, keepdims=True)
    variances = np.maximum(squares.sum(axis=1) - means[:, 0] ** 2, 0.0).sum(axis=1)
    courses = ((levels - shares * means) / np.sqrt(np.maximum(shares, 1e-12))).reshape(
        len(sums), -1
    )
    courses /= np.sqrt(variances + 1e-9)[:, None]

    moments = []
    for own in by_class(labels):
        pairs = np.outer(weights[own], weights[own]) - np.diag(
            np.minimum(weights[own], weights[own] ** 2)
        )
        if pairs.sum() > 0:
            products = courses[own] @ courses[own].T
            mean, square = (np.average(products**power, weights=pairs) for power in (1, 2))
            moments.append([mean, 2 * square / pairs.sum()])
    if not moments:  # no two to compare, so each sequence's own course must do
        return float(np.square(courses).sum(axis=1).mean())
    agreements, variances_by_chance = np.transpose(moments)
    agreement = agreements.mean()
    # A few ordered classes mustn't speak for a majority that has no order.
    is_unordered = agreements < np.minimum(2 * np.sqrt(variances_by_chance), agreement / 2)
    if is_unordered.mean() > 0.5:
        return 0.0
    chance = 2 * np.sqrt(variances_by_chance.mean() / len(moments))
    return float(agreement if agreement > _BEYOND_CHANCE else agreement - chance)


@kernel
def _add_by_phase(chunk: Chunk, seen: Integers, lengths: Integers, sums: Floats) -> None:
    """Count and sum the frames and their squares, in each equal part of each sequence."""
    n_features = chunk.buffer.shape[1]
    for sequence in range(len(sums)):
        first = chunk.offsets[sequence]
        for frame in range(first, chunk.offsets[sequence + 1]):
            phase = (seen[sequence] + frame - first) * sums.shape[1] // lengths[sequence]
            sums[sequence, phase, 0] += 1.0
            for feature in range(n_features):
                value = chunk.buffer[frame, feature]
                sums[sequence, phase, 1 + feature] += value
                sums[sequence, phase, 1 + n_features + feature] += value * value
