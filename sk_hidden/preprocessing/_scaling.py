"""Centring and scaling: over the training set, by sequence, or by group."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._data.labels import is_missing, is_nested
from .._data.sequences import Sequences
from .._utils.jit import kernel
from .._utils.ragged import by_class
from .._utils.typing import Floats, Integers, Label, SequencesLike
from ._base import FRAMES_PER_BATCH, Batch, FrameTransformer, Stage


class SequenceScaler(FrameTransformer):
    """Give each feature a mean of zero and a variance of one.

    Gaps are left out of the statistics, and stay gaps.

    Parameters
    ----------
    per_sequence : bool, default=False
        Use each sequence's own statistics instead of the training set's. That removes a
        microphone's colour or a sensor's offset, but also whatever a sequence's level says
        about its class, and it cannot be streamed.
    with_mean : bool, default=True
        Subtract the mean.
    with_std : bool, default=True
        Divide by the standard deviation. A constant feature is not divided.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_features,)
        The training mean and standard deviation of each column of numbers, unless
        ``per_sequence``.
    n_features_in_ : int
        The width of a frame in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if they had any.

    See Also
    --------
    normalize_by_group : The same for each speaker or subject.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden.preprocessing import SequenceScaler
    >>> X = [np.array([1.0, 3.0]), np.array([10.0, 50.0])]
    >>> [x.ravel() for x in SequenceScaler(per_sequence=True).fit_transform(X)]
    [array([-1.,  1.]), array([-1.,  1.])]
    """

    _parameter_constraints: ClassVar = {
        "per_sequence": ["boolean"],
        "with_mean": ["boolean"],
        "with_std": ["boolean"],
    }

    def __init__(
        self, *, per_sequence: bool = False, with_mean: bool = True, with_std: bool = True
    ) -> None:
        self.per_sequence = per_sequence
        self.with_mean = with_mean
        self.with_std = with_std

    def _fit(self, sequences: Sequences, y: Label) -> None:
        if not self.per_sequence:
            self.mean_, self.scale_ = _pooled_moments(sequences)

    def _transform(self, batch: Batch) -> Floats:
        if self.per_sequence:
            counts, mean, squares = _moments(batch.frames, batch.starts, batch.edges[1:])
            scale, edges = _scale(counts, mean, squares), batch.edges
        else:
            mean, scale, edges = self.mean_[None], self.scale_[None], batch.edges[[0, -1]]
        mean = mean if self.with_mean else np.zeros_like(mean)
        _standardize(batch.frames, edges, mean, scale if self.with_std else np.ones_like(scale))
        return batch.frames

    def _number_stage(self) -> Stage:
        if self.per_sequence:
            raise ValueError(f"{self!r} cannot be streamed: it needs the whole sequence.")
        return super()._number_stage()


def normalize_by_group(
    X: SequencesLike, groups: ArrayLike, *, with_std: bool = True
) -> SequencesLike:
    """Centre and scale each speaker's or subject's sequences by that group's own statistics.

    No label is read and no group affects another, so this may run once, ahead of
    cross-validation by group. It suits groups that hold a similar mix of classes, and a new
    group needs several sequences before the first can be classified.

    Parameters
    ----------
    X : list of array-like of shape (n_frames, n_features)
        The sequences.
    groups : array-like of shape (n_sequences,)
        The group of each.
    with_std : bool, default=True
        Divide by the standard deviation, after subtracting the mean.

    Returns
    -------
    list of ndarray of shape (n_frames, n_features)
        DataFrames give DataFrames, and ``Sequences`` give ``Sequences``.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden.preprocessing import normalize_by_group
    >>> X = [np.array([1.0]), np.array([50.0, 70.0]), np.array([3.0])]
    >>> [x.ravel() for x in normalize_by_group(X, ["a", "b", "a"])]
    [array([-1.]), array([-1.,  1.]), array([1.])]
    """
    scaler = SequenceScaler(with_std=with_std)
    given = scaler._fit_input(X, None)
    sequences = given.sequences
    groups = np.asarray(groups, dtype=object)
    if groups.shape != (len(sequences),):
        raise ValueError(
            f"groups must have one entry for each of the {len(sequences)} sequences, but its "
            f"shape is {groups.shape}."
        )
    if any(map(is_nested, groups)):
        raise ValueError("groups must hold single values, not lists.")
    if any(map(is_missing, groups)):
        raise ValueError("groups has a missing entry.")
    codes = np.unique(groups.astype(str), return_inverse=True)[1]
    outputs = np.empty(len(sequences), dtype=object)
    for members in by_class(codes):
        scaler._fit(scaler._bypass.numbers_of(sequences[members]), None)
        outputs[members] = np.fromiter(scaler._apply(sequences[members]), dtype=object)
    return scaler._lay_out(list(outputs), given)


def _pooled_moments(sequences: Sequences) -> tuple[Floats, Floats]:
    """Return each feature's mean and standard deviation over all its observed values."""
    parts = [
        _moments(frames := piece.pack().frames, np.array([0]), np.array([len(frames)]))
        for _, piece in sequences.walk(FRAMES_PER_BATCH)
    ]
    counts, means, squares = map(np.concatenate, zip(*parts, strict=True))
    total = counts.sum(axis=0)
    origin = means[counts.argmax(axis=0), np.arange(sequences.n_features)]
    mean = origin + (counts * (means - origin)).sum(axis=0) / np.maximum(total, 1)
    return mean, _scale(total, mean, (squares + counts * (means - mean) ** 2).sum(axis=0))


def _scale(counts: Floats, mean: Floats, squares: Floats) -> Floats:
    """Return the standard deviation, or 1 where a feature varies by rounding at most."""
    deviation = np.sqrt(squares / np.maximum(counts, 1))
    return np.where(deviation > 4 * np.spacing(abs(mean)), deviation, 1.0)


@kernel
def _moments(frames: Floats, starts: Integers, stops: Integers) -> tuple[Floats, Floats, Floats]:
    """Return the count, the mean and the sum of squared deviations of what each stretch observed.

    Each is (n_stretches, n_features), and zero where nothing was observed.
    """
    shape = (len(starts), frames.shape[1])
    counts, means, squares = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for index in range(len(starts)):
        count, mean, square = counts[index], means[index], squares[index]
        # Welford's update, which leaves a constant feature with no spread at all.
        for row in range(starts[index], stops[index]):
            for feature in range(shape[1]):
                value = frames[row, feature]
                change = 0.0 if np.isnan(value) else value - mean[feature]
                count[feature] += not np.isnan(value)
                shift = change / max(count[feature], 1.0)
                mean[feature] += shift
                square[feature] += change * (change - shift)
    return counts, means, squares


@kernel
def _standardize(frames: Floats, edges: Integers, means: Floats, scales: Floats) -> None:
    for index in range(len(edges) - 1):
        mean, scale = means[index], scales[index]
        for row in range(edges[index], edges[index + 1]):
            for feature in range(frames.shape[1]):
                frames[row, feature] = (frames[row, feature] - mean[feature]) / scale[feature]
