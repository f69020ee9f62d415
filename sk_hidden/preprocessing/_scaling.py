"""Centring and scaling: over the training set, by sequence, or by group."""

from typing import Any, ClassVar

import numpy as np
from sklearn.preprocessing import StandardScaler

from .._data.sequences import Sequences
from .._utils.typing import Floats
from ._base import FRAMES_PER_BATCH, Batch, FrameTransformer, Stage


class SequenceScaler(FrameTransformer):
    """Give each feature a mean of zero and a variance of one.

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
        The mean and standard deviation of the training frames, unless ``per_sequence``.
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

    def _fit(self, sequences: Sequences, y: Any) -> None:
        if not self.per_sequence:
            self.mean_, self.scale_ = _pooled_moments(sequences)

    def _transform(self, batch: Batch) -> Floats:
        mean, scale = _own_moments(batch) if self.per_sequence else (self.mean_, self.scale_)
        frames = batch.frames
        if self.with_mean:
            frames -= mean
        if self.with_std:
            frames /= scale
        return frames

    def _stage(self) -> Stage:
        if self.per_sequence:
            raise ValueError(f"{self!r} cannot be streamed: it needs the whole sequence.")
        return super()._stage()


def normalize_by_group(X: Any, groups: Any, *, with_std: bool = True) -> Any:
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
    if np.shape(groups) != (len(sequences),):
        raise ValueError(
            f"groups must have one entry for each of the {len(sequences)} sequences, but its "
            f"shape is {np.shape(groups)}."
        )
    if any(group is None or group != group for group in groups):
        raise ValueError("groups has a missing entry.")
    names, codes = np.unique(groups, return_inverse=True)
    outputs = np.empty(len(sequences), dtype=object)
    for code in range(len(names)):
        members = sequences[codes == code]
        scaler._fit(members, None)
        outputs[codes == code] = np.fromiter(scaler._apply(members), dtype=object)
    return scaler._lay_out(list(outputs), given)


def _pooled_moments(sequences: Sequences) -> tuple[Floats, Floats]:
    scaler = StandardScaler()
    for batch in sequences.batches(8 * FRAMES_PER_BATCH):
        scaler.partial_fit(sequences[batch].pack().frames)
    return scaler.mean_, scaler.scale_


def _own_moments(batch: Batch) -> tuple[Floats, Floats]:
    """For every row, the mean and standard deviation of its sequence, without the past."""
    sizes, counts = np.diff(batch.edges), batch.edges[1:] - batch.starts
    is_own = (np.arange(len(batch.frames)) >= batch.starts.repeat(sizes))[:, None]

    def average(values: Floats) -> Floats:
        return np.add.reduceat(values * is_own, batch.edges[:-1]) / counts[:, None]

    # Measured from a frame of its own, a constant feature has no spread even after rounding.
    origin = batch.frames[batch.starts]
    mean = (origin + average(batch.frames - origin.repeat(sizes, axis=0))).repeat(sizes, axis=0)
    scale = np.sqrt(average((batch.frames - mean) ** 2))
    return mean, np.where(scale > 0, scale, 1.0).repeat(sizes, axis=0)
