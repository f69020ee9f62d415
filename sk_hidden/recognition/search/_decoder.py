"""From frames to words: the units' scores, fed to the beam search."""

from __future__ import annotations

import warnings
from functools import lru_cache

import numpy as np

from ..._data.sequences import Sequences
from ..._utils.typing import Integers
from ..language._lexicon import Lexicon
from ..language._ngram import NGramModel
from ..language._text import MARKS, Word
from ..units._acoustic import AcousticModel
from ..units._graph import NONE
from ..units._inventory import pronounce
from ._beam import Settings
from ._search import BeamSearch
from ._tree import build_tree

_FRAMES_PER_BLOCK = 256
_FRAMES_PER_SPARSE_BLOCK = 16


class Decoder:
    def __init__(
        self, acoustic: AcousticModel, lexicon: Lexicon | None, language_model: NGramModel | None
    ) -> None:
        inventory = acoustic.inventory
        listed = dict.fromkeys(inventory.phones if lexicon is None else lexicon)
        language_model = language_model or NGramModel.uniform(listed)
        self.acoustic, self.language_model = acoustic, language_model
        words = [word for word in language_model.words if word in listed and word not in MARKS]
        # Of words that sound alike and are equally likely, the search takes the last.
        words.sort(key=lambda word: acoustic.word_counts.get(word, 0))
        found = {word: pronounce(word, lexicon, inventory) for word in words}
        self.vocabulary = [word for word in words if found[word]]
        if not self.vocabulary:
            raise ValueError(
                f"No word of the language model, such as {language_model.words[-1]!r}, is also a "
                f"word of the units or the lexicon, such as {next(iter(listed))!r}. Case matters."
            )
        if untrained := [word for word in words if not found[word]]:
            warnings.warn(
                f"{len(untrained)} word(s), such as {untrained[:5]}, cannot be recognised: they "
                "need phones that no training transcript had.",
                stacklevel=2,
            )
        self.tree = build_tree(found, language_model, acoustic.inventory, acoustic.layout)
        self.n_states = int(acoustic.layout.first_state[-1])
        used = self.tree.states[self.tree.states != NONE]
        self.states: Integers = np.unique(used).astype(np.intp)
        arcs = np.arange(len(acoustic.layout.sources))
        self.scorers = acoustic.model.scorers(self.states, arcs)
        # A word may begin at any frame, so most states can be skipped only if words are long.
        probe = BeamSearch(self.tree, language_model, Settings(0.0, 0.0, np.inf, 0))
        self.is_sparse = 3 * len(self._alive(probe)) < len(self.states)

    def decode(self, utterance: Sequences, settings: Settings) -> list[Word]:
        search, model = BeamSearch(self.tree, self.language_model, settings), self.acoustic.model
        states, emissions = self.states, self.scorers.emissions
        columns = np.zeros(self.n_states, dtype=np.intp)
        size = _FRAMES_PER_SPARSE_BLOCK if self.is_sparse else _FRAMES_PER_BLOCK
        for block in utterance.pieces(size):
            if self.is_sparse:
                states = self._alive(search)
                emissions = model.emissions.scorer(states)
            columns[states] = np.arange(len(states))
            chunk = self.acoustic.scaling.pack(block, model.history)
            search.advance(emissions.score(chunk), columns, self.scorers.arc_scores(chunk))
        return search.finish()[0]

    def _alive(self, search: BeamSearch) -> Integers:
        return search.reachable_states(_FRAMES_PER_SPARSE_BLOCK, self.n_states)


# The three arguments never change and are compared by identity, and a large tree is slow to build.
decoder_for = lru_cache(maxsize=4)(Decoder)
