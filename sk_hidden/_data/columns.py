"""What each column of a frame holds."""

from typing import Literal, NamedTuple

from .._utils.typing import Array

# Real numbers are standardised before they are modelled. Counts reach a table as they are, and
# symbols as their places in a vocabulary. In every kind, NaN is a value that wasn't observed.
Kind = Literal["real", "count", "symbol"]


class Column(NamedTuple):
    """One feature: what it holds, and the family of densities that models it."""

    family: str = "gaussian"
    kind: Kind = "real"
    symbols: Array | None = None  # the vocabulary; any other symbol gets the code len(symbols)


Columns = tuple[Column, ...]
