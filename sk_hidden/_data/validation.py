"""From the layouts that users bring to :class:`Sequences`. Nothing else knows them."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from .._utils.typing import Array
from .sequences import Sequences

_VALUES_PER_SCAN = 2**17


def check_sequences(
    estimator: BaseEstimator, X: Any, *, reset: bool, y: Any = None, allow_nan: bool = False
) -> Sequences:
    """Validate ``X`` for an estimator, as ``validate_data`` does for tables.

    With ``reset``, as in ``fit``, this records the width, the column names and whether ``X``
    was a plain table; without, it holds ``X`` to them. ``y`` is only counted.
    """
    expects_series = not reset and not estimator._fitted_on_table and estimator.n_features_in_ == 1
    X = _unmasked(X)
    items = _items(X, expects_series)
    if items is None:
        sequences = _read_table(estimator, X, reset, y, allow_nan)
    else:
        sequences = _read_items(estimator, items, reset)
        sequences = _trim_padding(sequences, allow_nan)
        if y is not None and _count(y) != len(sequences):
            raise ValueError(
                f"Found inconsistent numbers of samples: {len(sequences)} sequences in X and "
                f"{_count(y)} entries in y. Give one for each sequence."
            )
    if reset:
        estimator._fitted_on_table = sequences.is_table
        _warn_if_ambiguous(sequences)
    return sequences


def _count(y: Any) -> int:
    return len(y if hasattr(y, "__len__") else np.atleast_1d(y))


def check_labels(y: Any) -> Array:
    """Return class labels as a 1-D array, of the type that they were given in."""
    # scikit-learn would turn pandas' nullable integers and booleans into floats.
    y = column_or_1d(y.to_numpy() if hasattr(y, "to_numpy") else y, warn=True)
    assert_all_finite(y, input_name="y")
    with warnings.catch_warnings():
        # A few examples of many classes is ordinary here, and no sign of a regression target.
        warnings.filterwarnings("ignore", "The number of unique classes")
        try:
            check_classification_targets(y)
        except TypeError as error:
            raise ValueError("y has missing labels, or labels of mixed types.") from error
    return y


def _unmasked(values: Any) -> Any:
    return np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values


def _items(X: Any, expects_series: bool) -> Any:
    """Return the sequences in ``X``, or None where it is for scikit-learn to judge as a table."""
    if isinstance(X, Sequences):
        return X
    if issparse(X) or hasattr(X, "columns"):
        return None
    if isinstance(X, list | tuple):
        # Nested lists of numbers are a table, unless they are ragged or were so in fit.
        is_nested = all(isinstance(row, list | tuple) and row and np.isscalar(row[0]) for row in X)
        if (
            X
            and is_nested
            and len(set(map(len, X))) == 1
            and not (expects_series and len(X[0]) > 1)
        ):
            return None
        return None if X and isinstance(X[0], int | float | np.number) else X
    array = np.asarray(X)
    if array.ndim == 0:
        raise ValueError(f"X must be a list of sequences, not {type(X).__name__}.")
    return array if array.ndim >= 3 or (array.ndim == 1 and array.dtype == object) else None


def _read_table(
    estimator: BaseEstimator, X: Any, reset: bool, y: Any, allow_nan: bool
) -> Sequences:
    if not reset and not estimator._fitted_on_table and not issparse(X):
        raise ValueError(
            f"{type(estimator).__name__} was fitted on sequences, but X is a single array or "
            "table. If it is one sequence, wrap it in a list: [X]. If its rows are univariate "
            "series, pass X[..., None]."
        )
    if hasattr(X, "columns") and X.shape[0] and np.ndim(np.asarray(X[:1]).flat[0]):
        raise ValueError("X is a table whose cells hold sequences. Pass that column alone.")
    table = validate_data(
        estimator, X, reset=reset, ensure_all_finite=False, dtype=[np.float64, np.float32]
    )
    if y is not None and _count(y) != len(table):
        raise ValueError(
            f"Found inconsistent numbers of samples: {len(table)} rows in X and {_count(y)} "
            "entries in y. If X is stacked frames, pass split_sequences(X, lengths) instead."
        )
    invalid = np.isinf(table) if allow_nan else ~np.isfinite(table)
    if invalid.any():
        index = int(invalid.any(axis=1).argmax())
        _refuse_invalid(table[index, None], index, allow_nan)
    return replace(Sequences.from_arrays(table[:, None, :]), is_table=True)


def _read_items(estimator: BaseEstimator, items: Any, reset: bool) -> Sequences:
    if len(items) == 0:
        raise ValueError("X holds no sequences.")
    if isinstance(items, Sequences):
        sources = np.fromiter(map(_as_frames, items.sources, range(len(items))), dtype=object)
        sequences, first = replace(items, sources=sources), sources[0]
    else:
        sequences = Sequences.from_arrays(map(_as_frames, items, range(len(items))))
        first = items[0] if hasattr(items[0], "columns") else sequences.sources[0]
        _check_same_columns(items)
    has_names = hasattr(first, "columns") or hasattr(estimator, "feature_names_in_")
    _check_widths(sequences, estimator, reset, by_name=hasattr(first, "columns"))
    if reset or has_names:  # slow, and otherwise it would only repeat the check of widths
        validate_data(estimator, first, reset=reset, skip_check_array=True)
    return sequences


def _as_frames(item: Any, index: int) -> Array:
    """Return one sequence as real numbers of shape (n_frames, n_features), uncopied if it can."""
    frames = item
    if type(item) is not np.ndarray:
        if isinstance(item, str | bytes) or hasattr(item, "__fspath__"):
            raise ValueError(
                f"Sequence {index} is text or a path, not numbers. For audio files, put "
                "sk_hidden.preprocessing.MFCC() first in a pipeline."
            )
        item = _unmasked(item)
        try:
            frames = item.to_numpy() if hasattr(item, "to_numpy") else np.asarray(item)
        except ValueError as error:
            raise ValueError(f"Sequence {index} has frames of different widths.") from error
    if frames.ndim == 1:
        frames = frames[:, None]
    if frames.ndim != 2:
        raise ValueError(
            f"Sequence {index} has shape {frames.shape}; expected (n_frames, n_features)."
        )
    if frames.size == 0:
        raise ValueError(f"Sequence {index} is empty: its shape is {frames.shape}.")
    if frames.dtype.kind in "fiub":
        return frames
    try:
        return check_array(
            item if hasattr(item, "columns") else frames, dtype=np.float64, ensure_all_finite=False
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"Sequence {index} must hold real numbers: {error}") from error


def _check_same_columns(items: Any) -> None:
    first = None
    for index, item in enumerate(items):
        columns = getattr(item, "columns", None)
        if columns is None or columns is first:
            continue
        if first is None:
            first, names = columns, list(columns)
        elif (others := np.asarray(columns).tolist()) != names:
            raise ValueError(
                f"Sequence {index} has the columns {others}, but those before it have {names}. "
                "All need the same columns in the same order."
            )


def _check_widths(
    sequences: Sequences, estimator: BaseEstimator, reset: bool, by_name: bool
) -> None:
    widths = [source.shape[1] for source in sequences.sources]
    # Named columns get a better message from validate_data, which lists the names.
    by_name = by_name and hasattr(estimator, "feature_names_in_")
    expected = widths[0] if reset or by_name else estimator.n_features_in_
    if widths.count(expected) == len(widths):
        return
    index = next(index for index, width in enumerate(widths) if width != expected)
    message = (
        f"Sequence {index} has {widths[index]} features, but {type(estimator).__name__} is "
        f"expecting {expected} features as input."
    )
    lengths = sequences.lengths
    if (lengths == (lengths[0] if reset else expected)).all():
        message += " If the arrays are (channels, time), transpose each sequence."
    raise ValueError(message)


def _trim_padding(sequences: Sequences, allow_nan: bool) -> Sequences:
    """Drop trailing all-NaN frames, and refuse any other value that isn't finite."""
    stops = sequences.stops.copy()
    max_frames = max(1, _VALUES_PER_SCAN // sequences.n_features)
    suspects = {
        (batch.start, batch.stop)
        for batch, piece in sequences.walk(max_frames)
        if not np.isfinite(np.concatenate(list(piece))).all()
    }
    for first, last in sorted(suspects):
        for index in range(first, last):
            frames = sequences[index]
            real = np.flatnonzero(~np.isnan(frames).all(axis=1))
            if len(real) == 0:
                raise ValueError(
                    f"Sequence {index} is empty: it holds only NaN, which not even Interpolate "
                    "can fill."
                )
            stops[index] -= len(frames) - real[-1] - 1
            _refuse_invalid(frames[: real[-1] + 1], index, allow_nan)
    # The frames before a view are read too, so they must be as sound as its own.
    if sequences.starts.any():
        _check_pasts(sequences, allow_nan)
    return replace(sequences, stops=stops)


def _check_pasts(sequences: Sequences, allow_nan: bool) -> None:
    checked: dict[int, int] = {}
    for index, (source, start) in enumerate(zip(sequences.sources, sequences.starts, strict=True)):
        done = checked.get(id(source), 0)
        if start > done:
            _refuse_invalid(source[done:start], index, allow_nan, first_frame=done - start)
            checked[id(source)] = start


def _refuse_invalid(frames: Array, index: int, allow_nan: bool, first_frame: int = 0) -> None:
    invalid = np.isinf(frames) if allow_nan else ~np.isfinite(frames)
    if not invalid.any():
        return
    frame, feature = np.argwhere(invalid)[0]
    where = f"at frame {first_frame + frame}, feature {feature}"
    if np.isnan(frames[frame, feature]):
        raise ValueError(
            f"Sequence {index} contains NaN {where}. Fill gaps with "
            "sk_hidden.preprocessing.Interpolate, which leaves only those longer than its "
            "max_gap, and features with no value at all."
        )
    raise ValueError(f"Sequence {index} contains infinity {where}.")


def _warn_if_ambiguous(sequences: Sequences) -> None:
    longest = sequences.lengths.max()
    if sequences.is_table:
        message = (
            "X is a plain 2-D table, so each row is read as a sequence of one frame. If the "
            "rows are univariate series, pass X[..., None]."
        )
    elif sequences.n_features > max(3 * longest, 15) and sequences.lengths.min() == longest:
        message = (
            f"Every sequence has {longest} frames of {sequences.n_features} features. If the "
            "arrays are (channels, time), transpose each sequence."
        )
    else:
        return
    warnings.warn(message, DataConversionWarning, stacklevel=4)
