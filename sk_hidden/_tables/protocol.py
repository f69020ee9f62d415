"""What a table of scores must offer to be trained and used.

A column is a state for emissions and an arc for transitions. Neither knows about classes.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol, Self

from .._data.sequences import Chunk
from .._utils.typing import Floats, Integers

Size = int | Literal["auto"]


class Settings(NamedTuple):
    """What is asked of a generative model's tables, in the terms of the classifiers' parameters."""

    covariance_type: str = "auto"
    conditioning: float | Literal["auto"] = "auto"
    transitions: str = "fixed"
    shrinkage: float | Literal["auto"] = "auto"
    reg_covar: float = 1e-7

    @classmethod
    def of(cls, estimator: object) -> Self:
        """Read those of an estimator's parameters that it has."""
        return cls(
            **{name: getattr(estimator, name) for name in cls._fields if hasattr(estimator, name)}
        )


class Shapes(NamedTuple):
    """The size of each run of states that a table is to hold: a class, or a recogniser's unit."""

    n_states: Integers
    n_mix: list[Size]
    lags: list[Size] | None  # None where states see no past frame
    is_chain: bool


class Scorer(Protocol):
    """Some columns of a table, ready to score frames. This is what travels to a worker."""

    def score(self, chunk: Chunk) -> Floats:
        """Return C-ordered log scores of shape (n_frames, n_columns)."""


class TrainableScorer(Scorer, Protocol):
    @property
    def rows(self) -> Integers:
        """The rows of the table's statistics that ``gather`` returns."""

    def evaluate(self, chunk: Chunk) -> tuple[Floats, Any]:
        """Return the scores, and whatever ``gather`` needs to remember of them."""

    def gather(self, chunk: Chunk, memory: Any, posteriors: Floats) -> Floats:
        """Sum statistics over the frames, weighted by posteriors shaped like the scores."""


class Table(Protocol):
    @property
    def history(self) -> int:
        """How many earlier frames a score reads."""

    def scorer(self, columns: Integers) -> Scorer:
        """Prepare to score these columns, in this order."""

    def take(self, columns: Integers) -> Self:
        """Return a table of only these columns, which are those of whole classes."""

    @classmethod
    def concatenate(cls, tables: Sequence[Self]) -> Self:
        """Return a table with the columns of one table after those of another."""


class TrainableTable(Table, Protocol):
    """A table that is re-estimated in closed form, from statistics that add up."""

    def scorer(self, columns: Integers) -> TrainableScorer: ...

    def empty_statistics(self) -> Floats:
        """Return zeros of shape (n_rows, n_statistics)."""

    def update(self, statistics: Floats) -> Self:
        """Return the table that these statistics imply."""
