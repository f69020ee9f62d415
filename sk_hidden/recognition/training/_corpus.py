"""Utterances with their transcripts."""

from __future__ import annotations

from collections import Counter
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Sequences
from ..._utils.typing import Integers
from ..alignment._alignment import align_units
from ..alignment._transcripts import Segments
from ..language._lexicon import Lexicon
from ..language._text import Word
from ..units._acoustic import AcousticModel

_FEWEST_EXAMPLES = 10  # of each word or phone in a sample


class Corpus(NamedTuple):
    """Utterances, what was said in each, and how the words are spelled."""

    utterances: Sequences
    transcripts: list[list[Word]]
    lexicon: Lexicon | None

    def take(self, indices: Integers) -> Corpus:
        return Corpus(
            self.utterances[indices], [self.transcripts[i] for i in indices], self.lexicon
        )

    @property
    def word_counts(self) -> dict[Word, int]:
        return dict(Counter(chain(*self.transcripts)))

    def align(self, acoustic: AcousticModel, n_jobs: int | None) -> list[Segments | None]:
        return align_units(acoustic, self.lexicon, self.utterances, self.transcripts, n_jobs)

    def sample(self, n_frames: int) -> Integers:
        """Choose about so many frames from all over the corpus, and more of what is rare there."""
        lengths, chosen = self.utterances.lengths, []
        heard: Counter[Word] = Counter()
        for index in np.random.default_rng(0).permutation(len(lengths)).tolist():
            phones = words = self.transcripts[index]
            if self.lexicon is not None:
                phones = [phone for word in words for way in self.lexicon[word] for phone in way]
            if n_frames > 0 or any(heard[phone] < _FEWEST_EXAMPLES for phone in phones):
                chosen.append(index)
                heard.update(phones)
                n_frames -= lengths[index]
        return np.sort(chosen)
