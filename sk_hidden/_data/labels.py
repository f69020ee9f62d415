"""Class labels, from whatever container holds them."""

import warnings
from numbers import Real

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._utils.typing import Array

TAGGER_ADVICE = "For a label on every frame, use sk_hidden.SequenceTagger."


def check_labels(y: object) -> Array:
    """Return class labels as a 1-D array, of the type that they were given in."""
    if issparse(y):
        raise ValueError("y must be a list of labels, not a sparse matrix.")
    # Lists are first read as objects, since NumPy would turn a NaN among strings into "nan".
    labels = np.fromiter(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if labels.ndim == 0:
        raise ValueError(f"y must be a list of labels, not {type(y).__name__}.")
    if labels.dtype.kind in "fO":
        _check_entries(labels.ravel())
    if isinstance(y, list | tuple):
        labels = np.asarray(y)
    elif labels.dtype == object and all(isinstance(label, Real) for label in labels.flat):
        labels = np.array(labels.tolist())  # scikit-learn takes objects only if they are text
    if labels.ndim > 1 and labels.shape[1:] != (1,):
        raise ValueError(
            "y should be a 1d array with one label for each sequence, but its shape is "
            f"{labels.shape}. {TAGGER_ADVICE} For one-hot rows, pass y.argmax(axis=1)."
        )
    labels = column_or_1d(labels, warn=True)
    with warnings.catch_warnings():
        # A few examples of many classes is ordinary here, and no sign of a regression target.
        warnings.filterwarnings("ignore", "The number of unique classes")
        try:
            check_classification_targets(labels)
        except TypeError as error:
            raise ValueError("y must hold only text, or only numbers.") from error
    return labels


def is_missing(value: object) -> bool:
    """Whether a single value is None, NaN, NaT or pandas' NA."""
    is_itself = value == value  # NA gives NA, which has no truth value
    return value is None or not (isinstance(is_itself, bool | np.bool_) and is_itself)


def is_nested(value: object) -> bool:
    """Whether an entry is a list, an array or the like, and not a single value."""
    is_sized = hasattr(value, "__len__") and not np.isscalar(value) and not isinstance(value, dict)
    return is_sized and getattr(value, "ndim", 1) > 0


def _is_one_label(row: object) -> bool:
    cells = np.array(row, dtype=object)
    return cells.shape in [(), (1,)] and np.isscalar(cells.item())


def _check_entries(labels: Array) -> None:
    entries = labels.tolist()
    nested = list(map(is_nested, entries))
    if any(nested):
        if all(nested) and all(map(_is_one_label, entries)):
            return  # a column vector
        raise ValueError(
            f"y must have one label for each sequence, but entry {nested.index(True)} is a "
            f"list. {TAGGER_ADVICE} For transcripts, use "
            "sk_hidden.recognition.ContinuousRecognizer."
        )
    for index, entry in enumerate(entries):
        if is_missing(entry) or entry in (np.inf, -np.inf):
            raise ValueError(
                f"Input y contains NaN, infinity or missing labels: entry {index} is {entry}."
            )
