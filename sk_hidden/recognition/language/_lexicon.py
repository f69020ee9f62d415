"""Pronunciation dictionaries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ..._utils.text_files import Path
from ._lexicon_files import read_entries
from ._text import Word, composed

Pronunciation = tuple[str, ...]
Spelling = str | Iterable[str | Iterable[Word]]  # one pronunciation, or a list of them


@dataclass(frozen=True, eq=False, repr=False)
class Lexicon:
    """The ways in which each word may be spelled in phones.

    A "phone" is any part that words share: the strokes of a gesture will do.

    Parameters
    ----------
    pronunciations : dict
        From each word to a string of phones, or to a list of alternatives, each a string or a
        list of phones.

    Examples
    --------
    >>> from sk_hidden.recognition import Lexicon
    >>> lexicon = Lexicon({"two": "T UW", "zero": ["Z IH R OW", "Z IY R OW"]})
    >>> lexicon["two"]
    (('T', 'UW'),)
    >>> lexicon.phones
    ['IH', 'IY', 'OW', 'R', 'T', 'UW', 'Z']
    """

    pronunciations: Mapping[Word, tuple[Pronunciation, ...]]

    def __init__(self, pronunciations: Mapping[Word, Spelling]) -> None:
        tidy: dict[Word, tuple[Pronunciation, ...]] = {}
        for word, given in pronunciations.items():
            word, found = composed(word), _alternatives(word, given)
            tidy[word] = tuple(dict.fromkeys(tidy[word] + found)) if word in tidy else found
        object.__setattr__(self, "pronunciations", tidy)

    @classmethod
    def from_file(
        cls, path: Path, *, strip_stress: bool = False, encoding: str = "utf-8"
    ) -> Lexicon:
        """Read a dictionary of CMUdict, Sphinx, Kaldi or the Montreal Forced Aligner.

        Each line has a word, then its phones. An alternative is written ``WORD(2)``, or by
        repeating the word. Where a tab ends each word, a word may hold spaces. Comments,
        probabilities before the phones, and Kaldi's ``#1`` after them are skipped. Case is kept.

        Parameters
        ----------
        path : str or path-like
            The file, which is compressed if its name ends in ``.gz``, ``.bz2`` or ``.xz``.
        strip_stress : bool, default=False
            Whether to read CMUdict's ``AH0``, ``AH1`` and ``AH2`` all as ``AH``.
        encoding : str, default="utf-8"
            The file's encoding. CMUdict 0.7b needs ``"latin-1"``.

        Returns
        -------
        Lexicon
        """
        pronunciations: dict[Word, tuple[Pronunciation, ...]] = {}
        for word, phones in read_entries(path, encoding):
            if strip_stress:
                phones = tuple(phone.rstrip("012") or phone for phone in phones)
            pronunciations[word] = (*pronunciations.get(word, ()), phones)
        return cls(pronunciations)

    @property
    def phones(self) -> list[str]:
        """Every phone that some word uses, sorted."""
        return sorted({phone for word in self for phones in self[word] for phone in phones})

    def __getitem__(self, word: Word) -> tuple[Pronunciation, ...]:
        return self.pronunciations[composed(word)]

    def __contains__(self, word: Word) -> bool:
        return composed(word) in self.pronunciations

    def __iter__(self) -> Iterator[Word]:
        return iter(self.pronunciations)

    def __len__(self) -> int:
        return len(self.pronunciations)

    def __repr__(self) -> str:
        return f"<Lexicon of {len(self)} words>"

    def __sklearn_clone__(self) -> Lexicon:
        return self  # it never changes, and may be large


def _alternatives(word: Word, given: Spelling) -> tuple[Pronunciation, ...]:
    listed = [given] if isinstance(given, str) else list(given)
    alternatives = list(map(_pronunciation, listed))
    if not alternatives or not all(alternatives):
        raise ValueError(f"The word {word!r} has no phones.")
    if len(listed) > 1 and all(map(_is_lone_phone, listed)):
        raise ValueError(
            f"{listed!r} could be one pronunciation of {word!r} or several. Write "
            f"{' '.join(map(str, listed))!r} for one, or {[[phone] for phone in listed]} for "
            "several."
        )
    return tuple(dict.fromkeys(alternatives))


def _pronunciation(phones: str | Iterable[Word]) -> Pronunciation:
    listed = tuple(phones.split() if isinstance(phones, str) else map(str, phones))
    return listed if "".join(listed).isascii() else tuple(map(composed, listed))


def _is_lone_phone(item: object) -> bool:
    return isinstance(item, str) and len(item.split()) == 1
