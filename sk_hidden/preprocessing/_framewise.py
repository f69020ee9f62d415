"""scikit-learn's own transformers, run on frames."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import clone

from .._data.labels import is_nested
from .._data.sequences import Sequences
from .._utils.extras import require
from .._utils.sklearn import HasMethods
from .._utils.typing import Array, Estimator, Floats, Label, SequencesLike
from ._base import Batch, FrameTransformer


class FrameWise(FrameTransformer):
    """Run a scikit-learn transformer on the frames of all sequences, as rows of one table.

    Parameters
    ----------
    transformer : transformer
        Such as ``PCA``, ``SimpleImputer`` or ``ColumnTransformer``. It must treat each row by
        itself. It sees the sequences' column names, and each frame has its sequence's label.
        If it refuses NaN, it gets the complete frames, and the others become all NaN. Columns of
        symbols go around it.

    Attributes
    ----------
    transformer_ : transformer
        The fitted clone.
    n_features_in_ : int
        The width of a frame in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if they had any.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> from sk_hidden.datasets import load_japanese_vowels
    >>> from sk_hidden.preprocessing import FrameWise
    >>> X, y = load_japanese_vowels(return_X_y=True)
    >>> FrameWise(PCA(3)).fit_transform(X)[0].shape
    (20, 3)
    """

    _parameter_constraints: ClassVar = {"transformer": [HasMethods(["fit", "transform"])]}

    def __init__(self, transformer: Estimator) -> None:
        self.transformer = transformer

    # Tags don't say whether what a pipeline or a ColumnTransformer holds takes NaN, so both
    # methods offer the gaps first, and keep them back if they are refused.

    def _fit(self, sequences: Sequences, y: Label) -> None:
        frames, labels = sequences.pack().frames, _labels_by_frame(y, sequences)
        is_complete = ~np.isnan(frames).any(axis=1)
        try:
            self._fit_frames(frames, labels)
        except ValueError as error:
            if is_complete.all():
                raise
            if is_complete.mean() < 0.5:
                raise ValueError(
                    f"{self.transformer!r} failed on frames with NaN, which are too many to leave "
                    f"out: {1 - is_complete.mean():.0%}. Put Interpolate() or "
                    "FrameWise(SimpleImputer()) before it."
                ) from error
            self._fit_frames(frames[is_complete], None if labels is None else labels[is_complete])

    def _fit_frames(self, frames: Floats, labels: Array | None) -> None:
        self.transformer_ = clone(self.transformer)
        self.transformer_.fit(self._as_table(frames), labels)
        self._n_features_out = self._transform_frames(frames[:1]).shape[1] + len(
            self._bypass.symbols
        )

    def _transform(self, batch: Batch) -> Floats:
        try:
            return self._transform_frames(batch.frames)
        except ValueError:
            if not (is_gap := np.isnan(batch.frames)).any():
                raise
        # Some columns may take gaps, and a frame's result must not depend on the rest of its batch.
        refused = [
            feature
            for feature in np.flatnonzero(is_gap.any(axis=0))
            if self._refuses_gap(batch.frames[is_gap[:, feature].argmax()], feature)
        ]
        is_usable = ~is_gap[:, refused].any(axis=1)
        output = np.full((len(batch.frames), self._n_numbers_out), np.nan)
        if is_usable.any():
            output[is_usable] = self._transform_frames(batch.frames[is_usable])
        return output

    def _refuses_gap(self, frame: Floats, feature: np.intp) -> bool:
        probe = np.nan_to_num(frame[None])
        probe[0, feature] = np.nan
        try:
            self._transform_frames(probe)
        except ValueError:
            return True
        return False

    def _transform_frames(self, frames: Floats) -> Floats:
        output = self.transformer_.transform(self._as_table(frames))
        if output.shape[0] != len(frames):
            raise ValueError(
                f"{type(self.transformer).__name__} turned {len(frames)} frames into "
                f"{output.shape[0]} rows. FrameWise needs one row for each frame."
            )
        output = np.asarray(output.toarray() if issparse(output) else output, dtype=float)
        return np.ascontiguousarray(output[:, None] if output.ndim == 1 else output)

    def _as_table(self, frames: Floats) -> SequencesLike:
        if not hasattr(self, "feature_names_in_"):
            return frames
        names = self.feature_names_in_[self._bypass.numbers]
        return require("pandas", "pandas").DataFrame(frames, columns=names, copy=False)

    def _name(self, names: Array) -> ArrayLike:
        try:
            return self.transformer_.get_feature_names_out(names)
        except AttributeError:  # such as a FunctionTransformer that was told no names
            return [f"framewise{index}" for index in range(self._n_numbers_out)]


def _labels_by_frame(y: Label, sequences: Sequences) -> Array | None:
    """Give each frame its sequence's label, or its own. Transcripts give none."""
    if y is None:
        return None
    y = np.asarray(y) if hasattr(y, "__array__") else y
    if not np.iterable(y):
        raise ValueError(f"y must be a list of labels, not {type(y).__name__}.")
    entries = list(y)
    if len(entries) != len(sequences):
        raise ValueError(f"y has {len(entries)} labels for {len(sequences)} sequences.")
    if not is_nested(entries[0]):
        return np.repeat(entries, sequences.lengths)
    is_by_frame = [len(entry) for entry in entries] == sequences.lengths.tolist()
    return np.concatenate(entries) if is_by_frame else None
