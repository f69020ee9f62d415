"""Cutting the silence from both ends of a recording."""

from numbers import Integral, Real
from typing import ClassVar

import numpy as np

from .._data.sequences import Sequences
from .._data.validation import Input
from .._utils.ragged import offsets_of
from .._utils.sklearn import Interval
from .._utils.typing import Floats, Integers, Label, SequencesLike
from ._base import Batch, FrameTransformer, Stage
from ._output import SequenceList

_DECIBELS_PER_NAT = 10 / np.log(10)


class TrimSilence(FrameTransformer):
    """Drop the quiet frames at the start and the end of each sequence.

    Silence says more about the room than about the word, so this helps most with new speakers.
    Pauses inside a sequence stay. A frame whose energy is missing counts as quiet, unless all are.
    It needs the loudest frame, and so cannot be streamed.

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
        if self.energy_feature not in self._bypass.numbers:
            raise ValueError(
                f"energy_feature={self.energy_feature}, but a frame has only "
                f"{self.n_features_in_} features, with numbers in {self._bypass.numbers.tolist()}."
            )

    def _transform(self, batch: Batch) -> Floats:
        return batch.frames

    def _lay_out(self, outputs: list[Floats], given: Input) -> SequencesLike:
        whole, sequences = super()._lay_out(outputs, given), given.sequences
        energy = np.concatenate([frames[:, self.energy_feature] for frames in sequences])
        starts, stops = self._loud_spans(energy, sequences.lengths)
        if isinstance(whole, Sequences):
            return whole.cut(range(len(whole)), starts, stops)
        if sequences.is_table:
            return whole
        spans = map(slice, starts.tolist(), stops.tolist())
        return SequenceList(
            getattr(x, "iloc", x)[span] for x, span in zip(whole, spans, strict=True)
        )

    def _loud_spans(self, energy: Floats, lengths: Integers) -> tuple[Integers, Integers]:
        firsts = offsets_of(lengths)[:-1]
        loudest = np.fmax.reduceat(energy, firsts).repeat(lengths)
        is_loud = (_DECIBELS_PER_NAT * (loudest - energy) < self.decibels) | np.isnan(loudest)
        loud = np.flatnonzero(is_loud)
        starts = loud[loud.searchsorted(firsts)] - firsts
        stops = loud[loud.searchsorted(firsts + lengths) - 1] + 1 - firsts
        margin = min(self.margin, len(energy))
        return np.maximum(starts - margin, 0), np.minimum(stops + margin, lengths)

    def _number_stage(self) -> Stage:
        raise ValueError(f"{self!r} cannot be streamed: it needs the whole sequence.")
