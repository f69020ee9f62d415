"""What each column of a frame holds."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from .._utils.typing import Array, Floats

# Real numbers are standardised before they are modelled. Counts reach a table as they are, and
# symbols as their places in a vocabulary. In every kind, NaN is a value that wasn't observed.
Kind = Literal["real", "count", "symbol"]

# The ``emissions`` parameter: a family's name or "auto", for all columns or for each.
Emissions = str | Sequence[str] | Mapping[Hashable, str]


class Column(NamedTuple):
    """One feature: what it holds, and the family of densities that models it."""

    family: str = "gaussian"
    kind: Kind = "real"
    symbols: Array | None = None  # the vocabulary; any other symbol gets the code len(symbols)

    @property
    def n_symbols(self) -> int:
        return 0 if self.symbols is None else len(self.symbols)


Columns = tuple[Column, ...]


class ColumnRequest(NamedTuple):
    """The families that a user asked for, before the data is seen."""

    emissions: Emissions
    kinds: Mapping[str, Kind]  # what each family that exists reads

    def families(self, names: list[Hashable] | None, n_features: int) -> list[str]:
        """Spell out the request as a family's name, or ``"auto"``, for each column."""
        asked = self.emissions
        if isinstance(asked, str):
            return [asked] * n_features
        if not isinstance(asked, Mapping):
            if len(asked) != n_features:
                raise ValueError(f"emissions has {len(asked)} entries for {n_features} features.")
            return list(asked)
        keys = names or list(range(n_features))
        places = {
            key: place for known in (range(n_features), keys) for place, key in enumerate(known)
        }
        families = ["auto"] * n_features
        for key, family in asked.items():
            if key not in places:
                raise ValueError(f"emissions names the column {key!r}, but X has only {keys}.")
            families[places[key]] = family
        return families

    def column(self, family: str, is_text: bool) -> Column:
        """Return a column of this family, with no vocabulary yet."""
        if family == "auto":
            family = "categorical" if is_text else "gaussian"
        if not isinstance(family, str) or family not in self.kinds:
            raise ValueError(f"emissions must be among {['auto', *self.kinds]}, not {family!r}.")
        return Column(family, self.kinds[family])


def decode(frames: Floats, columns: Columns | None) -> Array:
    """Return frames with their codes turned back into symbols, and their counts as integers.

    A missing or unseen symbol becomes None, and features of different types become objects.
    """
    if columns is None:
        return frames
    parts = [_decoded(values, column) for values, column in zip(frames.T, columns, strict=True)]
    is_mixed = len({part.dtype.kind for part in parts}) > 1
    return np.stack(parts, axis=1, dtype=object if is_mixed else None)


def _decoded(values: Floats, column: Column) -> Array:
    if column.symbols is None:
        is_whole = column.kind == "count" and (values < 2**53).all()
        return values.astype(np.int64) if is_whole else values
    codes = np.nan_to_num(values, nan=column.n_symbols).astype(np.intp)
    if (codes < column.n_symbols).all():
        return column.symbols[codes]
    return np.array([*column.symbols.tolist(), None], dtype=object)[codes]
