"""What the transformers share: layouts in, layouts out."""

from collections import deque
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data.sequences import Sequences
from .._data.validation import Input, check_input, fitted_columns
from .._utils.fitting import all_or_nothing
from .._utils.sklearn import check_feature_names_in
from .._utils.typing import Array, Floats, Integers, Label, SequencesLike
from ._output import SequenceList, SequenceOutputMixin
from ._symbols import TEXT_AS_SYMBOLS, Bypass

FRAMES_PER_BATCH = 8192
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


class Stage(Protocol):
    """A transformer at work on a stream."""

    def __call__(self, frames: Floats, last: bool) -> Floats:
        """Take the next frames, perhaps none, and return all output that is now settled."""


class FrameTransformer(SequenceOutputMixin, BaseEstimator):
    """A transformer of sequences, written as a function of their stacked frames.

    A subclass sees only the columns of numbers, in which NaN is a gap. Symbols pass unchanged.
    """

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
        names, bypass = check_feature_names_in(self, input_features), self._bypass
        return bypass.merge(np.asarray(self._name(names[bypass.numbers]), dtype=object), names)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _bypass(self) -> Bypass:
        return Bypass.of(fitted_columns(self), self.n_features_in_)

    @property
    def _n_numbers_out(self) -> int:
        return self._n_features_out - len(self._bypass.symbols)

    def _check(self, X: SequencesLike, reset: bool) -> Input:
        request = TEXT_AS_SYMBOLS if reset else None
        return check_input(self, X, reset=reset, allow_nan=True, request=request)

    def _fit_input(self, X: SequencesLike, y: Label) -> Input:
        with all_or_nothing(self):
            given, bypass = self._check(X, reset=True), self._bypass
            if not len(bypass.numbers):
                raise ValueError(
                    f"{type(self).__name__} transforms numbers, but X holds only text. Give "
                    "symbols straight to the classifier, and sound files to MFCC first."
                )
            numbers = bypass.numbers_of(given.sequences)
            self._fit(numbers, y)
            width = self._transform(Batch.of(numbers[0][:1].astype(float))).shape[1]
            self._n_features_out = width + len(bypass.symbols)
        return given

    def _apply(self, sequences: Sequences) -> list[Floats]:
        """Transform each sequence together with its past."""
        outputs, bypass = [], self._bypass
        for batch in sequences.batches(FRAMES_PER_BATCH):
            chunk = sequences[batch].pack(PAST_FRAMES)
            edges = np.append(0, chunk.rows[chunk.offsets[1:] - 1] + 1)
            numbers = chunk.of_features(bypass.numbers) if len(bypass.symbols) else chunk
            frames = self._transform(Batch(numbers.buffer, edges, chunk.rows[chunk.offsets[:-1]]))
            frames = bypass.merge(frames, chunk.buffer)
            outputs += [frames[start:stop] for start, stop in pairwise(edges.tolist())]
        return outputs

    def _lay_out(self, outputs: list[Floats], given: Input) -> SequencesLike:
        """Give the outputs the layout that the input had."""
        sequences, items, bypass = given.sequences, given.items, self._bypass
        if isinstance(items, Sequences):
            starts = np.minimum(sequences.starts, PAST_FRAMES)
            columns = bypass.columns_out(sequences.columns, self._n_features_out)
            return replace(Sequences.from_arrays(outputs), starts=starts, columns=columns)
        if sequences.is_table:
            outputs, items = [np.concatenate(outputs)], [items]
        has_names = hasattr(self, "feature_names_in_") and not sequences.is_table
        results = SequenceList(outputs)
        if self._wants_pandas() or (
            has_names and (len(bypass.symbols) or hasattr(items[0], "iloc"))
        ):
            indexes = [
                item.index[first : first + len(frames)] if hasattr(item, "iloc") else None
                for item, first, frames in zip(items, given.n_leading, outputs, strict=False)
            ]
            results = self._to_pandas(outputs, indexes)
        if len(bypass.symbols):
            results = SequenceList(map(bypass.restore, results, items))
        return results[0] if sequences.is_table else results

    def _fit(self, sequences: Sequences, y: Label) -> None:
        """Learn what ``_transform`` needs, if anything."""

    def _transform(self, batch: Batch) -> Floats:
        """Return one row for each row of the batch."""
        raise NotImplementedError

    def _name(self, names: Array) -> ArrayLike:
        return names

    def _stage(self) -> Stage:
        """Start a stream, whose symbols wait for the numbers that they came with."""
        stage, bypass = self._number_stage(), self._bypass
        if not len(bypass.symbols):
            return stage
        waiting: deque[Floats] = deque()

        def transform(frames: Floats, last: bool) -> Floats:
            waiting.extend(frames.copy())
            numbers = stage(frames[:, bypass.numbers], last)
            originals = np.reshape([waiting.popleft() for _ in numbers], (-1, frames.shape[1]))
            return bypass.merge(numbers, originals)

        return transform

    def _number_stage(self) -> Stage:
        """Start a stream of numbers. This one serves transformers that read each frame alone."""
        nothing = np.empty((0, self._n_numbers_out))
        return lambda frames, last: self._transform(Batch.of(frames)) if len(frames) else nothing
