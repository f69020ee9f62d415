"""Interpolated Kneser-Ney estimates, in back-off form."""

from typing import NamedTuple

import numpy as np

from ..._utils.typing import Integers
from ._trie import Level


class _Counts(NamedTuple):
    """The distinct n-grams of one order. Indices point into the order below."""

    contexts: Integers
    last_words: Integers
    suffixes: Integers
    counts: Integers


def kneser_ney(text: Integers, n_words: int, start: int, order: int) -> tuple[Level, ...]:
    """Estimate n-grams from sentences laid end to end, each beginning with the word ``start``."""
    tables = _count(text, n_words, start, order)
    levels: list[Level] = []
    lower = np.array([1 / (n_words - 1)])  # below the unigrams, all words but the start are equal
    first_context = 0
    for table, higher in zip(tables, [*tables[1:], None], strict=True):
        counts = table.counts
        if higher is not None:
            # A lower order counts different words to the left; a sentence's start has none.
            neighbours = np.bincount(higher.suffixes, minlength=len(counts))
            counts = np.where(neighbours > 0, neighbours, counts)
        given_up = np.minimum(counts, _discount(counts))
        totals = np.bincount(table.contexts, counts, len(lower))
        spare = np.bincount(table.contexts, given_up, len(lower))
        backoffs = np.divide(spare, totals, out=np.ones(len(lower)), where=totals > 0)
        probs = (counts - given_up) / totals[table.contexts]
        probs += backoffs[table.contexts] * lower[table.suffixes]
        if levels:
            levels[-1].backoffs[:] = np.log10(backoffs)
        contexts = first_context + table.contexts
        levels.append(Level(contexts, table.last_words, np.log10(probs), np.zeros(len(probs))))
        first_context, lower = first_context + len(lower), probs
    levels[0].log_probs[start] = -99.0
    return tuple(levels)


def _count(text: Integers, n_words: int, start: int, order: int) -> list[_Counts]:
    ends = np.flatnonzero(text != start)
    root = np.zeros(n_words, dtype=np.intp)
    tables = [_Counts(root, np.arange(n_words), root, np.bincount(text[ends], minlength=n_words))]
    ending_at = text  # which n-gram of the latest order ends at each position, or -1
    for _ in range(1, order):
        ends = ends[ending_at[ends - 1] >= 0]
        keys, firsts, which, counts = np.unique_all(ending_at[ends - 1] * n_words + text[ends])
        tables.append(_Counts(keys // n_words, keys % n_words, ending_at[ends[firsts]], counts))
        ending_at = np.full(len(text), -1)
        ending_at[ends] = which
    return tables


def _discount(counts: Integers) -> float:
    """Ney's leave-one-out estimate, kept off 0 and 1 where the text is tiny."""
    once, twice = np.sum(counts == 1) + 1, np.sum(counts == 2) + 1
    return float(once / (once + 2 * twice))
