"""What ``"auto"`` means for states that emit symbols. ``docs/symbols.rst`` gives the reasons."""

from dataclasses import replace

import numpy as np

from ..._data.survey import TrainingSet
from ..._utils.typing import Floats, Integers
from ..protocol import Family, Settings, Shapes
from ..sizes import check_size, or_auto
from .block import Block
from .table import CategoricalEmissions, index_grams

_STRENGTH = 16.0  # chosen with the constants in smoothing.py
_COUNT_OF_UNSEEN = 0.5  # Jeffreys' prior
_LONGEST_LAG = 12
_VISITS = (
    64  # to a typical context, where no held-out scores choose the lag: four times the strength
)
_MOST_PROBABILITIES = 2**23  # that a lag of "auto" may take, over all classes
_FRAMES_PER_CHUNK = 2**17


def plan_categorical(
    data: TrainingSet, shapes: Shapes, settings: Settings, like: CategoricalEmissions | None
) -> tuple[CategoricalEmissions, Integers]:
    """Return states that list their classes' grams, and give each symbol its overall frequency."""
    sizes = shapes.n_states
    if like:
        empty = like.with_symbols(data.columns[0].n_symbols)
    else:
        strength = _STRENGTH if settings.shrinkage == "auto" else float(settings.shrinkage)
        empty = CategoricalEmissions((), np.log(frequencies(data)), strength)
    base = np.exp(empty.log_base)
    auto = [
        like.history if like else max(1, longest_lag(data, base, size, _VISITS)) for size in sizes
    ]
    lags = or_auto(shapes.lags or [0] * len(sizes), auto)
    indices = index_grams(data, lags)
    check_size(float(sum(map(len, indices))) * sizes.max(), "Lower n_states or lag.")
    blocks = (
        Block.estimate(grams, np.zeros((len(grams), size)), base, empty.strength)
        for grams, size in zip(indices, sizes, strict=True)
    )
    return replace(empty, blocks=tuple(blocks)), np.ones(sizes.sum(), dtype=np.intp)


CATEGORICAL = Family(CategoricalEmissions, reads="symbol", is_joint=False, plan=plan_categorical)


def frequencies(data: TrainingSet) -> Floats:
    """Return the share of the frames that each symbol has, and then that of an unseen one."""
    counts = np.full(data.columns[0].n_symbols + 1, _COUNT_OF_UNSEEN)
    for batch, piece in data.sequences.walk(_FRAMES_PER_CHUNK):
        codes, weights = piece.pack().buffer[:, 0], data.weights[batch].repeat(piece.lengths)
        is_seen = ~np.isnan(codes)
        counts += np.bincount(codes[is_seen].astype(np.intp), weights[is_seen], len(counts))
    return counts / counts.sum()


def longest_lag(data: TrainingSet, base: Floats, n_states: int, n_visits: int = 1) -> int:
    """Return the longest lag at which a state still meets a typical context so many times."""
    n_frames, perplexity = data.survey.frames_per_class, np.exp(-base @ np.log(base))
    lags = np.arange(_LONGEST_LAG + 1)
    n_contexts = perplexity**lags
    n_grams = np.minimum(n_contexts * perplexity, n_frames).cumsum()
    suits = (n_contexts * n_states * n_visits <= n_frames) & (lags < data.survey.median_length)
    fits = n_grams * n_states * data.n_classes <= _MOST_PROBABILITIES
    return int(lags[suits & fits].max(initial=0))
