"""Back-off n-gram language models."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from ..._utils.text_files import Path, numbered_lines
from ._arpa import read_arpa, write_arpa
from ._kneser_ney import kneser_ney
from ._text import END, MARKS, START, Transcripts, Word, as_transcripts, composed
from ._trie import ROOT, Level, Trie, build_trie, score_words

_UNKNOWN = ("<unk>", "<UNK>")


@dataclass(frozen=True, eq=False, repr=False)
class NGramModel:
    """A back-off n-gram model of which words follow which.

    Make one with :meth:`from_arpa`, :meth:`from_text` or :meth:`uniform`.

    Examples
    --------
    >>> from sk_hidden.recognition import NGramModel
    >>> model = NGramModel.from_text(["turn left", "turn right", "turn left again"])
    >>> model.score("turn right") > model.score("right turn")
    True
    """

    words: tuple[Word, ...]
    levels: tuple[Level, ...]

    def __post_init__(self) -> None:
        words = tuple(map(composed, self.words))
        if len(set(words)) == len(words):  # a model that lists both forms tells them apart
            object.__setattr__(self, "words", words)

    @classmethod
    def from_arpa(cls, path: Path, *, encoding: str = "utf-8") -> NGramModel:
        """Read an ARPA file of any order.

        Parameters
        ----------
        path : str or path-like
            The file, which is compressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``.
        encoding : str, default="utf-8"
            The file's encoding.

        Returns
        -------
        NGramModel
        """
        return cls(*read_arpa(path, encoding))

    @classmethod
    def from_text(
        cls,
        sentences: Transcripts | Path,
        order: int = 3,
        *,
        vocabulary: Iterable[Word] = (),
        encoding: str = "utf-8",
    ) -> NGramModel:
        """Estimate a model by interpolated Kneser-Ney smoothing.

        Parameters
        ----------
        sentences : list or path
            Sentences, each a list of words or a string, or a file with one on each line.
            Sphinx's and Kaldi's utterance ids are left out.
        order : int, default=3
            The longest n-gram.
        vocabulary : iterable of words, default=()
            Words to allow even if the text lacks them, such as a :class:`Lexicon`.
        encoding : str, default="utf-8"
            The file's encoding.

        Returns
        -------
        NGramModel
        """
        if not isinstance(order, Integral) or not 1 <= order <= 10:
            raise ValueError(f"order must be a whole number from 1 to 10, not {order!r}.")
        if isinstance(sentences, str | os.PathLike):
            sentences = [line for _, line in numbered_lines(sentences, encoding)]
        transcripts = as_transcripts(sentences)
        if not any(transcripts):
            raise ValueError("The text has no words.")
        text = [word for sentence in transcripts for word in (START, *sentence, END)]
        index = _index([*text, *(composed(word) for word in vocabulary if word not in MARKS)])
        coded = np.array([index[word] for word in text])
        return cls(tuple(index), kneser_ney(coded, len(index), index[START], order))

    @classmethod
    def uniform(cls, vocabulary: Iterable[Word]) -> NGramModel:
        """Make every word, and the end of the sentence, equally likely everywhere.

        Parameters
        ----------
        vocabulary : iterable of words
            The words, such as a :class:`Lexicon`.

        Returns
        -------
        NGramModel
        """
        # In a unigram of one sentence that says each word once, all counts are equal.
        return cls.from_text([[*dict.fromkeys(map(composed, vocabulary)), END]], order=1)

    def to_arpa(self, path: Path) -> None:
        """Write an ARPA file.

        Parameters
        ----------
        path : str or path-like
            The file, which is compressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``.
        """
        write_arpa(path, self.words, self.levels)

    def score(
        self, sentence: str | Iterable[Word], *, start: bool = True, end: bool = True
    ) -> float:
        """Return a sentence's log probability, to base 10 as in ARPA files.

        Parameters
        ----------
        sentence : str or list of words
            A word outside the vocabulary is read as ``<unk>`` if the model has that.
        start, end : bool, default=True
            Whether the words begin the sentence, and whether they end it.

        Returns
        -------
        float
        """
        words = [self._code(word) for word in as_transcripts([sentence])[0]]
        if end and END in self.index:
            words.append(self.index[END])
        history = self.first_history if start else ROOT
        return score_words(self.trie, history, np.array(words, dtype=np.intp))

    @property
    def order(self) -> int:
        """The longest n-gram."""
        return len(self.levels)

    @cached_property
    def index(self) -> dict[Word, int]:
        """Each word's place in ``words``."""
        return _index(self.words)

    @cached_property
    def trie(self) -> Trie:
        """The n-grams, laid out for the decoder."""
        return build_trie(self.levels)

    @property
    def first_history(self) -> int:
        """The entry of the trie at which a sentence starts."""
        return self.index[START] + 1 if START in self.index else ROOT

    def _code(self, word: Word) -> int:
        for known in (word, *_UNKNOWN):
            if known in self.index:
                return self.index[known]
        raise ValueError(f"The language model lacks the word {word!r}, and has no <unk>.")

    def __repr__(self) -> str:
        n_entries = sum(len(level.contexts) for level in self.levels)
        return f"<NGramModel of order {self.order}: {len(self.words)} words, {n_entries} n-grams>"

    def __sklearn_clone__(self) -> NGramModel:
        return self  # it never changes, and may be large


def _index(words: Iterable[Word]) -> dict[Word, int]:
    return {word: place for place, word in enumerate(dict.fromkeys(words))}
