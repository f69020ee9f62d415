"""An index of the runs of symbols that occur in some sequences."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.jit import inner_loop
from ..._utils.schema import Schema, array, integer
from ..._utils.typing import Integers

SYMBOL_BITS = 32
ROOT = 0  # the empty gram; as the result of a search, it means that there is no such gram
_MOST_SYMBOLS_ALWAYS_LISTED = 1024
_FLAGS_PER_KEY = 8  # up to this, marking keys in a dense array is quicker than sorting them


class Trie(NamedTuple):
    """What a kernel needs to follow a sequence through the grams."""

    symbols: Integers  # (n_grams,): the last symbol of each
    suffixes: Integers  # (n_grams,): each without its first symbol
    first_child: Integers  # (n_contexts + 1,)


@dataclass(frozen=True, eq=False)
class NGrams:
    """Grams of up to ``lag + 1`` symbols, numbered by length. With each gram comes its suffix.

    A gram is its *parent* followed by one symbol. Those of up to ``lag`` symbols are *contexts*.
    """

    keys: Integers  # (n_grams,), sorted: ``parent << SYMBOL_BITS | symbol``, and -1 for the root
    lag: int

    @staticmethod
    def lists_all(n_symbols: int) -> bool:
        """Whether a vocabulary is so small that even the symbols that don't occur are listed."""
        return n_symbols <= _MOST_SYMBOLS_ALWAYS_LISTED

    @classmethod
    def of_symbols(cls, n_symbols: int) -> NGrams:
        """List every single symbol, and nothing longer."""
        return cls(np.arange(-1, n_symbols, dtype=np.int64), 0)

    @classmethod
    def found_in(cls, chunk: Chunk, lag: int, n_symbols: int) -> NGrams:
        """List the grams of a chunk of codes. None spans a gap or a symbol with no code."""
        codes = chunk.buffer[:, 0]
        is_known = codes < n_symbols
        symbols = np.where(is_known, codes, 0).astype(np.int64)
        firsts = chunk.offsets[:-1]
        first_rows = chunk.rows[firsts] - chunk.depth[firsts]

        levels, first_parent = [np.array([-1])], 0
        parents = np.zeros(len(codes), dtype=np.int64)  # within the last level; -1 for none
        for length in range(1, lag + 2):
            is_valid, n_parents = is_known & (parents >= 0), len(levels[-1])
            pairs = (parents * n_symbols + symbols)[is_valid]
            if length > 1 or not cls.lists_all(n_symbols):
                distinct, places = _unique(pairs, n_parents * n_symbols)
            else:
                distinct, places = np.arange(n_symbols), pairs
            parent, symbol = np.divmod(distinct, n_symbols)
            levels.append((first_parent + parent) << SYMBOL_BITS | symbol)
            first_parent += n_parents
            if length <= lag:
                parents = np.full(len(codes) + 1, -1)
                parents[1:][is_valid] = places
                parents[first_rows] = -1
                parents = parents[:-1]
        return cls(np.concatenate(levels), lag)

    def union(self, other: NGrams) -> NGrams:
        """List the grams of both, which have the same lag."""
        levels, n_listed = [self.keys[:1]], 1
        numbers = [np.zeros(len(grams), dtype=np.int64) for grams in (self, other)]  # in the union
        for length in range(1, self.lag + 2):
            spans, keys = [self.of_length(length), other.of_length(length)], []
            for grams, renumbered, own in zip((self, other), numbers, spans, strict=True):
                keys.append(renumbered[grams.parents[own]] << SYMBOL_BITS | grams.trie.symbols[own])
            levels.append(np.union1d(*keys))
            for renumbered, own, own_keys in zip(numbers, spans, keys, strict=True):
                renumbered[own] = n_listed + levels[-1].searchsorted(own_keys)
            n_listed += len(levels[-1])
        return NGrams(np.concatenate(levels), self.lag)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def parents(self) -> Integers:
        return self.keys >> SYMBOL_BITS

    @cached_property
    def first_of_length(self) -> Integers:
        """Where the grams of each length from 0 to ``lag + 1`` start, and where the last end."""
        edges = [0, 1]
        for _ in range(self.lag + 1):
            edges.append(int(self.keys.searchsorted(edges[-1] << SYMBOL_BITS)))
        return np.array(edges)

    @property
    def n_contexts(self) -> int:
        return int(self.first_of_length[-2])

    def of_length(self, length: int) -> slice:
        return slice(*self.first_of_length[length : length + 2])

    def find(self, parents: Integers, symbols: Integers) -> Integers:
        """Return the gram that each parent and symbol make, or -1 if it is not listed."""
        keys = parents.astype(np.int64) << SYMBOL_BITS | symbols
        places = np.minimum(self.keys.searchsorted(keys), len(self) - 1)
        return np.where(self.keys[places] == keys, places, -1)

    @cached_property
    def trie(self) -> Trie:
        parents, symbols = self.parents, self.keys & (2**SYMBOL_BITS - 1)
        suffixes = np.zeros(len(self), dtype=np.int32)
        for own in map(self.of_length, range(2, self.lag + 2)):
            suffixes[own] = self.find(suffixes[parents[own]], symbols[own])
        n_children = np.bincount(parents[1:], minlength=self.n_contexts)
        first_child = np.append(1, 1 + n_children.cumsum())
        return Trie(symbols.astype(np.int32), suffixes, first_child.astype(np.int32))

    def is_sound(self) -> bool:
        """Whether a kernel can follow these grams without leaving them."""
        keys, edges = self.keys, self.first_of_length
        is_sorted = keys[0] == -1 and (np.diff(keys) > 0).all()
        return bool(
            is_sorted
            and edges[-1] == len(self)
            and (self.trie.suffixes >= 0).all()
            and (self.trie.symbols[1:] >= 0).all()
        )

    def __getstate__(self) -> dict[str, object]:
        return {"keys": self.keys, "lag": self.lag}


Schema(
    "n-grams",
    NGrams,
    {"keys": array(np.int64, "n_grams"), "lag": integer},
    sizes=lambda grams: {"n_contexts": grams.n_contexts},
    checks={
        "the lag is in range": lambda grams: grams.lag >= 0,
        "the grams are in order, each with its suffix": NGrams.is_sound,
    },
)


def _unique(values: Integers, limit: int) -> tuple[Integers, Integers]:
    """Return the distinct values, which are all under ``limit``, and each value's place."""
    if limit > _FLAGS_PER_KEY * len(values):
        return np.unique(values, return_inverse=True)
    is_present = np.zeros(limit, dtype=bool)
    is_present[values] = True
    distinct, places = is_present.nonzero()[0], np.empty(limit, dtype=np.int32)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[values]


@inner_loop
def child(symbols: Integers, first_child: Integers, context: int, symbol: int) -> int:
    """Return the gram that extends a context by a symbol, or ``ROOT`` if it is not listed."""
    low = np.intp(first_child[np.uint64(context)])
    size = first_child[np.uint64(context + 1)] - low
    # Where a context has been followed by every symbol, there is nothing to search for.
    if symbol < size and symbols[np.uint64(low + symbol)] == symbol:
        return int(low + symbol)
    while size > 1:
        half = size >> 1
        low += half * (symbols[np.uint64(low + half)] <= symbol)
        size -= half
    return int(low) if size and symbols[np.uint64(low)] == symbol else ROOT
