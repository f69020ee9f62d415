"""From frames to words: the units' scores, fed to the beam search."""

from __future__ import annotations

import operator
import warnings
from dataclasses import dataclass, field

import numpy as np

from ..._data.sequences import Sequences
from ..._utils.typing import Integers
from ..language._lexicon import Lexicon
from ..language._ngram import NGramModel
from ..language._text import MARKS, is_filler
from ..language._vocabulary import check_shared_words
from ..units._acoustic import AcousticModel
from ..units._graph import NONE
from ..units._inventory import pronounce
from ._beam import Settings
from ._lattice import Lattice
from ._search import BeamSearch
from ._tree import build_tree

_FRAMES_PER_BLOCK = 256
_FRAMES_PER_SPARSE_BLOCK = 16


class Decoder:
    """The tree of the words that a lexicon, a language model and some units have in common."""

    def __init__(
        self, acoustic: AcousticModel, lexicon: Lexicon | None, language_model: NGramModel | None
    ) -> None:
        inventory = acoustic.inventory
        listed = dict.fromkeys(inventory.phones if lexicon is None else lexicon)
        language_model = language_model or NGramModel.uniform(listed)
        self.acoustic, self.lexicon, self.language_model = acoustic, lexicon, language_model
        words = [word for word in language_model.words if word in listed and word not in MARKS]
        # Of words that sound alike and are equally likely, the search takes the last.
        words.sort(key=lambda word: acoustic.word_counts.get(word, 0))
        found = {word: pronounce(word, lexicon, inventory) for word in words}
        self.vocabulary = [word for word in words if found[word]]
        check_shared_words(self.vocabulary, language_model, list(listed))
        if untrained := [word for word in words if not found[word] and not is_filler(word)]:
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
        self.scorers = acoustic.scorers(self.states, arcs)
        # A word may begin at any frame, so most states can be skipped only if words are long.
        probe = BeamSearch(self.tree, language_model, Settings(0.0, 0.0, np.inf, 0))
        self.is_sparse = 3 * len(self._alive(probe)) < len(self.states)

    def decode(self, utterance: Sequences, settings: Settings) -> Lattice:
        search, acoustic = BeamSearch(self.tree, self.language_model, settings), self.acoustic
        states, emissions = self.states, self.scorers.emissions
        columns = np.zeros(self.n_states, dtype=np.intp)
        size = _FRAMES_PER_SPARSE_BLOCK if self.is_sparse else _FRAMES_PER_BLOCK
        for block in utterance.pieces(size):
            if self.is_sparse:
                states = self._alive(search)
                emissions = acoustic.model.emissions.scorer(states)
            columns[states] = np.arange(len(states))
            chunk = acoustic.pack(block)
            search.advance(
                acoustic.score(emissions, chunk), columns, self.scorers.arc_scores(chunk)
            )
        return search.finish()

    def _alive(self, search: BeamSearch) -> Integers:
        return search.reachable_states(_FRAMES_PER_SPARSE_BLOCK, self.n_states)


Ingredients = tuple[AcousticModel, Lexicon | None, NGramModel | None]


@dataclass
class DecoderCache:
    """Keeps one recogniser's latest decoder, as a large tree is slow to build."""

    _latest: tuple[Ingredients, Decoder] | None = field(default=None, compare=False, repr=False)

    def get(self, ingredients: Ingredients) -> Decoder:
        latest = self._latest
        if latest is None or not all(map(operator.is_, ingredients, latest[0])):
            latest = self._latest = ingredients, Decoder(*ingredients)
        return latest[1]

    def __getstate__(self) -> dict[str, object]:
        return {}
