"""An n-gram table as flat arrays, and the kernels that walk it."""

from typing import NamedTuple

import numpy as np

from ..._utils.jit import kernel, subroutine
from ..._utils.typing import Floats, Integers

ROOT = 0  # the empty n-gram; word w's unigram is entry w + 1


class Level(NamedTuple):
    """The n-grams of one order, sorted by context and then by last word."""

    contexts: Integers  # the entry of the n-gram without its last word
    last_words: Integers
    log_probs: Floats  # base 10
    backoffs: Floats


class Trie(NamedTuple):
    """All orders, one after another. A history is the entry of its longest known ending."""

    last_words: Integers  # (n_entries,)
    log_probs: Floats
    backoffs: Floats
    children: Integers  # (n_entries + 1,): where the n-grams that extend each entry start
    suffixes: Integers  # (n_entries,): the longest entry that this one ends with


def build_trie(levels: tuple[Level, ...]) -> Trie:
    root = Level(np.array([-1]), np.array([-1]), np.zeros(1), np.zeros(1))
    contexts, last_words, log_probs, backoffs = map(np.concatenate, zip(root, *levels, strict=True))
    children = contexts.searchsorted(np.arange(len(contexts) + 1)).astype(np.int32)
    suffixes = np.zeros(len(contexts), dtype=np.int32)
    trie = Trie(last_words.astype(np.int32), log_probs, backoffs, children, suffixes)
    _link_suffixes(trie, contexts)
    return trie


@subroutine
def look_up(trie: Trie, history: int, word: int) -> tuple[float, int]:
    """Return the word's log probability after a history, and the entry that gave it."""
    score = 0.0
    while history != ROOT:
        low, high = trie.children[history], trie.children[history + 1]
        while low < high:
            middle = (low + high) >> 1
            if trie.last_words[middle] < word:
                low = middle + 1
            else:
                high = middle
        if low < trie.children[history + 1] and trie.last_words[low] == word:
            return score + trie.log_probs[low], low
        score += trie.backoffs[history]
        history = trie.suffixes[history]
    return score + trie.log_probs[word + 1], word + 1


@subroutine
def shorten(trie: Trie, history: int) -> tuple[float, int]:
    """Forget the words that no n-gram continues, and pay now for backing off from them.

    Hypotheses that differ only in such words can then be merged.
    """
    score = 0.0
    while history != ROOT and trie.children[history] == trie.children[history + 1]:
        score += trie.backoffs[history]
        history = trie.suffixes[history]
    return score, history


@kernel
def _link_suffixes(trie: Trie, contexts: Integers) -> None:
    for entry in range(trie.children[ROOT + 1], len(contexts)):
        shorter = trie.suffixes[contexts[entry]]
        trie.suffixes[entry] = look_up(trie, shorter, trie.last_words[entry])[1]


@kernel
def score_words(trie: Trie, history: int, words: Integers) -> float:
    total = 0.0
    for word in words:
        score, history = look_up(trie, history, word)
        total += score
    return total
