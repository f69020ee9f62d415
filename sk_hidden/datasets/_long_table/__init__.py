"""From a long table, with a row for each frame, to sequences."""

from .dataframe import from_dataframe

__all__ = ["from_dataframe"]
