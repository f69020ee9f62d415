"""Words, and transcripts as users and other toolkits write them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ..._utils.typing import Label

Word = Label  # usually text, but gestures may be numbered
Transcripts = Iterable[str | Iterable[Word]]

START, END, SILENCE = "<s>", "</s>", "<sil>"
MARKS = (START, END, SILENCE)
VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # as in READ(2), a word's second pronunciation

_FILLER = re.compile(r"<.*>|\[.*\]|\+\+.*\+\+|!SIL")
_SPHINX_ID = re.compile(r"\(([^\s()]+)(?: -?\d+)?\)")  # its decoder adds the score
_KALDI_ID = re.compile(r"(?=.*\d)\S{4,}|.*[^\W\d].*[-_].*\d.*")
_FEWEST_NUMERIC_IDS = 10  # a few sentences may each begin with another year


class Utterances(NamedTuple):
    """Transcripts, and the ids that were written with them, if any."""

    transcripts: list[list[Word]]
    ids: list[str] | None


def composed(word: Word) -> Word:
    """Return text in Unicode's composed form, so that equal words are equal strings."""
    return unicodedata.normalize("NFC", word) if isinstance(word, str) else word


def is_filler(word: Word) -> bool:
    """Whether a word stands for a noise or an unknown word, as ``<unk>`` and ``[laugh]`` do."""
    return isinstance(word, str) and bool(_FILLER.fullmatch(word))


def as_transcripts(transcripts: Transcripts) -> list[list[Word]]:
    """Return each transcript as a list of words, without marks or an utterance's id."""
    return read_utterances(transcripts).transcripts


def read_utterances(transcripts: Transcripts) -> Utterances:
    """Split transcripts into words and ids. Sphinx ends a line in its id; Kaldi begins with it."""
    if isinstance(transcripts, str | Mapping) or not np.iterable(transcripts):
        raise ValueError("Give a list of transcripts, each a list of words or a string.")
    given = transcripts.to_pylist() if hasattr(transcripts, "to_pylist") else list(transcripts)
    lines = [_as_words(transcript, index) for index, transcript in enumerate(given)]
    endings = list(map(_sphinx_ending, lines))
    ids = [name for name, _ in endings]
    # A last word in parentheses may be a remark, such as (laughs), unless all lines have one.
    has_ids = all(ids) and (len(set(ids)) == len(ids) > 1 or not any(map(str.isalpha, ids)))
    for line, (_, n_words) in zip(lines, endings, strict=True):
        if has_ids or line[n_words - 1 : n_words] == [END]:
            line[:] = [_without_variant(word) for word in line[:n_words]]
    if not has_ids and all(isinstance(line, str) for line in given) and _begin_with_ids(lines):
        ids, has_ids = [str(line.pop(0)) for line in lines], True
    words = [[word for word in line if word not in MARKS] for line in lines]
    return Utterances(words, ids if has_ids else None)


def _as_words(transcript: str | Iterable[Word], index: int) -> list[Word]:
    if isinstance(transcript, str):
        return [*unicodedata.normalize("NFC", transcript.lstrip("\ufeff")).split()]
    if isinstance(transcript, bytes) or not np.iterable(transcript):
        raise ValueError(
            f"Transcript {index} is {transcript!r:.60}; expected a list of words or a string."
        )
    words = [word.item() if isinstance(word, np.generic) else word for word in transcript]
    for word in words:
        if not isinstance(word, str | int):
            raise ValueError(f"Transcript {index} holds {word!r}; a word is text or an integer.")
    return list(map(composed, words))


def _without_variant(word: Word) -> Word:
    return VARIANT.sub("", word) if isinstance(word, str) and word.endswith(")") else word


def _sphinx_ending(line: list[Word]) -> tuple[str, int]:
    """Return the id in parentheses that a line ends in, or "", and how many words precede it."""
    if line and str(line[-1]).endswith(")"):
        for size in (1, 2):
            if match := _SPHINX_ID.fullmatch(" ".join(map(str, line[-size:]))):
                return match[1], len(line) - size
    return "", len(line)


def _begin_with_ids(lines: list[list[Word]]) -> bool:
    """Whether each line begins with a name like spk1-utt07, which is its own and is no word."""
    if len(lines) < 2 or not all(line and _KALDI_ID.fullmatch(str(line[0])) for line in lines):
        return False
    ids = {str(line[0]) for line in lines}
    words = {str(word) for line in lines for word in line[1:]}
    if len(ids) < len(lines) or not ids.isdisjoint(words):
        return False
    if all(map(str.isdigit, ids)) and len(ids) < _FEWEST_NUMERIC_IDS:
        return False
    return 2 * sum(bool(_KALDI_ID.fullmatch(word)) for word in words) < len(words)
