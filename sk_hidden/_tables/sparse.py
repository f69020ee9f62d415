"""Tables that have room only for what they have met."""

from typing import Protocol, Self, runtime_checkable

from .._data.survey import TrainingSet
from .protocol import EmissionTable


@runtime_checkable
class SparseTable(EmissionTable, Protocol):
    def covering(self, data: TrainingSet) -> Self:
        """Return a table that scores this data as before, and that can learn all of it."""


def covering(table: EmissionTable, data: TrainingSet) -> EmissionTable:
    """Prepare any fitted table to be trained further, on other data."""
    return table.covering(data) if isinstance(table, SparseTable) else table
