"""Between symbols and their codes.

A vocabulary is an array of numbers or of text. A symbol that is neither, such as an interval from
``pandas.cut``, goes by the way that it prints.
"""

from numbers import Real

import numpy as np

from .._utils.typing import Array, Floats
from .labels import is_missing

_WIDEST_LOOKUP = 2**21  # room for every Unicode character
_FEW_VALUES = 16  # for these, scanning a vocabulary is quicker than hashing it


def vocabulary_of(values: Array) -> Array:
    """Return the distinct symbols among these values, sorted."""
    if (integers := _small_integers(values)) is not None:
        return np.bincount(integers).nonzero()[0].astype(integers.dtype).view(values.dtype)
    seen = [value for value in set(values.tolist()) if not is_missing(value)]
    if not all(map(_is_number, seen)):
        return np.unique(list(map(_as_text, seen)))
    numbers = np.unique(seen)
    # A gap turns whole numbers into floats, which they need not stay.
    is_whole = (
        numbers.dtype.kind == "f" and (np.abs(numbers) < 2**53).all() and not (numbers % 1).any()
    )
    return numbers.astype(np.int64) if is_whole else numbers


def codes_of(values: Array, symbols: Array) -> Floats:
    """Return each value's place among the symbols: their number if it has none, NaN if missing."""
    is_text, wanted = symbols.dtype.kind == "U", np.arange(len(symbols))
    if is_text and len(values) <= _FEW_VALUES < len(symbols):  # a stream, and a large vocabulary
        wanted = np.flatnonzero(np.isin(symbols, list(map(_as_text, values.tolist()))))
    places = dict(zip(symbols[wanted].tolist(), wanted.tolist(), strict=True))

    def code(value: object) -> float:
        if is_missing(value):
            return np.nan
        return places.get(_as_text(value) if is_text else value, len(symbols))

    if (integers := _small_integers(values)) is not None:
        distinct = vocabulary_of(values)
        keys = distinct.view(integers.dtype)
        lookup = np.empty(int(keys[-1]) + 1)
        lookup[keys] = list(map(code, distinct.tolist()))
        return lookup.take(integers)
    listed = values.tolist()
    codes = {value: code(value) for value in set(listed)}
    return np.fromiter(map(codes.__getitem__, listed), dtype=float, count=len(listed))


def _small_integers(values: Array) -> Array | None:
    """View characters or whole numbers as indices into a short table, if they can be."""
    if values.dtype == np.dtype("U1"):
        return values.view(np.int32)
    if values.dtype.kind in "iu" and values.dtype != np.uint64:
        return values if values.min() >= 0 and values.max() < _WIDEST_LOOKUP else None
    return None


def _is_number(value: object) -> bool:
    return isinstance(value, Real | np.bool_)


def _as_text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
