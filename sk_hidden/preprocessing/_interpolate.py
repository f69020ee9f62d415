"""Filling dropouts."""

from numbers import Integral
from typing import ClassVar

import numpy as np
from sklearn.utils import Tags

from .._utils.sklearn import Interval
from .._utils.typing import Floats, Integers
from ._base import Batch, FrameTransformer, Stage


class Interpolate(FrameTransformer):
    """Fill each feature's runs of NaN with a straight line between the values around them.

    A gap at either end of a sequence takes the nearest value. Trailing frames that are all NaN
    are padding, as everywhere, and are dropped. A feature with no value in a whole sequence
    stays NaN: follow with ``FrameWise(SimpleImputer())`` to fill what is left.

    Parameters
    ----------
    max_gap : int, default=None
        The longest run to fill, in frames; a longer one stays NaN throughout. By default there
        is no limit. It also bounds how many frames a stream holds back while a gap is open.

    Attributes
    ----------
    n_features_in_ : int
        The width of a frame in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if they had any.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden.preprocessing import Interpolate
    >>> x = np.array([np.nan, 1, np.nan, 3, np.nan, np.nan, 9])
    >>> Interpolate(max_gap=1).fit_transform([x])[0].ravel()
    array([ 1.,  1.,  2.,  3., nan, nan,  9.])
    """

    _parameter_constraints: ClassVar = {
        "max_gap": [Interval(Integral, 1, None, closed="left"), None]
    }

    def __init__(self, max_gap: int | None = None) -> None:
        self.max_gap = max_gap

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _transform(self, batch: Batch) -> Floats:
        frames = batch.frames
        features, rows = np.nonzero(np.isnan(frames).T)  # each gap's cells lie side by side
        if len(rows) == 0:
            return frames
        first, last = (bound[rows] for bound in batch.bounds())
        opens = (np.diff(rows, prepend=-2) != 1) | (np.diff(features, prepend=-1) != 0)
        opens |= rows == first
        gap = opens.cumsum() - 1
        size = np.bincount(gap)[gap]
        before = rows[opens][gap] - 1
        after = before + size + 1
        # With a value on one side only, both ends of the line are that value; with none, NaN.
        left = frames[np.where(before >= first, before, np.minimum(after, last)), features]
        right = np.where(after <= last, frames[np.minimum(after, last), features], left)
        filled = left + (right - left) * (rows - before) / (size + 1)
        frames[rows, features] = np.where(size <= (self.max_gap or np.inf), filled, np.nan)
        return frames

    def _stage(self) -> Stage:
        held = np.empty((0, self.n_features_in_))
        n_sent = 0  # of the held frames, those kept only as the others' past
        limit = self.max_gap or np.iinfo(np.intp).max - 1

        def transform(frames: Floats, last: bool) -> Floats:
            nonlocal held, n_sent
            held = np.concatenate([held, frames])
            open_gaps = _trailing_gaps(held)
            n_waiting = 0 if last else open_gaps[open_gaps <= limit].max(initial=0)
            n_settled = max(len(held) - n_waiting, n_sent)
            output = self._transform(Batch.of(held))[n_sent:n_settled]
            # Keep the gaps that reach the unsent frames, with the value before each.
            n_past = min(_trailing_gaps(held[:n_settled]).max(), limit) + 1
            held, n_sent = held[max(n_settled - n_past, 0) :], min(n_past, n_settled)
            return output

        return transform


def _trailing_gaps(frames: Floats) -> Integers:
    """How many NaN each feature ends in."""
    return np.logical_and.accumulate(np.isnan(frames[::-1])).sum(axis=0)
