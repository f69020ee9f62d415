"""Labels by frame, from the containers that users bring."""

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from ..._data.vocabulary import codes_of, vocabulary_of
from ..._utils.typing import Array, Integers, SequencesLike
from ..series import Series

UNLABELLED = -1


def stack_labels(y: SequencesLike, series: Series) -> Array:
    """Return the label of every frame, with one sequence after another."""
    if y is None:
        raise ValueError("SequenceTagger requires y to be passed, but the target y is None.")
    if not np.iterable(y):
        raise ValueError(f"y must hold a label for each frame, not a single {type(y).__name__}.")
    lengths = series.sequences.lengths.tolist()
    items = [y] if series.is_single else list(y)
    if len(items) != len(lengths):
        raise ValueError(
            f"Found inconsistent numbers of samples: {len(lengths)} sequences in X and "
            f"{len(items)} entries in y. Give an array of labels for each sequence; "
            "split_sequences(y, lengths) cuts stacked ones."
        )
    parts = []
    for index, (item, length) in enumerate(zip(items, lengths, strict=True)):
        labels = as_labels(item)
        if labels.ndim == 0:
            raise ValueError(
                f"Entry {index} of y is a single label, but SequenceTagger needs one for each "
                "frame. To label whole sequences, use a classifier such as PHMMClassifier."
            )
        padded = len(series.sequences.sources[index])
        if labels.shape[1:] not in [(), (1,)] or len(labels) not in (length, padded):
            raise ValueError(
                f"Sequence {index} has {length} frames, but its labels have shape {labels.shape}."
            )
        parts.append(labels[:length].ravel())
    kinds = {part.dtype.kind for part in parts}
    return np.concatenate(parts, dtype=None if len(kinds) == 1 or kinds <= set("fiu") else object)


def classes_of(labels: Array) -> Array:
    classes = vocabulary_of(labels)
    if len(classes) == 0:
        raise ValueError("No frame has a label.")
    if classes.dtype.kind == "f":
        check_classification_targets(classes)  # which refuses continuous values
    return classes


def places_of(labels: Array, classes: Array) -> Integers:
    """Return each label's place among the classes, their number if it has none, or UNLABELLED."""
    codes = codes_of(labels, classes)
    return np.where(np.isnan(codes), UNLABELLED, codes).astype(np.intp)


def as_labels(item: SequencesLike) -> Array:
    if isinstance(item, list | tuple):
        return np.array(item, dtype=object)  # NumPy would turn a NaN among strings into "nan"
    if isinstance(item, str):
        return np.array(list(item) if len(item) > 1 else item)
    if np.ma.isMaskedArray(item):
        return np.where(item.mask, np.array(None), item.data)
    return np.asarray(item)
