"""The dictionary files of CMUdict, Sphinx, Kaldi and the Montreal Forced Aligner."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from ..._utils.text_files import Path, malformed, numbered_lines
from ._text import VARIANT

# "#HASH-MARK" is a word. Kaldi ends homophones in #1, #2 and so on, to keep its graphs determinate.
_NOT_AN_ENTRY = re.compile(r"^(;;|##|#$|#\s).*|\s#(\s.*|\d*$)")
_NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
# The pronunciation's probability, that of silence after it, and two corrections for what precedes.
_MOST_WEIGHTS = 4


def read_entries(path: Path, encoding: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield each line's word and phones."""
    lines = [
        (number, entry)
        for number, line in numbered_lines(path, encoding)
        if (entry := _NOT_AN_ENTRY.sub("", line).strip() if "#" in line or ";" in line else line)
        and not entry.isspace()
    ]
    if not lines:
        raise malformed(path, 1, "the lexicon has no words.")
    has_tabs = 2 * sum("\t" in line for _, line in lines) > len(lines)
    entries = [_split(line, has_tabs) for _, line in lines]
    # Phones may be numbered too, so a bare 1 or 0 is a probability only if the file says so.
    firsts = {fields[0] if fields else "" for _, fields in entries}
    is_weighted = all(map(_is_probability, firsts)) or (
        any(_is_probability(first) and _is_fraction(first) for first in firsts)
        and not any(fields[-1].isdigit() for _, fields in entries if fields)
    )
    for (number, _), (word, fields) in zip(lines, entries, strict=True):
        phones = fields[_count_weights(fields, is_weighted) :]
        if not phones:
            raise malformed(path, number, f"{word!r} has no phones after it.")
        if _is_fraction(phones[0]):
            problem = f"{phones[0]} stands where a phone, or a probability from 0 to 1, should."
            raise malformed(path, number, problem)
        yield VARIANT.sub("", word) if word.endswith(")") else word, phones


def _split(line: str, has_tabs: bool) -> tuple[str, tuple[str, ...]]:
    word, tab, rest = line.partition("\t")
    if has_tabs and tab and not _is_fraction(word.rstrip().partition(" ")[2]):
        return word.strip(), tuple(rest.split())
    word, *fields = line.split()
    return word, tuple(fields)


def _count_weights(fields: tuple[str, ...], is_weighted: bool) -> int:
    if not fields or not _is_probability(fields[0]):
        return 0
    numbers = list(takewhile(_NUMBER.fullmatch, fields[:_MOST_WEIGHTS]))
    if any(map(_is_fraction, numbers[1:])):
        return len(numbers)
    return int(is_weighted or _is_fraction(fields[0]))


@lru_cache(maxsize=4096)  # the same few phones and probabilities come again and again
def _is_fraction(field: str) -> bool:
    return ("." in field or "-" in field) and bool(_NUMBER.fullmatch(field))


@lru_cache(maxsize=4096)
def _is_probability(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field)) and float(field) <= 1
