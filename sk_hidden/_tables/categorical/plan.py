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
        empty = CategoricalEmissions((), np.log(_frequencies(data)), strength)
    base = np.exp(empty.log_base)
    entropy = float(-base @ empty.log_base)
    lags = or_auto(shapes.lags or [0] * len(sizes), [_lag(data, entropy, size) for size in sizes])
    indices = index_grams(data, lags)
    check_size(float(sum(map(len, indices))) * sizes.max(), "Lower n_states or lag.")
    blocks = (
        Block.estimate(grams, np.zeros((len(grams), size)), base, empty.strength)
        for grams, size in zip(indices, sizes, strict=True)
    )
    return replace(empty, blocks=tuple(blocks)), np.ones(sizes.sum(), dtype=np.intp)


CATEGORICAL = Family(CategoricalEmissions, reads="symbol", is_joint=False, plan=plan_categorical)


def _frequencies(data: TrainingSet) -> Floats:
    """Return the share of the frames that each symbol has, and then that of an unseen one."""
    counts = np.full(data.columns[0].n_symbols + 1, _COUNT_OF_UNSEEN)
    for batch, piece in data.sequences.walk(_FRAMES_PER_CHUNK):
        codes, weights = piece.pack().buffer[:, 0], data.weights[batch].repeat(piece.lengths)
        is_seen = ~np.isnan(codes)
        counts += np.bincount(codes[is_seen].astype(np.intp), weights[is_seen], len(counts))
    return counts / counts.sum()


def _lag(data: TrainingSet, entropy: float, n_states: int) -> int:
    """Return the longest lag at which a state still meets a typical context about once."""
    n_frames = data.survey.frames_per_class
    lags = np.arange(_LONGEST_LAG + 1)
    n_contexts = np.exp(entropy * lags)
    n_grams = np.minimum(n_contexts * np.exp(entropy), n_frames).cumsum()
    suits = (n_contexts <= n_frames / n_states) & (lags < data.survey.median_length)
    fits = n_grams * n_states * data.n_classes <= _MOST_PROBABILITIES
    return int(lags[suits & fits].max(initial=1))
