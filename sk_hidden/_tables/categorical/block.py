"""The states of one class, which share an index of grams."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._utils.jit import kernel
from ..._utils.schema import Schema, floats, record
from ..._utils.simd import LANES, load_before, spread, store_before
from ..._utils.typing import Floats, Integers
from .ngrams import ROOT, NGrams, Trie, child
from .smoothing import smooth


class Span(NamedTuple):
    """Neighbouring states of a block, and the neighbouring columns of a table that they fill."""

    first_state: int
    first_column: int
    size: int


class Block(NamedTuple):
    """A back-off model in each state, held as in an ARPA file.

    A symbol that is not listed after a context scores the context's back-off weight, plus its own
    score after the context's suffix. Below the empty context lies the table's base distribution.
    """

    grams: NGrams
    log_probabilities: Floats  # (n_grams, n_states): of the last symbol, given the others
    log_backoffs: Floats  # (n_contexts, n_states)

    @classmethod
    def estimate(cls, grams: NGrams, counts: Floats, base: Floats, strength: float) -> Block:
        return cls(grams, *smooth(grams, counts, base, strength))

    @property
    def n_states(self) -> int:
        return int(self.log_probabilities.shape[1])

    def take(self, states: Integers) -> Block:
        if np.array_equal(states, np.arange(self.n_states)):
            return self
        return Block(
            self.grams, self.log_probabilities.take(states, 1), self.log_backoffs.take(states, 1)
        )

    def write_scores(self, chunk: Chunk, log_base: Floats, span: Span, scores: Floats) -> Integers:
        """Score some states; return for each frame the longest gram that ends with it."""
        listed, backoffs = map(np.ascontiguousarray, (self.log_probabilities, self.log_backoffs))
        grams, matches = self.grams, np.empty(len(scores), dtype=np.int32)
        _score(chunk, grams.trie, grams.lag, listed, backoffs, log_base, span, scores, matches)
        return matches

    def next_symbol(self, state: int, past: Floats, log_base: Floats) -> Floats:
        """Return the log probability of each symbol, and of an unseen one, after these codes."""
        symbols, _, first_child = self.grams.trie
        scores = log_base.copy()
        for length in range(min(self.grams.lag, len(past)) + 1):
            context = np.array([ROOT])
            for code in past[len(past) - length :]:
                if (
                    np.isnan(code)
                    or (context := self.grams.find(context, np.array([int(code)]))) < 0
                ):
                    return scores
            children = slice(*first_child[context[0] : context[0] + 2])
            scores += self.log_backoffs[context[0], state]
            scores[symbols[children]] = self.log_probabilities[children, state]
        return scores

    def shares_of_frames(self) -> Floats:
        """Return how often each gram is the longest that ends with a frame, (n_grams, n_states)."""
        grams, shares = self.grams, np.exp(self.log_probabilities)
        parents = grams.parents
        shares[ROOT] = 1.0
        for own in map(grams.of_length, range(2, grams.lag + 2)):
            shares[own] *= shares[parents[own]]
        of_longer = np.zeros_like(shares)
        np.add.at(of_longer, grams.trie.suffixes[1:], shares[1:])
        return np.maximum(shares - of_longer, 0.0)

    def listing(self, grams: NGrams, log_base: Floats) -> Block:
        """Return states that list these grams instead, and that score them as before."""
        parents, (symbols, suffixes, _) = grams.parents, grams.trie
        old = np.zeros(len(grams), dtype=np.intp)  # each gram's old number, or -1
        scores = np.zeros((len(grams), self.n_states))
        backoffs = np.vstack([self.log_backoffs, np.zeros(self.n_states)])
        for length in range(1, grams.lag + 2):
            own = grams.of_length(length)
            contexts = old[parents[own]]
            old[own] = self.grams.find(contexts, symbols[own])
            shorter = scores[suffixes[own]] if length > 1 else log_base[symbols[own], None]
            listed = self.log_probabilities[old[own]]
            scores[own] = np.where(old[own, None] < 0, backoffs[contexts] + shorter, listed)
        return Block(grams, scores, backoffs[old[: grams.n_contexts]])


Schema(
    "n-gram-block",
    Block,
    {
        "grams": record(NGrams),
        "log_probabilities": floats("n_grams", "n_states"),
        "log_backoffs": floats("n_contexts", "n_states"),
    },
)


@kernel
def _score(
    chunk: Chunk,
    trie: Trie,
    lag: int,
    log_probabilities: Floats,
    log_backoffs: Floats,
    log_base: Floats,
    span: Span,
    scores: Floats,
    matches: Integers,
) -> None:
    symbols, suffixes, first_child = trie
    codes, unseen = chunk.buffer, len(log_base) - 1
    state, column, size = span
    for sequence in range(len(chunk.offsets) - 1):
        first, context = chunk.offsets[sequence], ROOT
        to_row = chunk.rows[first] - first
        # The frames before a stretch only set its context: the first frame overwrites them.
        for time in range(first - min(chunk.depth[first], lag), chunk.offsets[sequence + 1]):
            frame, code = max(time, first), codes[np.uint64(time + to_row), 0]
            if np.isnan(code):
                context = matches[frame] = ROOT
                for lane in range(0, size, LANES):
                    store_before(scores, frame, column + lane, column + size, spread(0.0))
                continue

            symbol, shortest = int(min(code, unseen)), context
            gram = child(symbols, first_child, shortest, symbol)
            while gram == ROOT and shortest != ROOT:
                shortest = suffixes[np.uint64(shortest)]
                gram = child(symbols, first_child, shortest, symbol)
            for lane in range(0, size, LANES):
                if gram == ROOT:
                    total = (
                        load_before(log_backoffs, ROOT, state + lane, state + size)
                        + log_base[symbol]
                    )
                else:
                    total = load_before(log_probabilities, gram, state + lane, state + size)
                passed = context
                while passed != shortest:
                    total = total + load_before(log_backoffs, passed, state + lane, state + size)
                    passed = suffixes[np.uint64(passed)]
                store_before(scores, frame, column + lane, column + size, total)
            matches[np.uint64(frame)] = gram
            if lag:
                context = gram if gram < len(log_backoffs) else suffixes[np.uint64(gram)]


@kernel
def add_counts(matches: Integers, posteriors: Floats, span: Span, counts: Floats) -> None:
    """Add each frame's posteriors to the row of its gram."""
    state, column, size = span
    for lane in range(0, size, LANES):
        for frame in range(len(matches)):
            count = load_before(counts, matches[frame], state + lane, state + size)
            posterior = load_before(posteriors, frame, column + lane, column + size)
            store_before(counts, matches[frame], state + lane, state + size, count + posterior)
