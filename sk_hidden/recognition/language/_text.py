"""Text files read line by line, and transcripts as users write them."""

import gzip
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

Path = str | os.PathLike[str]
Word = Any  # usually text, but gestures may be numbered

START, END, SILENCE = "<s>", "</s>", "<sil>"
MARKS = (START, END, SILENCE)


def open_text(path: Path, mode: str, encoding: str) -> Any:
    opener = gzip.open if os.fspath(path).lower().endswith(".gz") else open
    return opener(path, mode + "t", encoding=encoding, errors="surrogateescape")


def malformed(path: Path, line: int, problem: str) -> ValueError:
    return ValueError(f"{os.fspath(path)}, line {line}: {problem}")


def numbered_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, stripped, after its number."""
    number = 0
    with open_text(path, "r", encoding) as file:
        try:
            for number, line in enumerate(file, start=1):
                if "\0" in line or not (line.isascii() or _is_decoded(line)):
                    problem = f"this is not {encoding} text. Save it as UTF-8, or pass encoding=."
                    raise malformed(path, number, problem)
                if line := line.strip(" \t\n\x1a\ufeff"):
                    yield number, line
        except (EOFError, gzip.BadGzipFile) as error:
            raise malformed(path, number + 1, f"the gzip data is broken ({error}).") from error


def _is_decoded(line: str) -> bool:
    return not any("\udc80" <= character <= "\udcff" for character in line)


def as_transcripts(transcripts: Iterable[Any]) -> list[list[Word]]:
    """Return each transcript as a list of words, without Sphinx's sentence and silence marks."""
    if isinstance(transcripts, str) or not np.iterable(transcripts):
        raise ValueError("Give a list of transcripts, each a list of words or a string.")
    return [_as_words(transcript, index) for index, transcript in enumerate(transcripts)]


def _as_words(transcript: Any, index: int) -> list[Word]:
    if isinstance(transcript, str):
        transcript = transcript.split()
    if not np.iterable(transcript):
        raise ValueError(
            f"Transcript {index} is {transcript!r}; expected a list of words or a string."
        )
    words = [word.item() if isinstance(word, np.generic) else word for word in transcript]
    for word in words:
        if not isinstance(word, str | int):
            raise ValueError(f"Transcript {index} holds {word!r}; a word is text or an integer.")
    return [word for word in words if word not in MARKS]
