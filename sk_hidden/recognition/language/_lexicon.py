"""Pronunciation dictionaries."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ._text import Path, Word, malformed, numbered_lines

Pronunciation = tuple[str, ...]

_COMMENT = re.compile(r"^(;;|##|#$|#\s).*|\s#(\s.*|$)")  # "#HASH-MARK" is a word
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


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

    pronunciations: Mapping[Word, Any]

    def __post_init__(self) -> None:
        tidy = {word: _alternatives(word, given) for word, given in self.pronunciations.items()}
        object.__setattr__(self, "pronunciations", tidy)

    @classmethod
    def from_file(
        cls, path: Path, *, strip_stress: bool = False, encoding: str = "utf-8"
    ) -> Lexicon:
        """Read a CMUdict, Sphinx or Kaldi dictionary: on each line a word, then its phones.

        An alternative is written ``WORD(2)``, or by repeating the word. Comments are skipped,
        and so are the probabilities in Kaldi's ``lexiconp.txt``. Case is kept.

        Parameters
        ----------
        path : str or path-like
            The file, which is gzipped if its name ends in ``.gz``.
        strip_stress : bool, default=False
            Whether to read CMUdict's ``AH0``, ``AH1`` and ``AH2`` all as ``AH``.
        encoding : str, default="utf-8"
            The file's encoding. CMUdict 0.7b needs ``"latin-1"``.

        Returns
        -------
        Lexicon
        """
        entries = [
            (number, fields)
            for number, line in numbered_lines(path, encoding)
            if (fields := _COMMENT.sub("", line).split())
        ]
        if not entries:
            raise malformed(path, 1, "the lexicon has no words.")
        # Phones may be numbered too, so a column is a probability only if it is one throughout.
        is_weighted = all(len(fields) > 1 and _is_probability(fields[1]) for _, fields in entries)
        pronunciations: dict[str, list[list[str]]] = {}
        for number, (word, *phones) in entries:
            phones = phones[is_weighted:]
            if not phones:
                raise malformed(path, number, f"{word!r} has no phones after it.")
            if "." in phones[0] and _NUMBER.fullmatch(phones[0]):
                problem = (
                    f"{phones[0]} stands where a phone should. Give one probability from 0 to 1 "
                    "on every line, or on none."
                )
                raise malformed(path, number, problem)
            if strip_stress:
                phones = [phone.rstrip("012") or phone for phone in phones]
            pronunciations.setdefault(_VARIANT.sub("", word), []).append(phones)
        return cls(pronunciations)

    @property
    def phones(self) -> list[str]:
        """Every phone that some word uses, sorted."""
        return sorted({phone for word in self for phones in self[word] for phone in phones})

    def __getitem__(self, word: Word) -> tuple[Pronunciation, ...]:
        return self.pronunciations[word]

    def __contains__(self, word: Word) -> bool:
        return word in self.pronunciations

    def __iter__(self) -> Iterator[Word]:
        return iter(self.pronunciations)

    def __len__(self) -> int:
        return len(self.pronunciations)

    def __repr__(self) -> str:
        return f"<Lexicon of {len(self)} words>"

    def __sklearn_clone__(self) -> Lexicon:
        return self  # it never changes, and may be large


def _alternatives(word: Word, given: Any) -> tuple[Pronunciation, ...]:
    alternatives = [
        tuple(phones.split() if isinstance(phones, str) else map(str, phones))
        for phones in ([given] if isinstance(given, str) else given)
    ]
    if not alternatives or not all(alternatives):
        raise ValueError(f"The word {word!r} has no phones.")
    if len(given) > 1 and not isinstance(given, str) and all(map(_is_lone_phone, given)):
        raise ValueError(
            f"{given!r} could be one pronunciation of {word!r} or several. Write "
            f"{' '.join(given)!r} for one, or {[[phone] for phone in given]} for several."
        )
    return tuple(dict.fromkeys(alternatives))


def _is_lone_phone(item: Any) -> bool:
    return isinstance(item, str) and len(item.split()) == 1


def _is_probability(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field)) and float(field) <= 1
