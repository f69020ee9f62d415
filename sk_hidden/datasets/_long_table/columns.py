"""Finding a table's columns, and reading them as keys or features."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from ..._utils.extras import require
from ..._utils.typing import Floats

if TYPE_CHECKING:
    from pandas import DataFrame, Series

_LIKE_A_NUMBER = r"\W{0,2}\d[\d\s.,']*(?:[eE][-+]?\d+)?\W{0,2}"  # such as 2,5 or $1,200 or 12 %


def as_names(names: object, table: DataFrame) -> list[Hashable]:
    """Return one column's name, or several, as a list."""
    is_one = not np.iterable(names) or isinstance(names, str)
    if is_one or (isinstance(names, tuple) and names in list(table.columns)):
        return [names]
    return list(names)  # type: ignore[call-overload]


def check_columns(table: DataFrame, names: list[Hashable]) -> None:
    """Make sure that each name is that of exactly one column."""
    columns = list(table.columns)
    for name in names:
        if not isinstance(name, Hashable):
            raise ValueError(f"Expected a column's name, but got a {type(name).__name__}.")
        if name not in columns:
            hint = " Call reset_index() first." if name in table.index.names else ""
            raise ValueError(f"The table has no column {name!r}. Its columns are {columns}.{hint}")
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise ValueError(f"The table has more than one column named {repeated[0]!r}.")


def other_columns(table: DataFrame, roles: list[Hashable]) -> list[Hashable]:
    """Return the columns that are features by default."""
    names = []
    for name in table.columns:
        # pandas gives such a name to a saved index, and to what follows a trailing comma.
        is_unnamed = str(name).startswith("Unnamed: ") or not str(name).strip()
        if name not in roles and not is_unnamed:
            names.append(name)
        elif name not in roles and table[name].notna().any():
            raise ValueError(
                f"Column {name!r} had no header. If it is a saved row number, it would give "
                "the labels away: read the file with index_col=0, or list the `features`."
            )
    return names


def tidy(table: DataFrame) -> DataFrame:
    """Drop the spaces around text, empty the cells that hold nothing else, and skip empty rows."""
    table = table.copy(deep=False)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU" and _needs_stripping(column := table.iloc[:, place]):
            stripped = column.astype(object).map(_strip)
            table.isetitem(place, stripped.astype("category") if dtype == "category" else stripped)
    return table.dropna(how="all")


def _needs_stripping(column: Series) -> bool:
    try:
        return any(isinstance(value, str) and _strip(value) != value for value in column.unique())
    except (TypeError, NotImplementedError):  # cells that hold lists are refused if they are used
        return False


def _strip(value: object) -> object:
    # In one Unicode form too, or the same name from two computers would be two groups.
    return unicodedata.normalize("NFC", value.strip()) or None if isinstance(value, str) else value


def _distinct(column: Series) -> Series:
    """Return the values that occur, each of which must be a single value."""
    try:
        return require("pandas", "pandas").Series(column.dropna().unique(), dtype=object)
    except (TypeError, NotImplementedError) as error:
        raise ValueError(
            f"Column {column.name!r} holds lists or arrays, and not one value in each row. A "
            "table with a whole series in each cell can be given to an estimator as it is."
        ) from error


def read_key(column: Series, *, may_be_empty: bool = False) -> Series:
    """Return an id, time, label or group column."""
    if not may_be_empty and (missing := column.isna().to_numpy()).any():
        raise ValueError(
            f"Column {column.name!r} is empty in {missing.sum()} rows, first in row "
            f"{column.index[missing.argmax()]}. Fill them with fillna, or drop them. (Unless "
            "keep_default_na=False, pandas reads the words None and NA as empty.)"
        )
    if column.dtype == object and len({isinstance(value, str) for value in _distinct(column)}) > 1:
        raise ValueError(
            f"Column {column.name!r} mixes text with other values, so 7 and '7' would be told "
            "apart. Convert it with astype(str), or give pandas.read_csv its dtype."
        )
    return column.reset_index(drop=True)


def read_feature(column: Series, *, is_named: bool) -> Floats | Series:
    """Return a feature as numbers. One that the user named may also be symbols or times."""
    pandas = require("pandas", "pandas")
    if column.dtype.kind in "fiub":
        return column.to_numpy(dtype=float, na_value=np.nan)
    if is_named and column.dtype.kind in "mM":
        origin = pandas.Timestamp(0, tz=column.dt.tz) if column.dtype.kind == "M" else None
        return (column if origin is None else column - origin).dt.total_seconds().to_numpy()
    if is_named and (column.dtype == "category" or _is_text(column)):
        return column.array
    numbers = pandas.to_numeric(column.astype(object), errors="coerce")
    is_text = (numbers.isna() & column.notna()).to_numpy()
    if is_text.any() or numbers.dtype.kind == "c":
        row = is_text.argmax()
        raise ValueError(
            f"Column {column.name!r} holds {column.iloc[row]!r} in row {column.index[row]}, "
            "which is not a real number. If the column is no feature, list the `features`. If it "
            "is symbols, list it there, with astype('category') if most look like numbers. If it "
            "is numbers, see the decimal, thousands and na_values of pandas.read_csv."
        )
    return numbers.to_numpy(dtype=float, na_value=np.nan)


def _is_text(column: Series) -> bool:
    """Whether a column is words, and not numbers among which a few cells went wrong."""
    values = _distinct(column)
    if len(values) == 0 or not all(isinstance(value, str) for value in values):
        return False
    return bool(values.str.fullmatch(_LIKE_A_NUMBER).mean() < 0.5)
