"""Keeping row numbers and clocks out of the features, where they would give sorted labels away."""

import re
from collections.abc import Hashable, Mapping

import numpy as np

from ..._utils.typing import Booleans, Floats, Integers

_NAMES = re.compile(
    r"(.*[\W_])?(index|idx|level_0|row|frame|sample|seq|counter|tick|t|ts|time|timestamp|epoch"
    r"|millis|ms|seconds?|secs?|elapsed)s?([\W_].*)?",
    re.IGNORECASE,
)
_MIN_STEPS = 20  # a reading may well rise this few times in a row
_STEADY_SHARE = 0.9  # of a clock's steps; it may wrap around, or lose a few rows


def refuse_counters(columns: Mapping[Hashable, Floats], order: Integers, opens: Booleans) -> None:
    """Refuse a default feature that only counts.

    ``columns`` are in the table's order, and ``opens`` marks each recording's first row once
    they are put in ``order``.
    """
    steps = {name: np.diff(values[order])[~opens[1:]] for name, values in columns.items()}
    named = [name for name in columns if _NAMES.fullmatch(str(name)) and _is_one_way(steps[name])]
    counting = [name for name in columns if _counts(columns[name], steps[name])]
    # If every column counts, nothing else can have been meant for the features.
    if suspects := named or (counting if len(counting) < len(columns) else []):
        raise ValueError(
            f"Column {suspects[0]!r} runs like a counter or a clock, which would give sorted "
            "labels away. Pass it as `time`, drop it, or list the `features`, with it or without."
        )


def _is_one_way(steps: Floats) -> bool:
    return bool((steps > 0).any() != (steps < 0).any())


def _is_steady(steps: Floats) -> bool:
    if len(steps) < _MIN_STEPS:
        return False
    usual = np.median(steps[:: 1 + len(steps) // 1000])
    return bool(np.mean(abs(steps - usual) < abs(usual) / 2) >= _STEADY_SHARE)


def _counts(values: Floats, steps: Floats) -> bool:
    """Whether a column is steady, rises at every step of each recording, or never turns back."""
    always_rises = len(steps) >= _MIN_STEPS and bool((steps > 0).all())
    changes = np.diff(values)
    never_turns = _is_one_way(changes) and int((abs(changes) > 0).sum()) >= _MIN_STEPS
    return _is_steady(steps) or always_rises or never_turns
