"""Column names and types, in pandas, polars and Arrow alike.

scikit-learn keeps names too, but which libraries it recognises depends on its version.
"""

import warnings
from collections.abc import Hashable, Iterable

import numpy as np
from sklearn.base import BaseEstimator

from .._utils.typing import SequencesLike

Names = list[Hashable]


def column_names(table: SequencesLike) -> Names | None:
    """Return the names of a table's columns, or None for anything that is not a table."""
    if type(table) is np.ndarray:
        return None
    # Arrow's ``columns`` holds the data itself.
    names = table.column_names if hasattr(table, "num_columns") else getattr(table, "columns", None)
    if names is None:
        return None
    return names if isinstance(names, list) else np.asarray(names).tolist()


def column_types(item: SequencesLike) -> list[str]:
    """Return what its own library calls the type of each column of a table, or of a series."""
    if hasattr(item, "num_columns"):
        return list(map(str, item.schema.types))
    if len(getattr(item, "shape", ())) == 2:
        return list(map(str, getattr(item, "dtypes", ())))
    return [str(getattr(item, "dtype", getattr(item, "type", "")))]


def shared_names(items: Iterable[object]) -> Names | None:
    """Return the column names of those sequences that are tables, which must all agree."""
    names = None
    for index, others in enumerate(map(column_names, items)):
        if names is None:
            names = others
        elif others is not None and others != names:
            raise ValueError(
                f"Sequence {index} has the columns {others}, but those before it have {names}. "
                "All need the same columns in the same order."
            )
    return names


def check_names(estimator: BaseEstimator, names: Names | None, *, reset: bool) -> None:
    """Record ``feature_names_in_``, or hold later input to it. Only strings count as names."""
    if names is not None and not any(isinstance(name, str) for name in names):
        names = None
    if reset:
        vars(estimator).pop("feature_names_in_", None)
        if names is not None:
            estimator.feature_names_in_ = np.array(_check_usable(names), dtype=object)
        return
    owner, fitted = type(estimator).__name__, getattr(estimator, "feature_names_in_", None)
    if fitted is None and names is not None:
        message = f"X has feature names, but {owner} was fitted without feature names"
        warnings.warn(message, stacklevel=5)
    elif fitted is not None and names is None:
        message = f"X does not have valid feature names, but {owner} was fitted with feature names"
        warnings.warn(message, stacklevel=5)
    elif fitted is not None and names is not None and names != fitted.tolist():
        raise ValueError(
            "The feature names should match those that were passed during fit. "
            + _difference(names, fitted.tolist())
        )


def _check_usable(names: Names) -> Names:
    if not all(isinstance(name, str) for name in names):
        raise ValueError(f"The columns {names} mix strings with other names. Make all strings.")
    if len(set(names)) < len(names):
        raise ValueError(f"The columns {names} have a name twice. Give each its own.")
    return names


def _difference(names: Names, fitted: Names) -> str:
    unseen = [name for name in names if name not in fitted]
    missing = [name for name in fitted if name not in names]
    if unseen or missing:
        return f"Unseen at fit time: {unseen}. Seen at fit time, yet now missing: {missing}."
    return f"They must be in the same order as they were in fit: {fitted}."
