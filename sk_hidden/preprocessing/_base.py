"""What the transformers share: layouts in, layouts out."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._data.sequences import Sequences
from .._data.validation import Input, check_input
from .._utils.fitting import all_or_nothing
from .._utils.sklearn import check_feature_names_in
from .._utils.typing import Array, Floats, Integers, Label, SequencesLike
from ._output import SequenceList, SequenceOutputMixin

FRAMES_PER_BATCH = 4096
PAST_FRAMES = 64  # how much of a view's past is transformed with it, for the steps that follow


class Batch(NamedTuple):
    """Sequences stacked in one array, each below whatever past it has."""

    frames: Floats  # (n_rows, n_features): a copy, free to be overwritten
    edges: Integers  # (n_sequences + 1,): where each sequence's rows begin, its past included
    starts: Integers  # (n_sequences,): where its own frames begin

    @classmethod
    def of(cls, frames: Floats) -> "Batch":
        """Copy one sequence, of shape (n_frames, n_features)."""
        return cls(frames.copy(), np.array([0, len(frames)]), np.array([0]))

    def bounds(self) -> tuple[Integers, Integers]:
        """For every row, the first and the last row of its sequence."""
        lengths = np.diff(self.edges)
        return self.edges[:-1].repeat(lengths), self.edges[1:].repeat(lengths) - 1


class Stage(Protocol):
    """A transformer at work on a stream."""

    def __call__(self, frames: Floats, last: bool) -> Floats:
        """Take the next frames, perhaps none, and return all output that is now settled."""


class FrameTransformer(SequenceOutputMixin, BaseEstimator):
    """A transformer of sequences, written as a function of their stacked frames."""

    def fit(self, X: SequencesLike, y: Label = None) -> Self:
        """Learn from the training sequences.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.
        y : array-like of shape (n_sequences,), default=None
            Their labels, which only a supervised transformer inside ``FrameWise`` reads.

        Returns
        -------
        self
        """
        self._fit_input(X, y)
        return self

    def fit_transform(self, X: SequencesLike, y: Label = None) -> SequencesLike:
        """Fit, then transform the same sequences.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.
        y : array-like of shape (n_sequences,), default=None
            As for ``fit``.

        Returns
        -------
        list of ndarray of shape (n_frames, n_features_out)
            As for ``transform``.
        """
        given = self._fit_input(X, y)
        return self._lay_out(self._apply(given.sequences), given)

    def transform(self, X: SequencesLike) -> SequencesLike:
        """Transform each sequence.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.

        Returns
        -------
        list of ndarray of shape (n_frames, n_features_out)
            DataFrames give DataFrames, ``Sequences`` give ``Sequences`` that still have a
            past, and a plain table gives a table.
        """
        check_is_fitted(self)
        given = self._check(X, reset=False)
        return self._lay_out(self._apply(given.sequences), given)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the output's columns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The input's names. By default those seen in ``fit``, or ``x0``, ``x1`` and so on.

        Returns
        -------
        ndarray of str objects
        """
        check_is_fitted(self)
        return np.asarray(self._name(check_feature_names_in(self, input_features)), dtype=object)

    def _check(self, X: SequencesLike, reset: bool) -> Input:
        return check_input(self, X, reset=reset, allow_nan=get_tags(self).input_tags.allow_nan)

    def _fit_input(self, X: SequencesLike, y: Label) -> Input:
        with all_or_nothing(self):
            given = self._check(X, reset=True)
            self._fit(given.sequences, y)
            one_frame = Batch.of(given.sequences[0][:1].astype(float))
            self._n_features_out = self._transform(one_frame).shape[1]
        return given

    def _apply(self, sequences: Sequences) -> list[Floats]:
        """Transform each sequence together with its past."""
        outputs = []
        for batch in sequences.batches(FRAMES_PER_BATCH):
            chunk = sequences[batch].pack(PAST_FRAMES)
            edges = np.append(0, chunk.rows[chunk.offsets[1:] - 1] + 1)
            frames = self._transform(Batch(chunk.buffer, edges, chunk.rows[chunk.offsets[:-1]]))
            outputs += [frames[start:stop] for start, stop in pairwise(edges.tolist())]
        return outputs

    def _lay_out(self, outputs: list[Floats], given: Input) -> SequencesLike:
        """Give the outputs the layout that the input had."""
        sequences, items = given.sequences, given.items
        if isinstance(items, Sequences):
            starts = np.minimum(sequences.starts, PAST_FRAMES)
            return replace(Sequences.from_arrays(outputs), starts=starts)
        if sequences.is_table:
            table = np.concatenate(outputs)
            index = items.index if hasattr(items, "iloc") else None
            return self._to_pandas([table], [index])[0] if self._wants_pandas() else table
        has_names = hasattr(self, "feature_names_in_") and hasattr(items[0], "iloc")
        if not has_names and not self._wants_pandas():
            return SequenceList(outputs)
        indexes = [
            item.index[first : first + len(frames)] if hasattr(item, "iloc") else None
            for item, first, frames in zip(items, given.n_leading, outputs, strict=True)
        ]
        return self._to_pandas(outputs, indexes)

    def _fit(self, sequences: Sequences, y: Label) -> None:
        """Learn what ``_transform`` needs, if anything."""

    def _transform(self, batch: Batch) -> Floats:
        """Return one row for each row of the batch."""
        raise NotImplementedError

    def _name(self, names: Array) -> ArrayLike:
        return names

    def _stage(self) -> Stage:
        """Start a stream. This one serves transformers that read each frame by itself."""

        def transform(frames: Floats, last: bool) -> Floats:
            return (
                self._transform(Batch.of(frames))
                if len(frames)
                else np.empty((0, self._n_features_out))
            )

        return transform
