"""What a finished search knows of an utterance: its best sentence, and that one's rivals."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from ..._utils.ragged import runs
from ..._utils.typing import Array, Floats, Integers
from ..alignment._transcripts import Segments
from ..language._text import Word
from ..units._graph import NONE
from ._traces import row_posteriors, walk_back
from ._tree import Tree

_PATHS_PER_SENTENCE = 20  # how many other timings of known sentences are passed over, at most


class Hypothesis(NamedTuple):
    """One sentence that an utterance may hold.

    Attributes
    ----------
    words : list
        The sentence.
    score : float
        What the search maximises, less that of the best sentence, in nats. It is at most zero.
    """

    words: list[Word]
    score: float


class Lattice(NamedTuple):
    """The traces that lead to the end of an utterance.

    Only a search with a ``rival_beam`` keeps rivals, or the times of the states.
    """

    traces: Array
    last: int
    score: float  # of the best path
    n_frames: int
    tree: Tree
    vocabulary: tuple[Word, ...]

    def best_words(self) -> list[Word]:
        return self._words(walk_back(self.traces, self.last))

    def n_best(self, n_sentences: int) -> Iterator[tuple[Hypothesis, Integers]]:
        """Yield different sentences, the best first, each with the rows of its best path."""
        seen: set[tuple[Word, ...]] = set()
        for gap, rows in islice(self._paths(), _PATHS_PER_SENTENCE * n_sentences):
            if (sentence := tuple(self._words(rows))) not in seen:
                seen.add(sentence)
                yield Hypothesis(list(sentence), 0.0 - gap), rows
                if len(seen) == n_sentences:
                    return

    def confidences(self, temperature: float) -> Floats:
        """For each of the best words, the share of paths that end that word at about its time."""
        steps = self.traces[walk_back(self.traces, self.last)]
        ends = steps[(steps["rival"] == NONE) & (self.tree.states[steps["node"]] == NONE)]
        halves = np.diff(ends["frame"], prepend=0) / 2
        posteriors = row_posteriors(self.traces, self.last, temperature)
        (rows,) = (self.traces["word"] != NONE).nonzero()
        rows = rows[self.traces["frame"][rows].argsort(kind="stable")]
        words, frames = self.traces["word"][rows], self.traces["frame"][rows]
        shares = []
        for word, frame, half in zip(ends["word"], ends["frame"], halves, strict=True):
            if word != NONE:
                near = slice(*frames.searchsorted([frame - half, frame + half]))
                shares.append(posteriors[rows[near]] @ (words[near] == word))
        return np.minimum(shares, 1.0)

    def segments(self, rows: Integers) -> Segments:
        """Return the units and states along a path."""
        steps, tree = self.traces[rows], self.tree
        steps = steps[steps["rival"] == NONE]
        is_junction = tree.states[steps["node"]] == NONE
        ended_words = np.append(steps["word"][is_junction], NONE)
        positions = np.where(ended_words == NONE, NONE, (ended_words != NONE).cumsum() - 1)
        firsts = runs(tree.places[steps["node"]])[:-1]
        firsts = firsts[~is_junction[firsts]]
        entered = steps[~is_junction]
        return Segments(
            tree.units[steps["node"][firsts]],
            positions[is_junction.cumsum()[firsts]],
            np.append(steps["frame"][firsts], self.n_frames),
            tree.states[entered["node"]].repeat(np.diff(entered["frame"], append=self.n_frames)),
        )

    def _words(self, rows: Integers) -> list[Word]:
        words = self.traces["word"][rows]
        return [self.vocabulary[word] for word in words[words != NONE].tolist()]

    def _paths(self) -> Iterator[tuple[float, Integers]]:
        """Yield every path, the best first: how far it is behind the best, and its rows.

        Each path is an earlier one that, read backward, takes the rival at one more join.
        """
        gaps, rivals = self.traces["gap"], self.traces["rival"]
        pending: list[tuple[float, int, float, Integers, Integers]] = []
        ties = count()

        def offer(gap: float, rows: Integers, joins: Integers) -> None:
            if len(joins):
                total = gap + float(gaps[rows[joins[0]]])
                heapq.heappush(pending, (total, next(ties), gap, rows, joins))

        gap, start = 0.0, self.last
        rest: Integers = np.arange(0)
        while True:
            new = walk_back(self.traces, start)
            rows = np.concatenate([new, rest])
            yield gap, rows
            (joins,) = (rivals[new] != NONE).nonzero()
            offer(gap, rows, joins[gaps[new[joins]].argsort(kind="stable")])
            if not pending:
                return
            gap, _, parent_gap, rows, joins = heapq.heappop(pending)
            offer(parent_gap, rows, joins[1:])
            start, rest = int(rivals[rows[joins[0]]]), rows[joins[0] + 1 :]
