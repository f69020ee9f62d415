"""What the loaders share: choosing a part of a data set, and the shape of the result."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils import Bunch

from .._utils.sklearn import StrOptions
from .._utils.typing import Array, Booleans

LOADER_CONSTRAINTS = {"split": [StrOptions({"train", "test"}), None], "return_X_y": ["boolean"]}


def select_split(
    split: str | None, is_test: Booleans, **columns: Sequence[object] | Array
) -> Bunch:
    """Keep one part's entries of each column, be it a list or an array."""
    kept = (
        np.arange(len(is_test)) if split is None else np.flatnonzero(is_test == (split == "test"))
    )
    return Bunch(
        is_test=is_test[kept],
        **{
            name: [column[index] for index in kept.tolist()]
            if isinstance(column, Sequence)
            else column[kept]
            for name, column in columns.items()
        },
    )
