"""Filling dropouts."""

from numbers import Integral
from typing import ClassVar

import numpy as np

from .._utils.jit import kernel
from .._utils.sklearn import Interval
from .._utils.typing import Floats, Integers
from ._base import Batch, FrameTransformer, Stage

_NO_LIMIT = 2**62


class Interpolate(FrameTransformer):
    """Fill each feature's runs of NaN with a straight line between the values around them.

    A gap at either end of a sequence takes the nearest value. Trailing frames that are all NaN
    are padding, as everywhere, and are dropped. A feature with no value in a whole sequence
    stays NaN. Columns of symbols are not filled.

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

    @property
    def _limit(self) -> int:
        return min(int(self.max_gap or _NO_LIMIT), _NO_LIMIT)

    def _transform(self, batch: Batch) -> Floats:
        _fill_sequences(batch.frames, batch.edges, self._limit)
        return batch.frames

    def _number_stage(self) -> Stage:
        return _InterpolatingStage(len(self._bypass.numbers), self._limit)


class _InterpolatingStage:
    """Holds a stream's frames back while a gap that may yet be filled is open."""

    def __init__(self, n_features: int, limit: int) -> None:
        self._limit = limit
        self._last_values = np.full(n_features, np.nan)
        self._open_gaps = np.zeros(n_features, dtype=np.intp)
        self._buffer = np.empty((0, n_features))
        self._start = self._stop = 0  # the rows of the buffer that are held

    def __call__(self, frames: Floats, last: bool) -> Floats:
        self._append(frames)
        held = self._buffer[self._start : self._stop]
        _fill(held, len(held) - len(frames), self._last_values, self._open_gaps, self._limit, last)
        n_waiting = 0 if last else self._open_gaps[self._open_gaps <= self._limit].max(initial=0)
        self._start = self._stop - n_waiting
        return held[: len(held) - n_waiting].copy()

    def _append(self, frames: Floats) -> None:
        if self._stop + len(frames) > len(self._buffer):
            # Doubling keeps the cost of a frame constant, however long a channel stays dead.
            held = self._buffer[self._start : self._stop]
            self._buffer = np.pad(held, [(0, len(held) + 2 * len(frames) + 64), (0, 0)])
            self._start, self._stop = 0, len(held)
        self._buffer[self._stop : self._stop + len(frames)] = frames
        self._stop += len(frames)


@kernel
def _fill_sequences(frames: Floats, edges: Integers, limit: int) -> None:
    for index in range(len(edges) - 1):
        last_values = np.full(frames.shape[1], np.nan)
        open_gaps = np.zeros(frames.shape[1], dtype=np.intp)
        _fill(frames[edges[index] : edges[index + 1]], 0, last_values, open_gaps, limit, True)


@kernel
def _fill(
    frames: Floats, first_new: int, last_values: Floats, open_gaps: Integers, limit: int, ends: bool
) -> None:
    """Fill, in place, the gaps that close from row ``first_new`` on.

    ``last_values`` and ``open_gaps``, each (n_features,), carry each feature's latest value and
    the number of NaN since then from one call to the next.
    """
    for row in range(first_new, len(frames)):
        for feature in range(frames.shape[1]):
            right, size = frames[row, feature], open_gaps[feature]
            if np.isnan(right):
                open_gaps[feature] += 1
                continue
            if 0 < size <= limit:
                left = right if np.isnan(last_values[feature]) else last_values[feature]
                for step in range(1, size + 1):
                    value = left + (right - left) * step / (size + 1)
                    frames[row - size - 1 + step, feature] = value
            last_values[feature], open_gaps[feature] = right, 0
    for feature in range(frames.shape[1] if ends else 0):
        if open_gaps[feature] <= limit:
            for row in range(len(frames) - open_gaps[feature], len(frames)):
                frames[row, feature] = last_values[feature]
