"""Which frames decided, for a model that judges a sequence only as a whole."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..._data.sequences import Sequences
from ..._utils.typing import Floats

_MOST_STRETCHES = 20
_N_ORDERS = 8  # each of which is also run backwards


def share_among_frames(score: Callable[[Sequences], Floats], sequence: Sequences) -> Floats:
    """Split one sequence's scores into (n_frames, n_classes) shares that add up to them.

    Stretches are revealed one by one in a sequence of gaps, and each is credited with its mean
    effect over several orders, which estimates its Shapley value.
    """
    frames = np.asarray(sequence[0], dtype=float)
    n_stretches = min(len(frames), _MOST_STRETCHES)
    stretches = np.arange(len(frames)) * n_stretches // len(frames)
    rng = np.random.default_rng(0)
    orders = [rng.permutation(n_stretches) for _ in range(_N_ORDERS)]
    effects = []
    for turns in [*orders, *(n_stretches - 1 - order for order in orders)]:
        is_shown = turns[stretches] < np.arange(n_stretches + 1)[:, None]
        is_shown[:, -1] = True  # gaps at the very end would be taken for padding
        stages = Sequences.from_arrays(np.where(is_shown[..., None], frames, np.nan))
        scores = score(replace(stages, columns=sequence.columns))
        effects.append(np.diff(scores, axis=0)[turns] + scores[0] / n_stretches)
    return (np.mean(effects, axis=0) / np.bincount(stretches)[:, None])[stretches]
