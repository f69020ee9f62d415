"""scikit-learn's own transformers, run on frames."""

from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Tags, get_tags

from .._data.sequences import Sequences
from .._utils.extras import require
from .._utils.sklearn import HasMethods
from .._utils.typing import Array, Floats
from ._base import Batch, FrameTransformer

# Their tags don't say whether what they hold takes NaN, so that is left to speak for itself.
_CONTAINERS = (ColumnTransformer, FeatureUnion, FunctionTransformer, Pipeline)


class FrameWise(FrameTransformer):
    """Run a scikit-learn transformer on the frames of all sequences, as rows of one table.

    Parameters
    ----------
    transformer : transformer
        Such as ``PCA``, ``SimpleImputer`` or ``ColumnTransformer``. It must treat each row by
        itself. It sees the sequences' column names, and each frame has its sequence's label.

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

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = (
            isinstance(self.transformer, _CONTAINERS)
            or not hasattr(self.transformer, "__sklearn_tags__")
            or get_tags(self.transformer).input_tags.allow_nan
        )
        return tags

    def _fit(self, sequences: Sequences, y: Any) -> None:
        labels = None
        if (
            y is not None and np.ndim(next(iter(np.asarray(y, dtype=object)))) == 0
        ):  # not transcripts
            labels = np.asarray(y)
            if len(labels) != len(sequences):
                raise ValueError(f"y has {len(labels)} labels for {len(sequences)} sequences.")
            labels = labels.repeat(sequences.lengths)
        self.transformer_ = clone(self.transformer)
        self.transformer_.fit(self._as_table(sequences.pack().frames), labels)

    def _transform(self, batch: Batch) -> Floats:
        output = self.transformer_.transform(self._as_table(batch.frames))
        if output.shape[0] != len(batch.frames):
            raise ValueError(
                f"{type(self.transformer).__name__} turned {len(batch.frames)} frames into "
                f"{output.shape[0]} rows. FrameWise needs one row for each frame."
            )
        output = np.asarray(output.toarray() if issparse(output) else output, dtype=float)
        return np.ascontiguousarray(output[:, None] if output.ndim == 1 else output)

    def _as_table(self, frames: Floats) -> Any:
        if not hasattr(self, "feature_names_in_"):
            return frames
        pandas = require("pandas", "pandas")
        return pandas.DataFrame(frames, columns=self.feature_names_in_, copy=False)

    def _name(self, names: Array) -> Any:
        try:
            return self.transformer_.get_feature_names_out(names)
        except AttributeError:  # such as a FunctionTransformer that was told no names
            return [f"framewise{index}" for index in range(self._n_features_out)]
