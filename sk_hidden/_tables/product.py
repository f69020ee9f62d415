"""States that several tables fill, each from its own features."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._data.sequences import Chunk
from .._data.survey import TrainingSet
from .._utils import schema
from .._utils.ragged import offsets_of
from .._utils.typing import Booleans, Floats, Integers
from .protocol import EmissionTable, MixtureTable, TrainableScorer, approximated, bridging, covering


class Factor(NamedTuple):
    features: Integers  # sorted
    table: EmissionTable


def factors_of(table: EmissionTable, n_features: int) -> tuple[Factor, ...]:
    """Return the tables of single families that make up a table, with the features they read."""
    if isinstance(table, ProductEmissions):
        return table.factors
    return (Factor(np.arange(n_features), table),)


def map_factors(
    function: Callable[[Integers, EmissionTable], EmissionTable],
    table: EmissionTable,
    n_features: int,
) -> EmissionTable:
    """Replace each of those tables by ``function(features, table)``."""
    tables = [function(*factor) for factor in factors_of(table, n_features)]
    return table.with_tables(tables) if isinstance(table, ProductEmissions) else tables[0]


@dataclass(frozen=True, eq=False)
class ProductEmissions:
    """Given the state, the factors' features are independent, so that their scores add.

    The factors' statistics differ in shape, so each single value of theirs is a row of ours.
    """

    factors: tuple[Factor, ...]

    @property
    def tables(self) -> list[EmissionTable]:
        return [factor.table for factor in self.factors]

    def with_tables(self, tables: Iterable[EmissionTable]) -> ProductEmissions:
        pairs = zip(self.factors, tables, strict=True)
        return replace(self, factors=tuple(old._replace(table=new) for old, new in pairs))

    @cached_property
    def history(self) -> int:
        return max(table.history for table in self.tables)

    @property
    def lags(self) -> Integers:
        return np.max([table.lags for table in self.tables], axis=0)

    @property
    def pseudo_count(self) -> float:
        return max(table.pseudo_count for table in self.tables)

    @cached_property
    def _shapes(self) -> Integers:
        """The shape of each factor's statistics, (n_factors, 2)."""
        return np.array([table.empty_statistics().shape for table in self.tables])

    @cached_property
    def _first_row(self) -> Integers:
        return offsets_of(self._shapes.prod(axis=1))

    def _rows(self, factor: int, rows: Integers) -> Integers:
        """Return our rows for some of one factor's."""
        width = self._shapes[factor, 1]
        return (self._first_row[factor] + rows[:, None] * width + np.arange(width)).ravel()

    def apart(self, values: Floats | Booleans) -> Iterator[Floats]:
        """Give each factor its share of a value for each row, in the shape of its statistics."""
        return map(np.reshape, np.split(values, self._first_row[1:-1]), self._shapes)

    @staticmethod
    def together(statistics: Iterable[Floats]) -> Floats:
        """Join the factors' statistics into ours."""
        return np.concatenate(list(statistics), axis=None)[:, None]

    def scorer(self, columns: Integers) -> _Scorer:
        scorers = [table.scorer(columns) for table in self.tables]
        rows = [self._rows(factor, scorer.rows) for factor, scorer in enumerate(scorers)]
        return _Scorer([factor.features for factor in self.factors], scorers, np.concatenate(rows))

    def empty_statistics(self) -> Floats:
        return np.zeros((self._first_row[-1], 1))

    def update(self, statistics: Floats) -> ProductEmissions:
        pairs = zip(self.tables, self.apart(statistics), strict=True)
        return self.with_tables(table.update(own) for table, own in pairs)

    def grown(
        self, statistics: Floats, is_fed: Booleans, n_mix: Integers
    ) -> tuple[ProductEmissions, Integers]:
        tables, rows = [], []
        shares = zip(self.tables, self.apart(statistics), self.apart(is_fed), strict=True)
        for factor, (table, own, own_fed) in enumerate(shares):
            origins: Integers = np.arange(len(own))
            if isinstance(table, MixtureTable):
                table, origins = table.grown(own, own_fed[:, 0] > 0, n_mix)
            tables.append(table)
            rows.append(self._rows(factor, origins))
        return self.with_tables(tables), np.concatenate(rows)

    def take(self, columns: Integers) -> ProductEmissions:
        return self.with_tables(table.take(columns) for table in self.tables)

    @classmethod
    def concatenate(cls, tables: Sequence[ProductEmissions]) -> ProductEmissions:
        by_factor = zip(*(table.tables for table in tables), strict=True)
        return tables[0].with_tables(parts[0].concatenate(parts) for parts in by_factor)

    def covering(self, data: TrainingSet) -> ProductEmissions:
        return self.with_tables(
            covering(table, data.of_features(own)) for own, table in self.factors
        )

    def embed(self, chunk: Chunk) -> Floats:
        return np.hstack([table.embed(chunk.of_features(own)) for own, table in self.factors])

    def log_jacobian(self, scale: Floats) -> float:
        return sum(table.log_jacobian(scale[own]) for own, table in self.factors)

    def draw(self, state: int, pasts: Floats, rng: np.random.RandomState) -> Floats:
        frames = np.empty(pasts.shape[::2])
        for own, table in self.factors:
            frames[:, own] = table.draw(state, pasts[..., own], rng)
        return frames

    def pruned(self) -> ProductEmissions:
        return self.with_tables(table.pruned() for table in self.tables)


schema.Schema("factor", Factor, {"features": schema.integers("n_features"), "table": schema.table})
schema.Schema(
    "product-emissions",
    ProductEmissions,
    {"factors": schema.list_of(schema.record(Factor).apart("n_features", "n_symbols"))},
    role="table",
    sizes=lambda table: {
        "n_features": len(_all_features(table)),
        "n_symbols": sum(getattr(factor, "n_symbols", 0) for factor in table.tables),
    },
    checks={
        "each feature has one factor": lambda table: (
            np.sort(_all_features(table)) == np.arange(len(_all_features(table)))
        ).all()
    },
)


def _all_features(table: ProductEmissions) -> Integers:
    return np.concatenate([factor.features for factor in table.factors])


class _Scorer(NamedTuple):
    features: list[Integers]
    scorers: list[TrainableScorer]
    rows: Integers

    def bridging(self) -> _Scorer:
        return self._replace(scorers=[bridging(scorer) for scorer in self.scorers])

    def approximated(self, n_frames: float) -> _Scorer:
        return self._replace(scorers=[approximated(scorer, n_frames) for scorer in self.scorers])

    def score(self, chunk: Chunk) -> Floats:
        pairs = zip(self.scorers, map(chunk.of_features, self.features), strict=True)
        return _total(scorer.score(own) for scorer, own in pairs)

    def evaluate(self, chunk: Chunk) -> tuple[Floats, list[tuple[Chunk, object]]]:
        chunks = list(map(chunk.of_features, self.features))
        found = [scorer.evaluate(own) for scorer, own in zip(self.scorers, chunks, strict=True)]
        memory = [(own, kept) for own, (_, kept) in zip(chunks, found, strict=True)]
        return _total(scores for scores, _ in found), memory

    def gather(
        self, chunk: Chunk, memory: list[tuple[Chunk, object]], posteriors: Floats
    ) -> Floats:
        pairs = zip(self.scorers, memory, strict=True)
        sums = [scorer.gather(own, kept, posteriors) for scorer, (own, kept) in pairs]
        return ProductEmissions.together(sums)


def _total(tables: Iterator[Floats]) -> Floats:
    total = next(tables)
    for scores in tables:
        total += scores
    return total
