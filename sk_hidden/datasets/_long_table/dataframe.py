"""Cutting a long table into sequences."""

from __future__ import annotations

import warnings
from collections.abc import Hashable
from datetime import timedelta
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np

from ..._utils.extras import require
from ..._utils.sklearn import Interval, StrOptions, validate_params
from ..._utils.typing import Array, Booleans, Floats, Integers
from .columns import as_names, check_columns, other_columns, read_feature, read_key, tidy
from .counters import refuse_counters
from .row_order import changes, order_by_time, returning_row, tells_ties_apart
from .times import Clock, find_gaps, read_clock

if TYPE_CHECKING:
    from pandas import DataFrame, Series


@validate_params(
    {
        "label_by_frame": ["boolean"],
        "cut_at_label": ["boolean"],
        "window": [Interval(Integral, 1, None, closed="left"), None],
        "step": [Interval(Integral, 1, None, closed="left"), None],
        "max_interval": [Interval(Real, 0, None, closed="neither"), timedelta, None],
        "on_gap": [StrOptions({"warn", "cut", "ignore"})],
    },
    prefer_skip_nested_validation=True,
)
def from_dataframe(
    table: DataFrame,
    id: Hashable | list[Hashable] | None,
    *,
    time: Hashable | None = None,
    label: Hashable | None = None,
    group: Hashable | None = None,
    features: list[Hashable] | None = None,
    label_by_frame: bool = False,
    cut_at_label: bool = False,
    window: int | None = None,
    step: int | None = None,
    max_interval: float | timedelta | None = None,
    on_gap: str = "warn",
) -> tuple[list[DataFrame], Array | list[Array] | None, Array]:
    """Turn a long table, with one row for each frame, into ``X, y, groups``.

    Sequences come in the order of their ids. Empty rows are skipped. Text loses the spaces
    around it, and is put in Unicode's composed form.

    Parameters
    ----------
    table : pandas or polars DataFrame, or Arrow table
        The rows, in any order if there is a ``time``.
    id : column name, list of column names, or None
        What tells one recording from another. None means that the table is one recording.
    time : column name, default=None
        Orders a recording's rows: numbers, dates, durations or text with only one reading. Rows
        with the same time keep their order, which is reversed if the recording is written
        newest first. Without a time, all rows keep their order.
    label : column name, default=None
        The class. It must not change within a recording, unless the recording is cut.
    group : column name, default=None
        The speaker or subject, for cross-validation by group. By default, the recording.
    features : list of column names, default=None
        By default, all other columns, which must then be numbers, and not counters or clocks.
        A text or category column that is listed here is kept as symbols.
    label_by_frame : bool, default=False
        Return a label for every row, as :class:`~sk_hidden.SequenceTagger` takes them. Labels
        may then change at any row, or be empty.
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
    y : ndarray of shape (n_sequences,), list of ndarray of shape (n_frames,), or None
        Their labels. By frame, an empty one is None.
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
    table = _as_pandas(table)
    if label is None and (cut_at_label or label_by_frame):
        raise ValueError("cut_at_label and label_by_frame need a label column.")
    if step and not window:
        raise ValueError("step needs a window.")
    if time is None and (max_interval or on_gap == "cut"):
        raise ValueError("Finding gaps needs a time column.")
    ids = [] if id is None else as_names(id, table)
    roles = [name for name in (*ids, time, label, group) if name is not None]
    table, names = _select(table, roles, label, features)
    keys = pandas.DataFrame(
        {
            name: read_key(table[name], may_be_empty=label_by_frame and name == label)
            for name in roles
        },
        index=range(len(table)),
    )
    columns = {name: read_feature(table[name], is_named=features is not None) for name in names}

    # From here on, ``opens`` says whether each row is the first of a sequence.
    order, opens, clock = _sort(table, keys, ids, time)
    if features is None:
        refuse_counters(columns, order, opens)
    keys, frames = keys.iloc[order], pandas.DataFrame(columns, index=table.index).iloc[order]
    if group is not None:
        _refuse_change(
            keys[group], opens, keys[ids], "If ids repeat between groups, add it to `id`."
        )
    cuts = np.zeros_like(opens)
    if cut_at_label or (label is not None and window and not label_by_frame):
        cuts = changes(keys[label].factorize()[0])
    elif label is not None and not label_by_frame:
        advice = (
            "To cut a continuous log, pass cut_at_label=True or a window. For SequenceTagger, "
            "pass label_by_frame=True."
        )
        _refuse_change(keys[label], opens, keys[ids], advice)
    if clock is not None and on_gap != "ignore":
        gaps, intervals = find_gaps(clock, opens, max_interval)
        if on_gap == "cut":
            cuts |= gaps
        elif (gaps & ~cuts).any():
            _report_gaps(keys[time], keys[ids], gaps & ~cuts, intervals)

    starts: Integers = np.flatnonzero(opens | cuts)
    stops = np.append(starts[1:], len(table))
    if window:
        starts = _window_starts(starts, stops, window, step or window)
        stops = starts + window
    spans = list(map(slice, starts.tolist(), stops.tolist()))
    X, groups = [frames.iloc[span] for span in spans], keys.iloc[starts]
    groups = _identify(groups[ids if group is None else [group]])
    if label is None:
        return X, None, groups
    labels = _labels(keys[label])
    return X, [labels[span] for span in spans] if label_by_frame else labels[starts], groups


def _as_pandas(table: DataFrame) -> DataFrame:
    table = table.to_pandas() if hasattr(table, "to_pandas") else table
    if not isinstance(table, require("pandas", "pandas").DataFrame):
        raise TypeError(
            f"table must be a pandas DataFrame, not {type(table).__name__}. For a file, pass "
            "pandas.read_csv(path)."
        )
    return table


def _select(
    table: DataFrame, roles: list[Hashable], label: Hashable, features: list[Hashable] | None
) -> tuple[DataFrame, list[Hashable]]:
    """Return the table without its empty rows, and the names of the features."""
    names = [] if features is None else as_names(features, table)
    check_columns(table, [*roles, *names])
    if len(table := tidy(table)) == 0:
        raise ValueError("The table has no rows.")
    if not (names := other_columns(table, roles) if features is None else names):
        raise ValueError(f"No column is left for the features among {list(table.columns)}.")
    if label in names:
        raise ValueError(f"The label column {label!r} cannot also be a feature.")
    return table, names


def _sort(
    table: DataFrame, keys: DataFrame, ids: list[Hashable], time: Hashable | None
) -> tuple[Integers, Booleans, Clock | None]:
    """Return the rows' order, and in that order, where recordings open and the rows' times."""
    recording = np.zeros(len(table), dtype=np.intp)
    if ids:
        recording = keys.groupby(ids, observed=True).ngroup().to_numpy()
    if time is None:
        if (row := returning_row(recording)) is not None:
            raise ValueError(
                f"{_place(keys[ids], row)} comes back in row {table.index[row]}, after other "
                "recordings. If that is a new recording, add to `id` the column that tells them "
                "apart. If it is the same one, give a `time`, or sort the table by `id` with "
                "kind='stable'."
            )
        order: Integers = recording.argsort(kind="stable")
        return order, changes(recording[order]), None

    clock = read_clock(keys[time])
    order, restart, tie = order_by_time(recording, clock.ticks)
    opens, clock = changes(recording[order]), clock._replace(ticks=clock.ticks[order])
    is_new_time = opens | changes(clock.ticks)
    for name in [] if is_new_time.all() else table.columns:
        if name not in keys and tells_ties_apart(table[name].iloc[order], is_new_time):
            raise ValueError(
                f"Each time in {time!r} has a row for each value of {name!r}. If that column "
                f"names what was measured, reshape the table with pivot(columns={name!r}, ...). "
                "If it tells recordings apart, add it to `id`. If it is a finer time, join the two."
            )
    if restart is not None:
        raise ValueError(
            f"Column {time!r} goes back in row {table.index[restart]}, within "
            f"{_place(keys[ids], restart)}, so sorting would interleave two runs of rows. Add to "
            f"`id` a column that tells them apart, such as (table[{time!r}].diff() < 0).cumsum(). "
            "If the clocks went back, give the times their UTC offsets. If the runs are different "
            "measurements, pivot them into columns."
        )
    if tie is not None:
        warnings.warn(
            f"Rows that lie apart in {_place(keys[ids], tie)} have the same {time!r}, such as row "
            f"{table.index[tie]}. They keep their order. If they belong to different recordings, "
            "add to `id` the column that tells them apart.",
            stacklevel=4,
        )
    return order, opens, clock


def _labels(column: Series) -> Array:
    if not column.hasnans:
        return np.array(column.to_numpy())
    return column.astype(object).to_numpy(na_value=None)


def _identify(ids: DataFrame) -> Array:
    if ids.shape[1] == 0:
        return np.zeros(len(ids), dtype=np.intp)
    if ids.shape[1] == 1:
        return np.array(ids.iloc[:, 0].to_numpy())
    return np.array(["/".join(map(str, row)) for row in ids.itertuples(index=False)])


def _place(ids: DataFrame, row: int) -> str:
    return ", ".join(f"{name}={column.iloc[row]}" for name, column in ids.items()) or "the table"


def _refuse_change(column: Series, opens: Booleans, ids: DataFrame, advice: str) -> None:
    inside = changes(column.factorize()[0]) & ~opens
    if inside.any():
        row = int(inside.argmax())
        before, after = column.iloc[row - 1 : row + 1].tolist()
        raise ValueError(
            f"Column {column.name!r} changes from {before!r} to {after!r} within "
            f"{_place(ids, row)}. {advice}"
        )


def _report_gaps(times: Series, ids: DataFrame, gaps: Booleans, intervals: Floats) -> None:
    row = int(np.where(gaps, intervals, 0).argmax())
    warnings.warn(
        f"Column {times.name!r} has {gaps.sum()} gap(s), whose two sides are joined. The longest "
        f"is from {times.iloc[row - 1]} to {times.iloc[row]} in {_place(ids, row)}. Pass "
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
