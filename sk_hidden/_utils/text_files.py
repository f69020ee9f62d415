"""Text files read line by line, with errors that say where."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Iterator
from typing import TextIO, cast

Path = str | os.PathLike[str]

_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def open_text(path: Path, mode: str, encoding: str) -> TextIO:
    """Open a text file, which is compressed if its name ends in .gz, .bz2 or .xz."""
    opener = _OPENERS.get(os.path.splitext(path)[1].lower(), open)
    options = {"encoding": encoding, "errors": "surrogateescape"}
    return cast(TextIO, opener(os.path.expanduser(path), mode + "t", **options))  # type: ignore[operator]


def malformed(path: Path, line: int, problem: str) -> ValueError:
    return ValueError(f"{os.fspath(path)}, line {line}: {problem}")


def numbered_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, stripped, after its number."""
    number = 0
    with open_text(path, "r", encoding) as file:
        try:
            for number, line in enumerate(file, start=1):
                if "\0" in line or not (line.isascii() or _is_decoded(line)):
                    raise malformed(
                        path,
                        number,
                        f"this is not {encoding} text. Save it as UTF-8, or pass encoding=. A "
                        "binary file must be converted to text, and a compressed one must be "
                        "named .gz, .bz2 or .xz.",
                    )
                if line := line.strip(" \t\n\x1a\ufeff"):
                    yield number, line
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise malformed(
                path, number + 1, f"the compressed data is broken ({error})."
            ) from error


def _is_decoded(line: str) -> bool:
    """Whether no byte was left over, as a surrogate, when the line was decoded."""
    try:
        line.encode()
    except UnicodeEncodeError:
        return False
    return True
