"""The ARPA file format for back-off n-gram models."""

import math
import re
from array import array
from collections.abc import Iterator

import numpy as np

from ..._utils.text_files import Path, malformed, numbered_lines, open_text
from ..._utils.typing import Integers
from ._text import Word
from ._trie import ROOT, Level

_COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)")
_FIELD = re.compile(r"[^ \t]+")  # other white space may be part of a word


def read_arpa(path: Path, encoding: str) -> tuple[tuple[str, ...], tuple[Level, ...]]:
    """Return a file's vocabulary and its n-grams."""
    return _Reader(path, encoding).read()


class _Reader:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.lines = numbered_lines(path, encoding)
        self.number, self.line = 1, ""
        self.vocabulary: dict[str, int] = {}
        self.keys: list[Integers] = []  # for each order, its sorted (context, word) pairs

    def read(self) -> tuple[tuple[str, ...], tuple[Level, ...]]:
        while self.line != "\\data\\":  # any text may come first
            self.advance("\\data\\")
        counts: list[int] = []
        while (match := _COUNT.fullmatch(self.advance())) and int(match[1]) == len(counts) + 1:
            counts.append(int(match[2]))
        if not counts or not counts[0]:
            raise self.error("expected 'ngram 1=' and the number of words.")
        levels = [self.read_level(order, count) for order, count in enumerate(counts, start=1)]
        self.expect("\\end\\")
        levels[-1].backoffs[:] = 0  # nothing backs off from the highest order
        return tuple(self.vocabulary), tuple(levels)

    def read_level(self, order: int, count: int) -> Level:
        self.expect(f"\\{order}-grams:")
        numbers, words, weights = array("q"), array("q"), array("d")
        while not self.advance().startswith("\\"):
            fields = _FIELD.findall(self.line)
            weights.extend(self.parse_weights(fields, order))
            numbers.append(self.number)
            if order == 1:
                self.vocabulary.setdefault(fields[1], len(self.vocabulary))
            try:
                words.extend([self.vocabulary[word] for word in fields[1 : order + 1]])
            except KeyError as error:
                raise self.error(f"the word {error} is not among the 1-grams.") from None
        ngrams = np.array(words).reshape(-1, order)
        contexts = self.find_contexts(ngrams, np.array(numbers))
        keys = contexts * len(self.vocabulary) + ngrams[:, -1]
        rank = keys.argsort(kind="stable")
        repeats = rank[1:][np.diff(keys[rank]) == 0]
        if len(repeats):
            raise malformed(self.path, numbers[repeats.min()], f"this {order}-gram is a repeat.")
        if len(keys) != count:
            raise self.error(f"the header promises {count} {order}-grams, but {len(keys)} came.")
        self.keys.append(keys[rank])
        log_probs, backoffs = np.array(weights).reshape(-1, 2).T
        return Level(contexts[rank], ngrams[rank, -1], log_probs[rank], backoffs[rank])

    def parse_weights(self, fields: list[str], order: int) -> tuple[float, float]:
        try:
            (backoff,) = map(float, fields[order + 1 :] or ["0"])
            log_prob = float(fields[0])
            if len(fields) > order and log_prob <= 1e-4 and backoff < math.inf:
                # -99 is the format's own zero, and unlike -inf it can be weighted by 0.
                return max(log_prob, -99.0), max(backoff, -99.0)
        except ValueError:
            pass
        raise self.error(
            f"expected a log probability of at most 0, {order} word(s) and perhaps a back-off "
            f"weight, but found {self.line[:80]!r}."
        )

    def find_contexts(self, ngrams: Integers, numbers: Integers) -> Integers:
        entries, first = np.full(len(ngrams), ROOT), ROOT + 1
        for keys, words in zip(self.keys, ngrams.T, strict=False):
            wanted = entries * len(self.vocabulary) + words
            places = keys.searchsorted(wanted)
            missing = np.append(keys, -1)[places] != wanted
            if missing.any():
                problem = f"all but its last word should be listed as a {len(self.keys)}-gram."
                raise malformed(self.path, numbers[missing.argmax()], problem)
            entries, first = first + places, first + len(keys)
        return entries

    def advance(self, awaited: str = "\\end\\") -> str:
        self.number, self.line = next(self.lines, (self.number, ""))
        if not self.line:
            raise self.error(f"the file ends here, without a line that says {awaited}")
        return self.line

    def expect(self, heading: str) -> None:
        if self.line != heading:
            raise self.error(f"expected {heading} but found {self.line[:80]!r}.")

    def error(self, problem: str) -> ValueError:
        return malformed(self.path, self.number, problem)


def write_arpa(path: Path, words: tuple[Word, ...], levels: tuple[Level, ...]) -> None:
    for word in words:
        if not re.fullmatch(r"[^ \t\r\n]+", str(word)):
            raise ValueError(f"An ARPA file cannot hold the word {word!r}: spaces end a word.")
    with open_text(path, "w", "utf-8") as file:
        file.writelines(_lines(words, levels))


def _lines(words: tuple[Word, ...], levels: tuple[Level, ...]) -> Iterator[str]:
    yield "\\data\\\n"
    for order, level in enumerate(levels, start=1):
        yield f"ngram {order}={len(level.contexts)}\n"
    prefixes = [""]
    for order, level in enumerate(levels, start=1):
        yield f"\n\\{order}-grams:\n"
        for context, word, log_prob, backoff in zip(*map(np.ndarray.tolist, level), strict=True):
            ngram = f"{prefixes[context]}{words[word]}"
            if order == len(levels):
                yield f"{log_prob:.7f}\t{ngram}\n"
            else:
                yield f"{log_prob:.7f}\t{ngram}\t{backoff:.7f}\n"
                prefixes.append(ngram + " ")
    yield "\n\\end\\\n"
