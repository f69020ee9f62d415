"""Cutting the silence from both ends of a recording."""

from numbers import Integral, Real
from typing import ClassVar

import numpy as np

from .._data.sequences import Sequences
from .._data.validation import Input
from .._utils.sklearn import Interval
from .._utils.typing import Floats, Label, SequencesLike
from ._base import Batch, FrameTransformer, Stage
from ._output import SequenceList

_DECIBELS_PER_NAT = 10 / np.log(10)


class TrimSilence(FrameTransformer):
    """Drop the quiet frames at the start and the end of each sequence.

    Silence says more about the room than about the word, so this helps most with new speakers.
    Pauses inside a sequence stay. It needs the loudest frame, and so cannot be streamed.

    Parameters
    ----------
    decibels : float, default=40.0
        A frame is quiet if it is at least this far below the sequence's loudest.
    margin : int, default=2
        How many quiet frames to keep at each end.
    energy_feature : int, default=0
        The column that holds the natural logarithm of the energy, as ``MFCC``'s first does.

    Attributes
    ----------
    n_features_in_ : int
        The width of a frame in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if they had any.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden.preprocessing import TrimSilence
    >>> log_energy = np.array([-15.0, -14.0, 0.0, -13.0, 1.0, -12.0, -15.0])
    >>> TrimSilence(margin=0).fit_transform([log_energy])[0].ravel()
    array([  0., -13.,   1.])
    """

    _parameter_constraints: ClassVar = {
        "decibels": [Interval(Real, 0, None, closed="neither")],
        "margin": [Interval(Integral, 0, None, closed="left")],
        "energy_feature": [Interval(Integral, 0, None, closed="left")],
    }

    def __init__(self, decibels: float = 40.0, *, margin: int = 2, energy_feature: int = 0) -> None:
        self.decibels = decibels
        self.margin = margin
        self.energy_feature = energy_feature

    def _fit(self, sequences: Sequences, y: Label) -> None:
        if self.energy_feature >= sequences.n_features:
            raise ValueError(
                f"energy_feature={self.energy_feature}, but a frame has only "
                f"{sequences.n_features} features."
            )

    def _transform(self, batch: Batch) -> Floats:
        return batch.frames

    def _lay_out(self, outputs: list[Floats], given: Input) -> SequencesLike:
        whole, sequences = super()._lay_out(outputs, given), given.sequences
        spans = list(map(self._loud_span, sequences))
        if isinstance(whole, Sequences):
            return whole.cut(range(len(whole)), *zip(*spans, strict=True))
        if sequences.is_table:
            return whole
        return SequenceList(
            getattr(x, "iloc", x)[slice(*span)] for x, span in zip(whole, spans, strict=True)
        )

    def _loud_span(self, frames: Floats) -> tuple[int, int]:
        level = _DECIBELS_PER_NAT * frames[:, self.energy_feature]
        loud = np.flatnonzero(level.max() - level < self.decibels)
        return max(loud[0] - self.margin, 0), min(loud[-1] + 1 + self.margin, len(frames))

    def _stage(self) -> Stage:
        raise ValueError(f"{self!r} cannot be streamed: it needs the whole sequence.")
