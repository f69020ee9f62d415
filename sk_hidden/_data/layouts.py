"""Finding the sequences in the containers that users bring. Nothing else knows those."""

import re
from collections import UserList, deque
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from .._utils.typing import Array, SequencesLike
from .labels import is_missing, is_nested
from .names import Names, column_names, column_types, shared_names
from .sequences import Sequences

# What the rows of a 2-D X were in fit: "frames" are sequences of one frame, and "series" are
# univariate sequences. With None, X was a collection of sequences.
Rows = Literal["frames", "series"] | None

# scikit-learn's checks pass tables up to this wide as lists of lists. Longer lists are series,
# so that a fold whose lists happen to be equally long is read as the other folds are.
_WIDEST_NESTED_TABLE = 4
_TIME_TYPE = re.compile("date|time|duration", re.IGNORECASE)  # polars' and Arrow's
_SINGLE_SERIES = (
    "X is one list of numbers, and not a list of sequences. If it is one sequence, wrap it in a "
    "list: [X]. If it is several end to end, pass split_sequences(X, lengths)."
)
_SYMBOL_ADVICE = 'For symbols, fit a PHMMClassifier or an HMMClassifier, with emissions="auto".'


class Layout(NamedTuple):
    """What ``X`` turned out to hold."""

    items: SequencesLike  # an entry for each sequence; X itself where the rows are frames
    names: Names | None = None
    rows: Rows = None


def find_layout(X: SequencesLike, fitted_rows: Rows, *, reset: bool, univariate: bool) -> Layout:
    """Find the sequences in ``X``. After a fit, an ambiguous ``X`` is read as it was there."""
    if isinstance(X, Sequences):
        return Layout(X)
    if issparse(X):
        return Layout(X, rows="frames")  # for scikit-learn to refuse
    if isinstance(X, list | tuple | deque | UserList):
        return _list_layout(list(X), reset, expects_series=univariate and fitted_rows != "frames")
    names, array = column_names(X), _whole_array(X)
    if reset and array.ndim == 1 and array.dtype.kind in "fiub":
        raise ValueError(_SINGLE_SERIES)
    # A polars column of fixed-size arrays has one dimension, and NumPy gives it two.
    is_column = len(getattr(X, "shape", ())) == 1 and array.ndim > 1
    if array.ndim >= 3 or is_column or (array.ndim == 1 and array.dtype.kind in "OUS"):
        return Layout(array, shared_names(array) if array.dtype == object else None)
    if array.ndim == 2 and array.dtype == object and array.size and any(map(is_nested, array[0])):
        return _nested_table_layout(array, names)
    has_long_rows = array.ndim == 2 and array.shape[1] > 1
    if has_long_rows and (_ends_in_padding(array) if reset else fitted_rows == "series"):
        return Layout(array, rows="series")
    return Layout(_unmasked(X), names, "frames")


def _whole_array(X: SequencesLike) -> Array:
    message = f"X must be a list of sequences, not {type(X).__name__}."
    if hasattr(X, "ngroups"):
        raise ValueError(f"{message} For a long table, use sk_hidden.datasets.from_dataframe.")
    try:
        array = values_of(X)
    except ValueError as error:  # a ragged container of some other library
        raise ValueError(f"{message} Pass list(X).") from error
    if array.ndim == 0:
        raise ValueError(message)
    if array.size == 0 and column_names(X) is not None:
        raise ValueError(f"X holds no sequences: it is a table of shape {array.shape}.")
    return array


def _list_layout(X: SequencesLike, reset: bool, expects_series: bool) -> Layout:
    if X and all(isinstance(item, int | float | np.number) for item in X):
        if reset:
            raise ValueError(_SINGLE_SERIES)
        return Layout(X, rows="frames")
    is_flat = all(isinstance(row, list | tuple) and row and np.isscalar(row[0]) for row in X)
    if not is_flat or len(set(map(len, X))) != 1:
        return Layout(X, shared_names(X))
    width = len(X[0])
    if width > _WIDEST_NESTED_TABLE if reset else expects_series and width > 1:
        return Layout(X, rows="series")
    is_table = not any(is_nested(cell) for row in X for cell in row)
    return Layout(X, rows="frames" if is_table else None)


def _ends_in_padding(table: Array) -> bool:
    """Whether the rows are series padded with NaN, and not records with a few missing cells."""
    if table.dtype.kind != "f" or table.shape[1] <= _WIDEST_NESTED_TABLE:
        return False
    is_nan = np.isnan(table)
    n_trailing = np.logical_and.accumulate(is_nan[:, ::-1], axis=1).sum()
    return bool(2 * n_trailing > is_nan.sum())


def _nested_table_layout(cells: Array, names: Names | None) -> Layout:
    """Read a table with a row for each sequence, and a channel's whole series in each cell."""
    items = []
    for index, row in enumerate(cells):
        for column, cell in zip(names or range(len(row)), row, strict=True):
            if not is_nested(cell):
                raise ValueError(
                    f"X is a table whose cells hold series, but column {column!r} of row {index} "
                    f"holds {cell!r}. Pass only the columns of series."
                )
        channels = [as_frames(cell, index) for cell in row]
        if len(set(lengths := list(map(len, channels)))) > 1:
            raise ValueError(f"Sequence {index} has channels of different lengths: {lengths}.")
        items.append(np.hstack(channels))
    return Layout(items, names if items[0].shape[1] == cells.shape[1] else None)


def values_of(item: SequencesLike) -> Array:
    """Return the values in an array, a series or a table of any library."""
    if hasattr(item, "iloc"):
        return item.to_numpy()
    if column_names(item) is not None and any(map(_TIME_TYPE.match, column_types(item))):
        # Beside numbers, polars would turn times into numbers too, and Arrow would fail.
        columns = (
            item.to_pydict() if hasattr(item, "num_columns") else item.to_dict(as_series=False)
        )
        return np.array(list(columns.values()), dtype=object).T
    return np.asarray(_unmasked(item))


def _unmasked(values: SequencesLike) -> SequencesLike:
    return np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values


def as_frames(item: SequencesLike, index: int) -> Array:
    """Return one sequence as real numbers of shape (n_frames, n_features), uncopied if it can."""
    frames = item if type(item) is np.ndarray and item.dtype != object else _as_array(item, index)
    if frames.ndim == 1:
        frames = frames[:, None]
    if frames.ndim != 2:
        found = f"has shape {frames.shape}" if frames.ndim else f"is {item!r:.60}"
        raise ValueError(f"Sequence {index} {found}; expected an array (n_frames, n_features).")
    if frames.size == 0:
        raise ValueError(f"Sequence {index} is empty: its shape is {frames.shape}.")
    return frames if frames.dtype.kind in "fiub" else _as_numbers(item, frames, index)


def _as_array(item: SequencesLike, index: int) -> Array:
    if isinstance(item, str | bytes) or hasattr(item, "__fspath__") or hasattr(item, "read"):
        raise ValueError(
            f"Sequence {index} is text or a path, not numbers. For audio files, put "
            f"sk_hidden.preprocessing.MFCC() first in a pipeline. {_SYMBOL_ADVICE}"
        )
    try:
        frames = values_of(item)
        # Arrow and polars give a list of lists as an array of arrays.
        if frames.dtype == object and frames.ndim == 1 and len(frames) and np.ndim(frames[0]):
            frames = np.array(frames.tolist())
    except ValueError as error:
        raise ValueError(
            f"Sequence {index} has frames of different widths, or is a pair such as (key, frames)."
        ) from error
    return frames


def _as_numbers(item: SequencesLike, frames: Array, index: int) -> Array:
    """Convert objects, such as pandas' nullable numbers, or name the column that can't be."""
    columns = []
    for place, name in enumerate(column_names(item) or range(frames.shape[1])):
        column = frames[:, place]
        try:
            if column.dtype.kind in "mM":
                raise TypeError("these are times")
            if column.dtype == object:
                column = np.where([is_missing(value) for value in column], np.nan, column)
            columns.append(
                check_array(column, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
            )
        except (TypeError, ValueError, OverflowError) as error:
            advice = f" {_SYMBOL_ADVICE}" if isinstance(column[0], str) else ""
            raise ValueError(
                f"Sequence {index} must hold real numbers, but feature {name!r} has values such "
                f"as {column[0]!r:.60}.{advice}"
            ) from error
    return np.column_stack(columns)
