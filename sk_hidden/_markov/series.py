"""Input that is one sequence or many, and results by frame that come back in the same form."""

from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from .._data.columns import Emissions
from .._data.labels import is_nested
from .._data.layouts import find_layout, values_of
from .._data.sequences import Sequences
from .._data.validation import check_sequences
from .._tables.families import column_request
from .._utils.ragged import offsets_of
from .._utils.typing import Array, Integers, SequencesLike

Result = TypeVar("Result")


class Series(NamedTuple):
    """Checked sequences, as long as the results by frame must be."""

    sequences: Sequences
    n_blank: Integers  # (n_sequences,): frames at each one's end in which nothing was observed
    is_single: bool

    @property
    def trimmed(self) -> Sequences:
        return replace(self.sequences, stops=self.sequences.stops - self.n_blank)

    def each(self, results: list[Result]) -> Result | list[Result]:
        """Return a result for each sequence, or the only one if ``X`` was not a collection."""
        return results[0] if self.is_single else results

    def by_frame(self, stacked: Array) -> Array | list[Array]:
        """Share out rows that are stacked as the frames are."""
        return self.each(np.split(stacked, offsets_of(self.sequences.lengths)[1:-1]))


def check_series(
    estimator: BaseEstimator, X: SequencesLike, *, reset: bool, emissions: Emissions = "auto"
) -> Series:
    """Validate one sequence or a collection, with gaps and any kind of column."""
    if not reset:
        check_is_fitted(estimator)
    return read_series(estimator, X, reset=reset, emissions=emissions)


def read_series(
    estimator: BaseEstimator, X: SequencesLike, *, reset: bool, emissions: Emissions = "auto"
) -> Series:
    """Do as :func:`check_series`, for an estimator that may be in the middle of its ``fit``."""
    n_features = None if reset else estimator.n_features_in_
    is_single = issparse(X) or is_one_sequence(X, n_features)
    if is_single and (issparse(X) or type(X) is np.ndarray):
        _check_table(estimator, X, n_features)
    trimmed = check_sequences(
        estimator,
        [X] if is_single else X,
        reset=reset,
        allow_nan=True,
        zero_padding=False,
        request=column_request(emissions) if reset else None,
    )
    # A 3-D array needs padding. Elsewhere, a gap at the end is a gap, and its frames get results.
    if isinstance(X, Sequences):
        stops: Integers = trimmed.starts + X.lengths
    elif getattr(X, "ndim", 0) == 3:
        stops = trimmed.stops
    else:
        stops = np.fromiter(map(len, trimmed.sources), np.intp)
    return Series(replace(trimmed, stops=stops), stops - trimmed.stops, is_single)


def _check_table(estimator: BaseEstimator, X: Array, n_features: int | None) -> None:
    """Refuse what can't be one sequence in scikit-learn's words, which its users know."""
    is_flat = X.ndim == 1 and n_features in (None, 1)
    check_array(
        X if issparse(X) else X[:2], dtype=None, ensure_all_finite=False, ensure_2d=not is_flat
    )
    if not is_flat and n_features not in (None, X.shape[1]):
        raise ValueError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{n_features} features as input."
        )


def is_one_sequence(X: SequencesLike, n_features: int | None) -> bool:
    """Whether the entries of ``X`` are frames, and not sequences."""
    if isinstance(X, str | bytes | Sequences):
        return not isinstance(X, Sequences)
    if not isinstance(X, list | tuple):
        cells = values_of(X[:1] if hasattr(X, "shape") and X.shape else X)
        return cells.ndim in (1, 2) and (cells.size == 0 or not is_nested(cells.flat[0]))
    if not X or not all(np.isscalar(entry) or entry is None for entry in X[:1]):
        layout = find_layout(X, None, reset=n_features is None, univariate=n_features == 1)
        return bool(X) and layout.rows == "frames" and not isinstance(X[0][0], str)
    return not any(isinstance(entry, str | bytes) and len(entry) != 1 for entry in X)


def stretches(lengths: Integers, longest: int) -> tuple[Integers, Integers, Integers]:
    """Cut sequences into even parts; return each part's sequence, its start and its stop."""
    counts = -(-lengths // longest)
    owners = np.arange(len(lengths)).repeat(counts)
    ranks = np.arange(len(owners)) - offsets_of(counts)[owners]
    starts, stops = (edge * lengths[owners] // counts[owners] for edge in (ranks, ranks + 1))
    return owners, starts, stops


def scattered(n_items: int, share: float) -> Integers:
    """Choose a share of some items, from all along them but in step with no period."""
    golden_turns = np.arange(n_items) * (5**0.5 - 1) / 2 % 1
    return np.flatnonzero(golden_turns < share)
