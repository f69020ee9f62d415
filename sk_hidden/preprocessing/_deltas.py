"""Local slopes of the features."""

from numbers import Integral
from typing import ClassVar

import numpy as np

from .._utils.jit import kernel, subroutine
from .._utils.sklearn import Interval
from .._utils.typing import Array, Floats, Integers
from ._base import Batch, FrameTransformer, Stage


class Deltas(FrameTransformer):
    """Append to each frame the rate at which its features change.

    A delta is the slope of the least-squares line through the frames around it. Beyond a
    sequence's ends its first and last frames are repeated. Near a gap the line goes through the
    values that were observed. A value that is missing, or has no neighbour, has no delta.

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
        return _with_deltas(batch.frames, batch.edges, int(self.order), int(self.width))

    def _name(self, names: Array) -> list[str]:
        prefixes = ["", "delta_", "delta2_", "delta3_", "delta4_"][: self.order + 1]
        return [f"{prefix}{name}" for prefix in prefixes for name in names]

    def _number_stage(self) -> Stage:
        reach = self.order * self.width
        held = np.empty((0, len(self._bypass.numbers)))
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


@kernel
def _with_deltas(frames: Floats, edges: Integers, order: int, width: int) -> Floats:
    """Return the frames of the sequences between ``edges``, with each order's slopes after them."""
    n_features = frames.shape[1]
    output = np.empty((len(frames), (order + 1) * n_features))
    spread = width * (width + 1) * (2 * width + 1) / 3  # the sum of the squared steps
    source = frames
    for level in range(order + 1):
        for row in range(len(frames)):
            for feature in range(n_features):
                output[row, level * n_features + feature] = source[row, feature]
        if level < order:
            slopes = np.zeros_like(frames)
            for index in range(len(edges) - 1):
                rows = slice(edges[index], edges[index + 1])
                _add_slopes(source[rows], slopes[rows], width, spread)
            source = slopes
    return output


@subroutine
def _add_slopes(frames: Floats, slopes: Floats, width: int, spread: float) -> None:
    for row in range(len(frames)):
        for step in range(1, width + 1):
            after, before, weight = (
                min(row + step, len(frames) - 1),
                max(row - step, 0),
                step / spread,
            )
            for feature in range(frames.shape[1]):
                slopes[row, feature] += (frames[after, feature] - frames[before, feature]) * weight
        for feature in range(frames.shape[1]):
            if np.isnan(slopes[row, feature] + frames[row, feature]):
                slopes[row, feature] = _slope_among_gaps(frames[:, feature], row, width)


@subroutine
def _slope_among_gaps(values: Floats, row: int, width: int) -> float:
    count = steps = squares = rises = products = 0.0
    for step in range(-width, width + 1):
        rise = values[min(max(row + step, 0), len(values) - 1)] - values[row]
        if not np.isnan(rise):
            count, steps, squares = count + 1, steps + step, squares + step**2
            rises, products = rises + rise, products + step * rise
    return (
        (count * products - steps * rises) / (count * squares - steps**2) if count > 1 else np.nan
    )
