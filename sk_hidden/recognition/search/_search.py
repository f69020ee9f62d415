"""One utterance's beam search, fed a block of frames at a time."""

import numpy as np

from ..._utils.typing import Floats, Integers
from ..language._ngram import NGramModel
from ..language._text import END, Word
from ..units._graph import NONE
from ._beam import TOKEN, Frontier, Settings, advance, end_sentence, mark_reachable
from ._tree import Tree


class BeamSearch:
    """Finds the likeliest words, from nothing but tables of emission and transition scores."""

    def __init__(self, tree: Tree, language_model: NGramModel, settings: Settings) -> None:
        self.tree, self.language_model, self.settings = tree, language_model, settings
        start = np.array([(0.0, 0, language_model.first_history, NONE, NONE)], dtype=TOKEN)
        self.frontier = Frontier(start, -np.inf, np.empty((1024, 2), dtype=np.int32), 0)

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

    def finish(self) -> tuple[list[Word], float]:
        """Return the best sentence and its score.

        If no path is at the end of a word, the frames stop in the middle of one. The answer is
        then the best path's whole words.
        """
        model, tokens = self.language_model, self.frontier.tokens
        free = np.zeros(self.tree.transitions.max() + 1)  # no frame follows, so no arc is weighed
        end = model.index.get(END, NONE)
        ended = end_sentence(self.tree, model.trie, self.settings, tokens, free, end)
        finalists = ended if len(ended) else tokens
        if not len(finalists):
            return [], -np.inf
        best = finalists[finalists["score"].argmax()]
        words, trace = [best["word"]], best["trace"]
        while trace != NONE:
            word, trace = self.frontier.traces[trace]
            words.append(word)
        return [model.words[word] for word in reversed(words) if word != NONE], best["score"]
