"""The first passes of embedded training, in which all units begin alike.

A state that takes the wrong frames early keeps them: a vowel swallows the consonant before it,
or silence the end of a word. So the passes commit slowly. Pauses are forbidden at first, the
states of a phone share one Gaussian, and the frames' scores are weakened, as in deterministic
annealing.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._engine.accumulator import expect
from ..._engine.model import Model
from ..._engine.workers import Workers
from ..._utils.typing import Floats, Integers

# Without pauses between words, then with them. For each pass: whether a phone's states are tied,
# and how many features' worth of evidence a frame may give.
FLAT_START: dict[bool, list[tuple[bool, float]]] = {
    False: [(True, 4)] * 2,
    True: [(True, 4)] * 3 + [(False, evidence) for evidence in (4, 4, 6, 8, 12, 20, np.inf)],
}


class _Weakened(NamedTuple):
    """A table of emissions, or its scorer, whose scores are multiplied by a sharpness."""

    inner: Any
    sharpness: float

    def scorer(self, columns: Integers) -> "_Weakened":
        return self._replace(inner=self.inner.scorer(columns))

    def empty_statistics(self) -> Floats:
        return self.inner.empty_statistics()

    @property
    def rows(self) -> Integers:
        return self.inner.rows

    def evaluate(self, chunk: Chunk) -> tuple[Floats, Any]:
        scores, memory = self.inner.evaluate(chunk)
        return self.sharpness * scores, memory

    def gather(self, chunk: Chunk, memory: Any, posteriors: Floats) -> Floats:
        return self.inner.gather(chunk, memory, posteriors)


def cautious_pass(model: Model, workers: Workers, sharpness: float, ties: Integers | None) -> Model:
    """Re-estimate states of one Gaussian each. Those with equal ``ties`` pool their frames."""
    weakened = replace(model, emissions=_Weakened(model.emissions, sharpness))
    statistics = expect(weakened, workers).statistics
    if ties is not None:
        pooled = np.zeros_like(statistics["emissions"])
        np.add.at(pooled, ties, statistics["emissions"])
        statistics["emissions"] = pooled[ties]
    return model.update(statistics)
