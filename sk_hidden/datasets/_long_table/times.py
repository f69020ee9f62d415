"""Reading a column of times, and finding the gaps in it."""

from __future__ import annotations

import re
from collections.abc import Hashable
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..._utils.extras import require
from ..._utils.typing import Array, Booleans, Floats

if TYPE_CHECKING:
    from pandas import Series

_GAP = 1.5  # times the usual step: half-way to one lost row
_DURATION = r"(?:\d+ days? )?\d{1,3}:\d\d:\d\d(?:\.\d+)?"
_TWELVE_HOURS = r"(?i)\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?[ap]m"
_SHORT_DATE = r"^(\d\d?)[-./](\d\d?)[-./](\d{4}|\d\d)\b,?"
_DATE_ORDERS = ["%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"]
# Times as file names, and as web servers' logs, spell them. pandas takes 10-00-01 for a time zone.
_RESPELLINGS = {
    r"(\d)[ _T](\d\d)-(\d\d)-(\d\d)$": r"\1 \2:\3:\4",
    r"^(\d\d)/([A-Za-z]{3})/(\d{4}):": r"\1 \2 \3 ",
}
_YEAR_FIRST = r"\d{4}[-./]\d\d?[-./]\d\d?\b.*"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH_BY_NAME = rf"(?i)(?=.*{_MONTH})(?=.*(?<![-+.:\d])\d{{4}}\b|.*{_MONTH}\w*-\d{{4}}\b).*"


class Clock(NamedTuple):
    """A column of times, as numbers."""

    name: Hashable
    ticks: Array  # (n_rows,): integers unless the column had fractions, so that order is exact
    ticks_per_second: float | None  # None for plain numbers, whose unit is unknown


def read_clock(column: Series) -> Clock:
    """Read numbers, dates, durations, or text that can only mean one of them."""
    column = column.infer_objects()
    if isinstance(column.dtype, require("pandas", "pandas").PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind not in "iufmM":
        column = _parse(column.astype(str))
    if column.dtype.kind in "mM":
        # In the column's own unit, since nanoseconds span only 292 years.
        elapsed = column - column.min()
        unit = elapsed.dt.unit
        ticks = elapsed.to_numpy(dtype=f"m8[{unit}]").astype(np.int64)
        return Clock(column.name, ticks, float(np.timedelta64(1, "s") / np.timedelta64(1, unit)))
    if column.dtype.kind != "f":
        return Clock(column.name, column.to_numpy(dtype=np.int64), None)
    if np.isinf(column).any():
        raise ValueError(f"Column {column.name!r} holds infinity, which is not a time.")
    return Clock(
        column.name, column.to_numpy(dtype=getattr(column.dtype, "numpy_dtype", None)), None
    )


def _parse(text: Series) -> Series:
    pandas, first = require("pandas", "pandas"), text.iloc[0]
    if pandas.notna(pandas.to_numeric(first, errors="coerce")):
        times = pandas.to_numeric(text, errors="coerce")
    elif re.fullmatch(_DURATION, first):
        times = _within_a_day(pandas.to_timedelta(text, errors="coerce"))
    elif re.fullmatch(_TWELVE_HOURS, first):
        times = _within_a_day(_parse_dates("1970-01-01 " + text) - pandas.Timestamp(0, tz="UTC"))
    else:
        dates = _year_first(text) if re.match(_SHORT_DATE, first) else text
        for spelling, usual in _RESPELLINGS.items():
            if re.search(spelling, first):
                dates = dates.str.replace(spelling, usual, regex=True)
        times = _parse_dates(dates)
    if times.isna().any():
        raise _unreadable(text, times.isna(), "is not a number, nor a time with only one reading")
    return times


def _within_a_day(times: Series) -> Series:
    if (times.diff().abs() > timedelta(hours=23)).any() and times.max() < timedelta(days=1):
        raise ValueError(f"Column {times.name!r} passes midnight. Add the date to its times.")
    return times


def _parse_dates(text: Series) -> Series:
    pandas = require("pandas", "pandas")
    dates = pandas.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    if dates.notna().all():
        return dates
    if not (is_clear := text.str.fullmatch(_YEAR_FIRST)).all():
        # As objects, since Arrow's regular expressions cannot look ahead.
        text = text.where(is_clear | text.astype(object).str.fullmatch(_MONTH_BY_NAME))
    if text.isna().any():
        return text
    # One format for all rows is many times as fast, where there is one.
    for format in (pandas.tseries.api.guess_datetime_format(text.iloc[0]), "mixed"):
        dates = pandas.to_datetime(text, format=format or "mixed", utc=True, errors="coerce")
        if dates.notna().all():
            break
    return dates


def _year_first(text: Series) -> Series:
    """Rewrite dates such as 25/03/2024, if only one order of day, month and year fits them all."""
    pandas, parts = require("pandas", "pandas"), text.str.extract(_SHORT_DATE + "(.*)")
    days = parts[0] + " " + parts[1] + " " + parts[2]
    distinct = pandas.Index(days.dropna().unique())
    readings = [pandas.to_datetime(distinct, format=way, errors="coerce") for way in _DATE_ORDERS]
    possible = {tuple(dates.strftime("%Y-%m-%d")) for dates in readings if not dates.hasnans}
    if len(possible) != 1:
        raise _unreadable(text, text.notna(), "could have the year, the day or the month first")
    return (days.map(dict(zip(distinct, possible.pop(), strict=True))) + parts[3]).rename(text.name)


def _unreadable(text: Series, is_faulty: Series, problem: str) -> ValueError:
    return ValueError(
        f"Column {text.name!r} holds {text[is_faulty].iloc[0]!r}, which {problem}. Convert the "
        "column with pandas.to_datetime(column, format=...), to_timedelta or to_numeric."
    )


def find_gaps(
    clock: Clock, opens: Booleans, max_interval: float | timedelta | None
) -> tuple[Booleans, Floats]:
    """Mark each row that follows a gap in its recording, and give every row's interval."""
    if isinstance(max_interval, timedelta):
        if clock.ticks_per_second is None:
            raise ValueError(
                f"Column {clock.name!r} holds plain numbers, whose unit is unknown. Give "
                "max_interval as a number in that unit."
            )
        max_interval = max_interval.total_seconds()
    ticks = clock.ticks.astype(float) if clock.ticks.dtype.kind == "f" else clock.ticks
    intervals = np.diff(ticks, prepend=ticks[0]) / (clock.ticks_per_second or 1.0)
    if max_interval is None:
        steps = require("pandas", "pandas").Series(intervals).where((intervals > 0) & ~opens)
        limit = _GAP * steps.groupby(opens.cumsum()).transform("median").to_numpy()
    else:
        # 0.8 - 0.7 is no more than 0.1, nor is it when both are counted from 1970.
        rounding = np.spacing(abs(clock.ticks).max()) if clock.ticks.dtype.kind == "f" else 0.0
        limit = max_interval * (1 + 1e-9) + float(rounding)
    return (intervals > limit) & ~opens, intervals
