"""Checks on the indices in a file, which the compiled kernels would follow without looking."""

from typing import Any

import numpy as np

from .._utils.ragged import renumber
from .._utils.typing import Integers


def check_indices(tag: str, record: Any) -> None:
    """Refuse a record of fitted state whose indices point outside its own arrays."""
    if not _is_sound(tag, record):
        raise ValueError(f"Its {tag} has an index that is out of range or out of order.")


def _is_sound(tag: str, record: Any) -> bool:
    if np.min(getattr(record, "lags", 0), initial=0) < 0:
        return False
    match tag:
        case "topology":  # a recogniser's unit has an arc out, to one state past its last
            return _within(record.sources, 0, record.n_states) and _within(
                record.targets, 0, record.n_states + 1
            )
        case "transitions" | "observed-transitions":
            return _numbers_runs(record.sources, len(record.log_probabilities))
        case "gaussian-emissions":
            n_states = len(record.lags)
            return (
                _numbers_runs(record.owners, len(record.means))
                and _numbers_runs(record.units, n_states)
                and record.owners[-1] == n_states - 1
            )
        case "ngram-model":  # the contexts of each order are the entries of the one before
            edges = np.cumsum([0, 1, *(len(level.contexts) for level in record.levels)])
            return all(
                _within(level.contexts, low, high)
                and _within(level.last_words, 0, len(record.words))
                for level, low, high in zip(record.levels, edges, edges[1:], strict=False)
            )
    return True


def _within(indices: Integers, low: int, high: int) -> bool:
    return bool(((low <= indices) & (indices < high)).all())


def _numbers_runs(owners: Integers, n_items: int) -> bool:
    return len(owners) == n_items and np.array_equal(owners, renumber(owners))
