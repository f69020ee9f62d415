"""Which units there are, and which of them stand for a phone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..language._lexicon import Lexicon
from ..language._text import SILENCE, Word, composed

Phone = Word  # where the units are words, each word is its own only phone
ANY = "*"  # the phone before a shared on-glide


@dataclass(frozen=True, eq=False)
class Inventory:
    """The units: one for each phone, then the on-glides if they are demisyllables."""

    phones: tuple[Phone, ...]  # with silence, if there is any
    glides: tuple[tuple[Phone, Phone], ...] = ()  # (phone before, phone)

    def __post_init__(self) -> None:
        # A model file may hold its names in another Unicode form than words are read in.
        glides = tuple((composed(before), composed(phone)) for before, phone in self.glides)
        object.__setattr__(self, "phones", tuple(map(composed, self.phones)))
        object.__setattr__(self, "glides", glides)

    @cached_property
    def index(self) -> dict[Phone, int]:
        return {unit: place for place, unit in enumerate((*self.phones, *self.glides))}

    def __getstate__(self) -> dict[str, object]:
        return {"phones": self.phones, "glides": self.glides}  # skops refuses the index's keys

    @property
    def names(self) -> list[Word]:
        return [*self.phones, *(f"{before}-{phone}" for before, phone in self.glides)]

    @property
    def parents(self) -> list[int]:
        """For each unit, itself, or if it is an on-glide, the shared one."""
        shared = [self.index[ANY, phone] for _, phone in self.glides]
        return [*range(len(self.phones)), *shared]

    @property
    def phone_units(self) -> list[int]:
        """For each unit, itself, or if it is an on-glide, the phone that it leads to."""
        return [*range(len(self.phones)), *(self.index[phone] for _, phone in self.glides)]

    @property
    def has_silence(self) -> bool:
        return SILENCE in self.index

    def glide(self, before: Phone, phone: Phone) -> int | None:
        """The unit that leads into a phone: its own, the shared one, or none."""
        return self.index.get((before, phone), self.index.get((ANY, phone)))

    def context(self, phone: Phone) -> Phone:
        """As much of a phone as the next one's units depend on."""
        return phone if self.glides else SILENCE

    def with_shared_glides(self) -> Inventory:
        glides = tuple((ANY, phone) for phone in self.phones if phone != SILENCE)
        return Inventory(self.phones, glides)

    def with_own_glides(self, pairs: Iterable[tuple[Phone, Phone]], min_count: int) -> Inventory:
        """Add an on-glide for each (phone before, phone) that occurs often enough."""
        counts = Counter(pairs)
        common = sorted(pair for pair, count in counts.items() if count >= min_count)
        return Inventory(self.phones, (*self.glides, *common))


def pronounce(word: Word, lexicon: Lexicon | None, inventory: Inventory) -> list[tuple[Phone, ...]]:
    """The word's pronunciations, less those that need a phone without a model."""
    if lexicon is None:
        return [(word,)] if word in inventory.index else []
    known = inventory.index.__contains__
    return [phones for phones in lexicon[word] if all(map(known, phones))]


def distinct_words(transcripts: list[list[Word]], lexicon: Lexicon | None) -> dict[Word, int]:
    """Return the first transcript in which each word occurs, if the lexicon has them all."""
    firsts: dict[Word, int] = {}
    for index, words in enumerate(transcripts):
        for word in words:
            firsts.setdefault(word, index)
    if lexicon is not None and (missing := [word for word in firsts if word not in lexicon]):
        named = ", ".join(f"{word!r} (transcript {firsts[word]})" for word in missing[:10])
        raise ValueError(f"The lexicon lacks {len(missing)} word(s): {named}. Case matters.")
    return firsts
