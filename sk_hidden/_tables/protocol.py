"""What a table of scores must offer to be trained and used.

A column is a state for emissions and an arc for transitions. Neither knows about classes.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeVar, runtime_checkable

import numpy as np

from .._data.columns import Kind
from .._data.sequences import Chunk
from .._data.survey import TrainingSet
from .._utils.typing import Booleans, Floats, Integers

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


ScorerT = TypeVar("ScorerT", bound=Scorer)


@runtime_checkable
class Bridgeable(Protocol):
    def bridging(self) -> Self:
        """Return a scorer that estimates a missing past: no density, but a better classifier."""


def bridging(scorer: ScorerT) -> ScorerT:
    return scorer.bridging() if isinstance(scorer, Bridgeable) else scorer


def approximated(scorer: ScorerT, n_frames: float) -> ScorerT:
    """Return a scorer that is good to about 1e-4, if on so many frames that saves time.

    A scorer offers one through a method of this name. Others are always exact.
    """
    return scorer.approximated(n_frames) if hasattr(scorer, "approximated") else scorer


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


class EmissionTable(TrainableTable, Protocol):
    """The states of a generative model: a density over frames in each.

    Statistics add up over sequences, and the total less those of some sequences gives the table
    that the others would give, though rounding may leave a sum slightly under zero.
    """

    @property
    def lags(self) -> Integers:
        """How far back each state reads, (n_states,)."""

    @property
    def pseudo_count(self) -> float:
        """The count that keeps an arc between these states alive; zero if nothing is smoothed."""

    def embed(self, chunk: Chunk) -> Floats:
        """Return a point for each frame. Clusters of points are an ergodic model's first states."""

    def log_jacobian(self, scale: Floats) -> float:
        """Return what turns the score of a frame that was divided by ``scale`` into its own."""

    def draw(self, state: int, pasts: Floats, rng: np.random.RandomState) -> Floats:
        """Draw a frame to follow each of several pasts, (n_draws, n_earlier, n_features)."""

    def pruned(self) -> Self:
        """Drop whatever training left unused."""


EmissionsT = TypeVar("EmissionsT", bound=EmissionTable)


@runtime_checkable
class MixtureTable(EmissionTable, Protocol):
    """States that can grow, by splitting their components."""

    def grown(self, statistics: Floats, is_fed: Booleans, n_mix: Integers) -> tuple[Self, Integers]:
        """Split toward ``n_mix`` for each state, trusting only the statistics' rows that were fed.

        Also return, for each row of the new table's statistics, an old row that can stand in.
        """


@runtime_checkable
class SparseTable(EmissionTable, Protocol):
    """States that have room only for what they have met."""

    def covering(self, data: TrainingSet) -> Self:
        """Return a table that scores this data as before, and that can learn all of it."""


def covering(table: EmissionTable, data: TrainingSet) -> EmissionTable:
    """Prepare any fitted table to be trained further, on other data."""
    return table.covering(data) if isinstance(table, SparseTable) else table


class Family(NamedTuple):
    """A kind of density that states can hold. ``families.py`` lists them by name."""

    table: type[EmissionTable]
    reads: Kind  # which also settles how its features are checked and scaled
    is_joint: bool  # whether one table models all its features, or each has a table to itself
    # Returns untrained states, and the mixture size that each should reach. The last argument is
    # None, or a fitted table of the family, on whose terms the new states must be scored.
    plan: Callable[[TrainingSet, Shapes, Settings, Any], tuple[EmissionTable, Integers]]
