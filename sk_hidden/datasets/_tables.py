"""From a long table, with a row for each frame, to sequences."""

import warnings
from collections import Counter
from collections.abc import Hashable
from datetime import timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._utils.extras import require
from .._utils.sklearn import Interval, StrOptions, validate_params
from .._utils.typing import Array, Booleans, Floats, Integers

_GAP = 1.5  # times the usual step: half-way to one lost row


@validate_params(
    {
        "cut_at_label": ["boolean"],
        "window": [Interval(Integral, 1, None, closed="left"), None],
        "step": [Interval(Integral, 1, None, closed="left"), None],
        "max_interval": [Interval(Real, 0, None, closed="neither"), timedelta, None],
        "on_gap": [StrOptions({"warn", "cut", "ignore"})],
    },
    prefer_skip_nested_validation=True,
)
def from_dataframe(
    table: Any,
    id: Hashable | list[Hashable] | None,
    *,
    time: Hashable | None = None,
    label: Hashable | None = None,
    group: Hashable | None = None,
    features: list[Hashable] | None = None,
    cut_at_label: bool = False,
    window: int | None = None,
    step: int | None = None,
    max_interval: float | timedelta | None = None,
    on_gap: str = "warn",
) -> tuple[list[Any], Array | None, Array]:
    """Turn a long table, with one row for each frame, into ``X, y, groups``.

    Sequences come in the order of their ids. Empty rows are skipped, and spaces around text
    are dropped.

    Parameters
    ----------
    table : pandas.DataFrame
        The rows, in any order if there is a ``time``.
    id : column name, list of column names, or None
        What tells one recording from another. None means that the table is one recording.
    time : column name, default=None
        Orders a recording's rows: numbers, dates, durations or ISO 8601 text. Rows with the same
        time, or all rows if there is no such column, keep their order.
    label : column name, default=None
        The class. It must not change within a recording, unless the recording is cut.
    group : column name, default=None
        The speaker or subject, for cross-validation by group. By default, the recording.
    features : list of column names, default=None
        By default, all other columns.
    cut_at_label : bool, default=False
        Start a new sequence wherever the label changes.
    window : int, default=None
        Cut into windows of this many rows. None spans a change of label, and the rows left
        over at the end of a stretch are not used.
    step : int, default=None
        The rows from one window's start to the next. By default, ``window``.
    max_interval : float or timedelta, default=None
        A longer time between rows is a gap. It is in the time column's unit, or in seconds for
        dates, which alone take a timedelta. By default, 1.5 times the recording's median
        interval.
    on_gap : {"warn", "cut", "ignore"}, default="warn"
        Report gaps, start a new sequence after each, or do neither.

    Returns
    -------
    X : list of DataFrame of shape (n_frames, n_features)
        The sequences. Their rows keep the table's index.
    y : ndarray of shape (n_sequences,) or None
        Their labels.
    groups : ndarray of shape (n_sequences,)
        Their groups, or else their recordings' ids, joined by ``/`` if there are several.

    Examples
    --------
    >>> import pandas as pd
    >>> from sk_hidden.datasets import from_dataframe
    >>> log = pd.DataFrame({
    ...     "take": [1, 1, 1, 2, 2],
    ...     "t": [2, 1, 0, 0, 1],
    ...     "move": ["up", "up", "up", "down", "down"],
    ...     "height": [0.9, 0.5, 0.1, 0.8, 0.2],
    ... })
    >>> X, y, groups = from_dataframe(log, "take", time="t", label="move")
    >>> X[0]["height"].tolist(), y.tolist()
    ([0.1, 0.5, 0.9], ['up', 'down'])
    """
    pandas = require("pandas", "pandas")
    if not isinstance(table, pandas.DataFrame):
        raise TypeError(
            f"table must be a pandas DataFrame, not {type(table).__name__}. For a file, pass "
            "pandas.read_csv(path)."
        )
    _check_options(time, label, cut_at_label, window, step, max_interval, on_gap)
    ids = [] if id is None else id if isinstance(id, list) else [id]
    roles = [name for name in (*ids, time, label, group) if name is not None]
    table = _tidy(table).dropna(how="all")
    names = _feature_names(table, roles, features)
    if label in names:
        raise ValueError(f"The label column {label!r} cannot also be a feature.")
    keys = pandas.DataFrame({name: _key(table[name]) for name in roles}, index=range(len(table)))
    frames = pandas.DataFrame({name: _numbers(table[name]) for name in names}, index=table.index)

    recording = np.zeros(len(table), dtype=np.intp)
    if ids:
        recording = keys.groupby(ids, observed=True).ngroup().to_numpy()
    ticks, ticks_per_unit = (np.arange(len(table)), 1.0) if time is None else _clock(keys[time])
    order = np.lexsort([ticks, recording])
    keys, frames, recording = keys.iloc[order], frames.iloc[order], recording[order]

    opens = _changes(recording)  # whether each row is the first of a sequence
    if group is not None:
        _refuse_change(keys, group, opens, ids, "If ids repeat between groups, add it to `id`.")
    if label is not None and (cut_at_label or window):
        opens = opens | _changes(keys[label].to_numpy())
    elif label is not None:
        advice = "To cut a continuous log, pass cut_at_label=True or a window."
        _refuse_change(keys, label, opens, ids, advice)
    if time is not None and on_gap != "ignore":
        intervals = np.diff(ticks[order], prepend=ticks[order[0]]) / ticks_per_unit
        gaps = _find_gaps(intervals, recording, _gap_limit(max_interval, keys[time])) & ~opens
        if on_gap == "cut":
            opens = opens | gaps
        elif gaps.any():
            _report_gaps(keys, time, ids, gaps, intervals)

    starts: Integers = np.flatnonzero(opens)
    stops = np.append(starts[1:], len(table))
    if window:
        starts = _window_starts(starts, stops, window, step or window)
        stops = starts + window
    X = [frames.iloc[start:stop] for start, stop in zip(starts, stops, strict=True)]
    heads = keys.iloc[starts]
    y = None if label is None else np.array(heads[label].to_numpy())
    return X, y, _identify(heads, ids if group is None else [group])


def _check_options(
    time: Any,
    label: Any,
    cut_at_label: bool,
    window: Any,
    step: Any,
    max_interval: Any,
    on_gap: str,
) -> None:
    if cut_at_label and label is None:
        raise ValueError("cut_at_label needs a label column.")
    if step and not window:
        raise ValueError("step needs a window.")
    if time is None and (max_interval or on_gap == "cut"):
        raise ValueError("Finding gaps needs a time column.")


def _feature_names(table: Any, roles: list[Any], features: list[Any] | None) -> list[Any]:
    columns = list(table.columns)
    if isinstance(features, str):
        features = [features]
    for name in [*roles, *([] if features is None else features)]:
        if name not in columns:
            hint = " Call reset_index() first." if name in table.index.names else ""
            raise ValueError(f"The table has no column {name!r}. Its columns are {columns}.{hint}")
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise ValueError(f"The table has more than one column named {repeated[0]!r}.")
    if len(table) == 0:
        raise ValueError("The table has no rows.")
    if features is None:
        # pandas gives this name to a saved index, and to what follows a trailing comma.
        unnamed = [name for name in columns if str(name).startswith("Unnamed: ")]
        features = [name for name in columns if name not in roles and name not in unnamed]
        for name in unnamed:
            if name not in roles and table[name].notna().any():
                raise ValueError(
                    f"Column {name!r} had no header. If it is a saved row number, it would give "
                    "the labels away: read the file with index_col=0, or list the `features`."
                )
    if len(features) == 0:
        raise ValueError(f"No column is left for the features among {columns}.")
    return list(features)


def _tidy(table: Any) -> Any:
    """Drop the spaces around text, and empty the cells that hold nothing else."""
    table = table.copy(deep=False)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            table.isetitem(place, table.iloc[:, place].map(_strip))
    return table


def _strip(value: Any) -> Any:
    return value.strip() or None if isinstance(value, str) else value


def _key(column: Any) -> Any:
    """Return an id, time, label or group column, which no row may lack."""
    if (missing := column.isna().to_numpy()).any():
        raise ValueError(
            f"Column {column.name!r} is empty in {missing.sum()} rows, first in row "
            f"{column.index[missing.argmax()]}. Fill them with fillna, or drop them. (Unless "
            "keep_default_na=False, pandas reads the words None and NA as empty.)"
        )
    if column.dtype == object and len({isinstance(value, str) for value in column.unique()}) > 1:
        raise ValueError(
            f"Column {column.name!r} mixes text with other values, so 7 and '7' would be told "
            "apart. Convert it with astype(str), or give pandas.read_csv its dtype."
        )
    return column.reset_index(drop=True)


def _numbers(column: Any) -> Floats:
    numbers = column
    if column.dtype.kind not in "fiub":
        numbers = require("pandas", "pandas").to_numeric(column.astype(object), errors="coerce")
        is_text = (numbers.isna() & column.notna()).to_numpy()
        if is_text.any() or numbers.dtype.kind == "c":
            row = is_text.argmax()
            raise ValueError(
                f"Column {column.name!r} holds {column.iloc[row]!r} in row {column.index[row]}, "
                "which is not a real number. If the column is no feature, list the `features`. "
                "If it is one, see the decimal, thousands and na_values of pandas.read_csv."
            )
    return numbers.to_numpy(dtype=float, na_value=np.nan)


def _clock(column: Any) -> tuple[Array, float]:
    """Return times as numbers, and how many of them make a second or the column's own unit."""
    pandas = require("pandas", "pandas")
    column = column.infer_objects()
    if column.dtype.kind in "iuf":
        if np.isinf(column).any():
            raise ValueError(f"Column {column.name!r} holds infinity, which is not a time.")
        return column.to_numpy(dtype=float if column.dtype.kind == "f" else np.int64), 1.0
    if column.dtype.kind not in "mM":
        text = column.astype(str)
        column = pandas.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        if column.isna().any():
            raise ValueError(
                f"Column {column.name!r} holds {text[column.isna()].iloc[0]!r}, which is neither "
                "a number nor an ISO 8601 date, so its order is unknown. Convert the column with "
                "pandas.to_datetime(column, format=...), to_timedelta or to_numeric."
            )
    return (column - column.min()).to_numpy(dtype="m8[ns]").astype(np.int64), 1e9


def _changes(values: Array) -> Booleans:
    return np.append(True, values[1:] != values[:-1])


def _identify(keys: Any, names: list[Any]) -> Array:
    if not names:
        return np.zeros(len(keys), dtype=np.intp)
    if len(names) == 1:
        return np.array(keys[names[0]].to_numpy())
    return np.array(["/".join(map(str, row)) for row in keys[names].itertuples(index=False)])


def _place(keys: Any, ids: list[Any], row: int) -> str:
    return ", ".join(f"{name}={keys[name].iloc[row]}" for name in ids) or "the table"


def _refuse_change(keys: Any, name: Any, opens: Booleans, ids: list[Any], advice: str) -> None:
    inside = _changes(keys[name].to_numpy()) & ~opens
    if inside.any():
        row = int(inside.argmax())
        before, after = keys[name].iloc[row - 1 : row + 1].tolist()
        raise ValueError(
            f"Column {name!r} changes from {before!r} to {after!r} within "
            f"{_place(keys, ids, row)}. {advice}"
        )


def _gap_limit(max_interval: Any, times: Any) -> float | None:
    """Return ``max_interval`` in the clock's unit, with room for the rounding of the times."""
    times = times.infer_objects()
    if isinstance(max_interval, timedelta):
        if times.dtype.kind in "iuf":
            raise ValueError(
                f"Column {times.name!r} holds plain numbers, whose unit is unknown. Give "
                "max_interval as a number in that unit."
            )
        max_interval = max_interval.total_seconds()
    if max_interval is None:
        return None
    # 0.8 - 0.7 is no more than 0.1, nor is it when both are counted from 1970.
    rounding = np.spacing(np.abs(times.to_numpy()).max()) if times.dtype.kind == "f" else 0.0
    return max_interval * (1 + 1e-9) + float(rounding)


def _find_gaps(intervals: Floats, recording: Integers, limit: float | None) -> Booleans:
    """Mark each row that follows a gap."""
    if limit is not None:
        return intervals > limit
    steps = (
        require("pandas", "pandas").Series(intervals).where((intervals > 0) & ~_changes(recording))
    )
    return intervals > _GAP * steps.groupby(recording).transform("median").to_numpy()


def _report_gaps(keys: Any, time: Any, ids: list[Any], gaps: Booleans, intervals: Floats) -> None:
    row = int(np.where(gaps, intervals, 0).argmax())
    warnings.warn(
        f"Column {time!r} has {gaps.sum()} gap(s), whose two sides are joined. The longest is from "
        f"{keys[time].iloc[row - 1]} to {keys[time].iloc[row]} in {_place(keys, ids, row)}. Pass "
        "on_gap='cut' to start a new sequence after each, or a larger max_interval.",
        stacklevel=4,
    )


def _window_starts(starts: Integers, stops: Integers, window: int, step: int) -> Integers:
    too_short = stops - starts < window
    if too_short.all():
        raise ValueError(
            f"window={window} is longer than every stretch: the longest has "
            f"{(stops - starts).max()} rows."
        )
    if too_short.any():
        warnings.warn(
            f"Left out {too_short.sum()} of {len(starts)} stretches, which have fewer rows than "
            f"window={window}.",
            stacklevel=4,
        )
    spans = zip(starts, stops, strict=True)
    return np.concatenate([np.arange(start, stop - window + 1, step) for start, stop in spans])
