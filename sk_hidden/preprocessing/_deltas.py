"""Local slopes of the features."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from .._utils.sklearn import Interval
from .._utils.typing import Array, Floats
from ._base import Batch, FrameTransformer, Stage


class Deltas(FrameTransformer):
    """Append to each frame the rate at which its features change.

    A delta is the slope of the least-squares line through the frames around it. Beyond a
    sequence's ends its first and last frames are repeated.

    Parameters
    ----------
    order : int, default=1
        1 appends the deltas, 2 their deltas as well, and so on up to 4.
    width : int, default=2
        How many frames on each side the line passes through, at most 1000.

    Attributes
    ----------
    n_features_in_ : int
        The width of a frame in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if they had any. A delta's name is ``delta_x``, ``delta2_x``, ...

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden.preprocessing import Deltas
    >>> Deltas(width=1).fit_transform([np.array([0.0, 2.0, 4.0, 4.0])])[0]
    array([[0., 1.],
           [2., 2.],
           [4., 1.],
           [4., 0.]])
    """

    _parameter_constraints: ClassVar = {
        "order": [Interval(Integral, 1, 4, closed="both")],
        "width": [Interval(Integral, 1, 1000, closed="both")],
    }

    def __init__(self, order: int = 1, *, width: int = 2) -> None:
        self.order = order
        self.width = width

    def _transform(self, batch: Batch) -> Floats:
        first, last = batch.bounds()
        rows = np.arange(len(batch.frames))
        steps = range(1, self.width + 1)
        spread = 2 * sum(step**2 for step in steps)
        blocks = [batch.frames]
        for _ in range(self.order):
            slopes = np.zeros_like(batch.frames)
            for step in steps:
                rise = blocks[-1].take(np.minimum(rows + step, last), axis=0)
                rise -= blocks[-1].take(np.maximum(rows - step, first), axis=0)
                rise *= step / spread
                slopes += rise
            blocks.append(slopes)
        return np.hstack(blocks)

    def _name(self, names: Array) -> Any:
        prefixes = ["", "delta_", "delta2_", "delta3_", "delta4_"][: self.order + 1]
        return [f"{prefix}{name}" for prefix in prefixes for name in names]

    def _stage(self) -> Stage:
        reach = self.order * self.width
        held = np.empty((0, self.n_features_in_))
        n_sent = 0  # of the held frames, those kept only as the others' past

        def transform(frames: Floats, last: bool) -> Floats:
            nonlocal held, n_sent
            held = np.concatenate([held, frames])
            n_settled = len(held) if last else max(len(held) - reach, n_sent)
            output = self._transform(Batch.of(held))[n_sent:n_settled]
            n_sent = min(n_settled, reach)
            held = held[n_settled - n_sent :]
            return output

        return transform
