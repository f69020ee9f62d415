"""The earlier frames that a model reads, kept from one piece of a stream to the next."""

import numpy as np

from .._data.sequences import Sequences
from .._utils.typing import Floats


class History:
    """The last ``depth`` frames of a stream."""

    def __init__(self, depth: int) -> None:
        self._depth = depth
        self._past: Floats | None = None

    def extend(self, frames: Floats) -> Sequences:
        """Take the next frames, and return a view of them that has their past behind it."""
        recent = frames if self._past is None else np.concatenate([self._past, frames])
        self._past = recent[max(len(recent) - self._depth, 0) :].copy()
        whole = Sequences.from_arrays([recent])
        return Sequences(whole.sources, whole.stops - len(frames), whole.stops)
