"""Checking ``X`` for an estimator, against what that estimator saw in ``fit``."""

import warnings
from collections.abc import Sized
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, validate_data

from .._utils.typing import Integers, SequencesLike
from .columns import ColumnRequest, Columns
from .encoding import choose_columns, encode_layout
from .finite import check_pasts, refuse_invalid, trim_blanks
from .labels import TAGGER_ADVICE
from .layouts import Layout, Rows, as_frames, find_layout
from .names import Names, check_names
from .padding import NEVER, PaddingFilter, Runs, Scan, shortest_zero_padding, without_ends
from .sequences import Sequences


class Input(NamedTuple):
    """Checked sequences, and what it takes to line results by frame up with the user's ``X``."""

    sequences: Sequences
    items: SequencesLike  # each sequence as it was given
    n_leading: Integers  # (n_sequences,): frames of padding that were dropped from the start


def check_sequences(
    estimator: BaseEstimator,
    X: SequencesLike,
    *,
    reset: bool,
    y: Sized | None = None,
    allow_nan: bool = False,
    zero_padding: bool = True,
    request: ColumnRequest | None = None,
) -> Sequences:
    """Validate ``X`` for an estimator, as ``validate_data`` does for tables, and drop padding.

    With ``reset``, as in ``fit``, this records the width, the column names, what the rows of a
    2-D ``X`` were, and whether zero frames are padding, which without ``zero_padding`` they
    never are. Otherwise it holds ``X`` to that record. ``y`` is only counted.

    An estimator that takes symbols and counts passes a ``request`` whenever it fits. The result's
    ``columns`` then say how they were coded, and later input is coded in the same way.
    """
    return check_input(
        estimator,
        X,
        reset=reset,
        y=y,
        allow_nan=allow_nan,
        zero_padding=zero_padding,
        request=request,
    ).sequences


def check_input(
    estimator: BaseEstimator,
    X: SequencesLike,
    *,
    reset: bool,
    y: Sized | None = None,
    allow_nan: bool = False,
    zero_padding: bool = True,
    request: ColumnRequest | None = None,
) -> Input:
    """Do as :func:`check_sequences`, and also say where the sequences came from."""
    allow_nan = allow_nan or get_tags(estimator).input_tags.allow_nan
    is_univariate = not reset and estimator.n_features_in_ == 1
    fitted_rows = None if reset else _fitted_rows(estimator)
    layout = find_layout(X, fitted_rows, reset=reset, univariate=is_univariate)
    items, columns = layout.items, None if reset else fitted_columns(estimator)
    if reset and request:
        columns = choose_columns(layout, request)
    if columns:
        if not reset and layout.names is not None and hasattr(estimator, "feature_names_in_"):
            check_names(estimator, layout.names, reset=False)  # before values can be misread
        layout, columns = encode_layout(layout, columns, learn=request is not None)
        allow_nan, zero_padding = True, False  # a code or a count of zero is no padding
    elif isinstance(items, Sequences) and items.columns:
        raise ValueError(f"{type(estimator).__name__} is expecting real numbers, not codes.")
    if layout.rows == "frames":
        sequences = _read_table(estimator, layout, reset, allow_nan)
        n_leading: Integers = np.zeros(len(sequences), dtype=np.intp)
        if reset:
            estimator._zero_padding, estimator._was_padded = NEVER, False
    else:
        sequences = _read_items(estimator, layout, reset)
        sequences, n_leading = _trim_padding(
            estimator, sequences, layout.names, reset, allow_nan, zero_padding
        )
    if y is not None:
        _check_count(sequences, len(y), may_be_stacked=layout.rows is not None)
    if reset:
        estimator._fitted_on_table = sequences.is_table
        estimator._fitted_on_rows = layout.rows == "series"
        _warn_if_ambiguous(sequences)
    if request:
        estimator._columns = columns
    return Input(replace(sequences, columns=columns), items, n_leading)


def fitted_columns(estimator: BaseEstimator) -> Columns | None:
    """Return the columns that an estimator was fitted on, unless all were Gaussian."""
    return getattr(estimator, "_columns", None)


def padding_filter(estimator: BaseEstimator, *, zero_padding: bool = True) -> PaddingFilter:
    """Return what drops from a stream the padding that :func:`check_sequences` would."""
    shortest = _zero_padding(estimator) if zero_padding else NEVER
    return PaddingFilter(estimator.n_features_in_, shortest)


# An estimator that was imported from hmmlearn, or saved by release 0.1, has no record of these.


def was_padded(estimator: BaseEstimator) -> bool:
    """Whether ``fit`` dropped zero frames unevenly.

    They may have been a signal at rest, in which case what they said is now in the lengths.
    """
    return getattr(estimator, "_was_padded", False)


def _zero_padding(estimator: BaseEstimator) -> int:
    return getattr(estimator, "_zero_padding", NEVER)


def _fitted_rows(estimator: BaseEstimator) -> Rows:
    if estimator._fitted_on_table:
        return "frames"
    return "series" if getattr(estimator, "_fitted_on_rows", False) else None


def _check_count(sequences: Sequences, n_labels: int, may_be_stacked: bool) -> None:
    if n_labels == len(sequences):
        return
    if may_be_stacked:
        found = f"{len(sequences)} rows"
        advice = "If X is stacked frames, pass split_sequences(X, lengths) instead."
    else:
        found, advice = f"{len(sequences)} sequences", "Give one for each sequence."
        if n_labels == sequences.lengths.sum():
            advice += f" {TAGGER_ADVICE}"
    raise ValueError(
        f"Found inconsistent numbers of samples: {found} in X and {n_labels} entries in y. {advice}"
    )


def _read_table(
    estimator: BaseEstimator, layout: Layout, reset: bool, allow_nan: bool
) -> Sequences:
    X = layout.items
    if not reset and not estimator._fitted_on_table and not hasattr(X, "nnz"):
        raise ValueError(
            f"{type(estimator).__name__} was fitted on sequences, but X is a single array or "
            "table. If it is one sequence, wrap it in a list: [X]. If its rows are univariate "
            "series, pass X[..., None]."
        )
    options = {"ensure_all_finite": False, "dtype": [np.float64, np.float32]}
    if layout.names is None or hasattr(X, "iloc"):
        if layout.names is not None and X.size:
            as_frames(X[:1], 0)  # names a column that is not numbers
        table = validate_data(estimator, X, reset=reset, **options)
    else:
        table = check_array(as_frames(X, 0), **options)
        _check_columns(estimator, Sequences.from_arrays([table]), layout.names, reset)
    invalid = np.isinf(table) if allow_nan else ~np.isfinite(table)
    if invalid.any():
        index = int(invalid.any(axis=1).argmax())
        refuse_invalid(table[index, None], index, layout.names, allow_nan)
    return replace(Sequences.from_arrays(table[:, None, :]), is_table=True)


def _read_items(estimator: BaseEstimator, layout: Layout, reset: bool) -> Sequences:
    items = layout.items
    if len(items) == 0:
        raise ValueError("X holds no sequences.")
    if isinstance(items, Sequences) and items.columns:
        sequences = items  # of arrays that the encoding made
    elif isinstance(items, Sequences):
        sources = np.fromiter(map(as_frames, items.sources, range(len(items))), dtype=object)
        sequences = replace(items, sources=sources)
    else:
        sequences = Sequences.from_arrays(map(as_frames, items, range(len(items))))
    _check_columns(estimator, sequences, layout.names, reset)
    return sequences


def _check_columns(
    estimator: BaseEstimator, sequences: Sequences, names: Names | None, reset: bool
) -> None:
    # Wrong names say more than a wrong width does, but a mere warning about names says less.
    if by_name := names is not None and hasattr(estimator, "feature_names_in_"):
        check_names(estimator, names, reset=reset)
    widths = [source.shape[1] for source in sequences.sources]
    if reset:
        estimator.n_features_in_ = widths[0]
    expected = estimator.n_features_in_
    if widths.count(expected) < len(widths):
        index = next(index for index, width in enumerate(widths) if width != expected)
        message = (
            f"Sequence {index} has {widths[index]} features, but {type(estimator).__name__} is "
            f"expecting {expected} features as input."
        )
        lengths = sequences.lengths
        if (lengths == (lengths[0] if reset else expected)).all():
            message += " If the arrays are (channels, time), transpose each sequence."
        raise ValueError(message)
    if not by_name:
        check_names(estimator, names, reset=reset)


def _trim_padding(
    estimator: BaseEstimator,
    sequences: Sequences,
    names: Names | None,
    reset: bool,
    allow_nan: bool,
    zero_padding: bool,
) -> tuple[Sequences, Integers]:
    """Return the sequences without padding, and how many frames each lost from its start."""
    find_zeros = zero_padding and (reset or _zero_padding(estimator) != NEVER)
    scan = Scan.of(sequences, find_zeros=find_zeros, allow_nan=allow_nan)
    n_leading: Integers = np.zeros(len(sequences), dtype=np.intp)
    if len(scan.blank) or len(scan.refused):
        sequences = trim_blanks(sequences, scan, names, allow_nan)
        if len(scan.zero):  # their places have moved
            scan = Scan.of(sequences, find_zeros=True, allow_nan=True)
    if sequences.starts.any():
        check_pasts(sequences, names, allow_nan)
    if reset or len(scan.zero):
        zeros = Runs.at(scan.zero, sequences.lengths)
        # Zeros that follow real frames of the same recording are not its start.
        zeros = zeros._replace(leading=zeros.leading * (sequences.starts == 0))
        if reset:
            shortest = shortest_zero_padding(sequences, zeros) if zero_padding else NEVER
            amounts = sum(zeros.at_least(shortest)) if shortest != NEVER else 0
            estimator._zero_padding, estimator._was_padded = shortest, bool(np.ptp(amounts))
        if estimator._zero_padding != NEVER:
            n_leading, n_trailing = zeros.at_least(estimator._zero_padding)
            sequences = without_ends(sequences, n_leading, n_trailing)
    return sequences, n_leading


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
    warnings.warn(message, DataConversionWarning, stacklevel=5)
