"""One utterance's beam search, fed a block of frames at a time."""

import numpy as np

from ..._utils.typing import Floats, Integers
from ..language._ngram import NGramModel
from ..language._text import END
from ..units._graph import NONE
from ._beam import TOKEN, Frontier, Settings, advance, end_sentence, mark_reachable
from ._lattice import Lattice
from ._traces import TRACE
from ._tree import Tree


class BeamSearch:
    """Finds the likeliest words, from nothing but tables of emission and transition scores."""

    def __init__(self, tree: Tree, language_model: NGramModel, settings: Settings) -> None:
        self.tree, self.language_model, self.settings = tree, language_model, settings
        start = np.array([(0.0, 0, 0, language_model.first_history, NONE, NONE)], dtype=TOKEN)
        self.frontier = Frontier(start, -np.inf, np.empty(1024, dtype=TRACE), 0, 0)

    def reachable_states(self, n_frames: int, n_states: int) -> Integers:
        """The only states whose scores the next ``n_frames`` can need."""
        is_alive = np.zeros(n_states, dtype=bool)
        mark_reachable(self.tree, self.frontier.tokens, n_frames, is_alive)
        return np.flatnonzero(is_alive)

    def advance(self, emissions: Floats, columns: Integers, transitions: Floats) -> None:
        trie = self.language_model.trie
        self.frontier = advance(
            self.tree, trie, self.settings, self.frontier, emissions, columns, transitions
        )

    def finish(self) -> Lattice:
        model, frontier = self.language_model, self.frontier
        free = np.zeros(self.tree.transitions.max() + 1)  # no frame follows, so no arc is weighed
        end = model.index.get(END, NONE)
        best, traces = end_sentence(self.tree, model.trie, self.settings, frontier, free, end)
        last, score = (int(best["trace"][0]), best["score"][0]) if len(best) else (NONE, -np.inf)
        return Lattice(traces, last, score, frontier.n_frames, self.tree, model.words)
