"""A table of states that emit one column of symbols."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..._data.sequences import Chunk, Sequences
from ..._data.survey import TrainingSet
from ..._utils.jit import kernel
from ..._utils.ragged import by_class, offsets_of
from ..._utils.schema import Schema, floats, list_of, number, record
from ..._utils.typing import Floats, Integers
from ..transitions import pseudo_count_for
from .block import Block, Span, add_counts
from .ngrams import NGrams

# A frame's point is the mix of symbols this near it. A single symbol would make a poor point: a
# state would start as a symbol, and the model as a Markov chain that training can't leave.
_NEIGHBOURS = 2
_MOST_DIMENSIONS = 16
_LEAST_PROBABILITY = 1e-100  # so that no symbol is impossible


@dataclass(frozen=True, eq=False)
class CategoricalEmissions:
    """A ``Block`` of states for each class.

    The statistics have a row for each gram of each block, and a column for each of its states. A
    missing symbol scores zero, and those after it have only the context that follows the gap.
    """

    blocks: tuple[Block, ...]
    log_base: Floats  # (n_symbols + 1,): of each symbol over all classes, then of an unseen one
    strength: float  # how many frames a shorter context is worth

    @classmethod
    def from_probabilities(cls, classes: list[Floats], strength: float) -> CategoricalEmissions:
        """Make states that read no context, from each class's (n_states, n_symbols)."""
        n_symbols = max(own.shape[1] for own in classes)
        blocks = []
        for own in classes:
            listed = np.log(np.maximum(own.T, _LEAST_PROBABILITY))
            backoffs = np.full((1, len(own)), np.log(_LEAST_PROBABILITY))
            grams = NGrams.of_symbols(len(listed))
            blocks.append(
                Block(
                    grams, np.ascontiguousarray(np.vstack([np.zeros(len(own)), listed])), backoffs
                )
            )
        return cls(tuple(blocks), np.full(n_symbols + 1, -np.log(n_symbols + 1)), strength)

    @cached_property
    def first_state(self) -> Integers:
        return offsets_of(np.array([block.n_states for block in self.blocks]))

    @cached_property
    def first_row(self) -> Integers:
        return offsets_of(np.array([len(block.grams) for block in self.blocks]))

    @cached_property
    def _most_states(self) -> int:
        return int(np.diff(self.first_state).max())

    @cached_property
    def lags(self) -> Integers:
        return np.repeat([block.grams.lag for block in self.blocks], np.diff(self.first_state))

    @cached_property
    def history(self) -> int:
        return int(self.lags.max())

    @property
    def n_symbols(self) -> int:
        return len(self.log_base) - 1

    @property
    def pseudo_count(self) -> float:
        return pseudo_count_for(self.strength)

    def _locate(self, states: Integers) -> tuple[Integers, Integers]:
        """Return each state's block, and its place there."""
        owners = self.first_state.searchsorted(states, "right") - 1
        return owners, states - self.first_state[owners]

    def scorer(self, columns: Integers) -> CategoricalScorer:
        parts, rows, n_rows = [], {}, 0
        for owner, span in self._spans(columns):
            block = self.blocks[owner]
            if owner not in rows:
                rows[owner] = slice(n_rows, n_rows + len(block.grams))
                n_rows += len(block.grams)
            parts.append(_Part(block, span, rows[owner]))
        row_ranges = [(self.first_row[owner], self.first_row[owner + 1]) for owner in rows]
        return CategoricalScorer(parts, self.log_base, row_ranges, self._most_states)

    def _spans(self, columns: Integers) -> list[tuple[int, Span]]:
        """Cut the columns into runs of one block's neighbouring states."""
        owners, places = (values.tolist() for values in self._locate(columns))
        starts = [
            column
            for column, (owner, place) in enumerate(zip(owners, places, strict=True))
            if column == 0 or (owner, place - 1) != (owners[column - 1], places[column - 1])
        ]
        return [
            (owners[start], Span(places[start], start, stop - start))
            for start, stop in pairwise([*starts, len(columns)])
        ]

    def empty_statistics(self) -> Floats:
        return np.zeros((self.first_row[-1], self._most_states))

    def implied_statistics(self, n_frames: Floats) -> Floats:
        statistics = self.empty_statistics()
        shares = (
            np.split(statistics, self.first_row[1:-1]),
            np.split(n_frames, self.first_state[1:-1]),
        )
        for block, counts, own in zip(self.blocks, *shares, strict=True):
            counts[:, : block.n_states] = block.shares_of_frames() * own
        return statistics

    def update(self, statistics: Floats) -> CategoricalEmissions:
        base, shares = np.exp(self.log_base), np.split(statistics, self.first_row[1:-1])
        blocks = (
            Block.estimate(block.grams, counts[:, : block.n_states], base, self.strength)
            for block, counts in zip(self.blocks, shares, strict=True)
        )
        return replace(self, blocks=tuple(blocks))

    def take(self, columns: Integers) -> CategoricalEmissions:
        owners, places = self._locate(columns)
        starts = 1 + np.flatnonzero((np.diff(owners) != 0) | (np.diff(places) <= 0))
        runs = np.split(np.arange(len(columns)), starts)
        return replace(
            self, blocks=tuple(self.blocks[owners[run[0]]].take(places[run]) for run in runs)
        )

    @classmethod
    def concatenate(cls, tables: Sequence[CategoricalEmissions]) -> CategoricalEmissions:
        # A vocabulary only grows, and leaves the symbols that it had as they were.
        widest = max(tables, key=lambda table: len(table.log_base))
        return replace(widest, blocks=tuple(block for table in tables for block in table.blocks))

    def with_symbols(self, n_symbols: int) -> CategoricalEmissions:
        """Make room for more symbols, which for now are as likely as an unseen one."""
        return replace(
            self, log_base=np.pad(self.log_base, (0, n_symbols + 1 - len(self.log_base)), "edge")
        )

    def covering(self, data: TrainingSet) -> CategoricalEmissions:
        n_symbols = data.columns[0].n_symbols
        table = self.with_symbols(n_symbols)
        lags = [block.grams.lag for block in self.blocks]
        pairs = zip(self.blocks, index_grams(data, lags), strict=True)
        return replace(
            table,
            blocks=tuple(
                block.listing(block.grams.union(grams), table.log_base) for block, grams in pairs
            ),
        )

    def embed(self, chunk: Chunk) -> Floats:
        # The commonest symbols get a dimension each, and the rest share the last.
        ranks = (-self.log_base.round(9)).argsort(kind="stable").argsort()
        dimensions = np.minimum(ranks, _MOST_DIMENSIONS - 1)
        points = np.zeros((len(chunk.rows), dimensions.max() + 1))
        _count_neighbours(chunk.frames[:, 0].copy(), chunk.offsets, dimensions, points)
        return points

    def log_jacobian(self, scale: Floats) -> float:
        return 0.0

    def symbol_probabilities(self) -> Floats:
        """Return (n_states, n_symbols + 1): those with no context, and last an unseen symbol's."""
        scores = [
            block.next_symbol(state, np.empty(0), self.log_base)
            for block in self.blocks
            for state in range(block.n_states)
        ]
        return softmax(scores, axis=1)

    def next_symbol(self, state: int, past: Floats) -> Floats:
        """Return the log probability of each known symbol after these codes, (n_symbols,)."""
        (owner,), (place,) = self._locate(np.array([state]))
        scores = self.blocks[owner].next_symbol(place, past, self.log_base)[:-1]
        return scores - np.logaddexp.reduce(scores)

    def draw(self, state: int, pasts: Floats, rng: np.random.RandomState) -> Floats:
        if self.n_symbols == 0:  # the feature was never observed
            return np.full((len(pasts), 1), np.nan)
        contexts = pasts[:, max(pasts.shape[1] - self.lags[state], 0) :, 0]
        kinds = np.zeros(len(pasts), dtype=np.intp)
        for codes in contexts.T if len(pasts) > 1 else []:
            kinds = np.unique(kinds * len(self.log_base) + codes, return_inverse=True)[1]
        frames = np.empty((len(pasts), 1))
        for own in by_class(kinds):
            shares = np.exp(self.next_symbol(state, contexts[own[0]]))
            frames[own, 0] = rng.choice(len(shares), len(own), p=shares)
        return frames

    def pruned(self) -> CategoricalEmissions:
        return self


Schema(
    "categorical-emissions",
    CategoricalEmissions,
    {
        "blocks": list_of(record(Block).apart("n_grams", "n_contexts", "n_states")),
        "log_base": floats(None),
        "strength": number,
    },
    role="table",
    sizes=lambda table: {
        "n_states": table.first_state[-1],
        "n_features": 1,
        "n_symbols": table.n_symbols,
    },
    checks={
        "every symbol is in range": lambda table: all(
            block.grams.trie.symbols.max() < table.n_symbols for block in table.blocks
        )
    },
)


def index_grams(data: TrainingSet, lags: list[int]) -> list[NGrams]:
    """List each class's grams. Where labels don't say whose frames are whose, all share a list."""
    n_symbols = data.columns[0].n_symbols

    def found_in(sequences: Sequences, lag: int) -> NGrams:
        if lag == 0 and NGrams.lists_all(n_symbols):
            return NGrams.of_symbols(n_symbols)
        return NGrams.found_in(sequences.pack(lag), lag, n_symbols)

    if data.n_classes != len(lags):
        shared = {lag: found_in(data.sequences, lag) for lag in set(lags)}
        return [shared[lag] for lag in lags]
    classes = by_class(data.labels)
    return [found_in(data.sequences[own], lag) for own, lag in zip(classes, lags, strict=True)]


class _Part(NamedTuple):
    block: Block
    span: Span
    rows: slice  # among those that its scorer gathers


@dataclass(frozen=True, eq=False)
class CategoricalScorer:
    parts: list[_Part]
    log_base: Floats
    row_ranges: list[tuple[int, int]]  # in the table's statistics, of each block that is used
    n_statistics: int

    @cached_property
    def rows(self) -> Integers:
        return np.concatenate([np.arange(*edges) for edges in self.row_ranges])

    def score(self, chunk: Chunk) -> Floats:
        return self.evaluate(chunk)[0]

    def evaluate(self, chunk: Chunk) -> tuple[Floats, list[Integers]]:
        scores = np.empty((len(chunk.rows), sum(part.span.size for part in self.parts)))
        return scores, [
            block.write_scores(chunk, self.log_base, span, scores) for block, span, _ in self.parts
        ]

    def gather(self, chunk: Chunk, memory: list[Integers], posteriors: Floats) -> Floats:
        counts = np.zeros((len(self.rows), self.n_statistics))
        posteriors = np.ascontiguousarray(posteriors, dtype=float)
        for (_, span, rows), matches in zip(self.parts, memory, strict=True):
            add_counts(matches, posteriors, span, counts[rows])
        return counts


@kernel
def _count_neighbours(
    codes: Floats, offsets: Integers, dimensions: Integers, points: Floats
) -> None:
    for sequence in range(len(offsets) - 1):
        first, last = offsets[sequence], offsets[sequence + 1]
        for frame in range(first, last):
            start, stop = max(first, frame - _NEIGHBOURS), min(last, frame + _NEIGHBOURS + 1)
            for neighbour in range(start, stop):
                if codes[neighbour] < len(dimensions):
                    points[frame, dimensions[int(codes[neighbour])]] += 1 / (stop - start)
