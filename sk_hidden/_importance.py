"""How much a model's score relies on each feature of ragged sequences."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.utils import Bunch

from ._data.names import column_names
from ._utils.random import private_random_state
from ._utils.sklearn import HasMethods, Interval, validate_params
from ._utils.typing import Estimator, Integers, Seed, SequencesLike


@validate_params(
    {
        "estimator": [HasMethods(["fit"])],
        "scoring": [str, callable, None],
        "n_repeats": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=True,
)
def permutation_importance(
    estimator: Estimator,
    X: SequencesLike,
    y: SequencesLike = None,
    *,
    scoring: str | Callable[..., float] | None = None,
    n_repeats: int = 5,
    random_state: Seed = None,
) -> Bunch:
    """Measure how far the score falls when a feature is taken from another sequence.

    The borrowed channel is stretched to its new length. It stays as smooth as it was, so the model
    meets a signal that is plausible, but that says nothing of the label. A lone sequence borrows
    from itself, a random number of frames away.

    Parameters
    ----------
    estimator : estimator
        Any fitted estimator of sequences, or a pipeline or search.
    X : list of array-like of shape (n_frames, n_features)
        Sequences that it was not fitted on. An estimator that takes one bare sequence does here.
    y : array-like or list of array-like, default=None
        What the estimator's ``score`` takes.
    scoring : str or callable, default=None
        As in scikit-learn. By default, the estimator's ``score``.
    n_repeats : int, default=5
        How many times each feature is shuffled.
    random_state : int, RandomState instance or None, default=None
        The source of the shuffles.

    Returns
    -------
    Bunch
        ``importances`` of shape (n_features, n_repeats), their ``importances_mean`` and
        ``importances_std``, and the ``feature_names``, or None.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden import HMMClassifier
    >>> from sk_hidden.metrics import permutation_importance
    >>> rng, y = np.random.default_rng(0), np.arange(60) % 2
    >>> X = [rng.normal([0, 3 * label], size=(rng.integers(10, 20), 2)) for label in y]
    >>> model = HMMClassifier().fit(X[:30], y[:30])
    >>> found = permutation_importance(model, X[30:], y[30:], random_state=0)
    >>> int(found.importances_mean.argmax())
    1
    """
    scorer = check_scoring(estimator, scoring)
    baseline = scorer(estimator, X, y)
    is_bare = len(getattr(X, "shape", ())) == 2 and np.ndim(np.asarray(X[:1]).flat[0]) == 0
    items = [_editable(item, index) for index, item in enumerate([X] if is_bare else X)]
    lengths = [_unpadded_length(item) for item in items]
    rng = private_random_state(random_state)
    importances = np.empty((items[0].shape[1], n_repeats))
    for repeat in range(n_repeats):
        donors, order = np.empty(len(items), dtype=np.intp), rng.permutation(len(items))
        donors[order] = np.roll(order, 1)  # one cycle, so that none keeps its own
        shift = int(lengths[0] * rng.uniform(0.1, 0.9)) if len(items) == 1 else 0
        times = [
            np.roll(((np.arange(length) + 0.5) * lengths[donor] // length).astype(np.intp), shift)
            for length, donor in zip(lengths, donors, strict=True)
        ]
        for feature in range(len(importances)):
            mixed = [
                _with_channel(item, feature, items[donor], own)
                for item, donor, own in zip(items, donors, times, strict=True)
            ]
            importances[feature, repeat] = baseline - scorer(
                estimator, mixed[0] if is_bare else mixed, y
            )
    return Bunch(
        importances=importances,
        importances_mean=importances.mean(axis=1),
        importances_std=importances.std(axis=1),
        feature_names=column_names(items[0]),
    )


def _editable(item: SequencesLike, index: int) -> SequencesLike:
    """Return a sequence as a pandas table if it has names, and otherwise as a 2-D array."""
    if column_names(item) is not None:
        return item if hasattr(item, "iloc") else item.to_pandas()
    frames = np.asarray(item)
    if frames.ndim == 0:
        raise ValueError(
            f"Sequence {index} is {item!r:.60}, which has no features to shuffle. Pass arrays, and "
            "the part of the pipeline that takes them."
        )
    return frames.reshape(len(frames), -1)


def _unpadded_length(item: SequencesLike) -> int:
    is_seen = np.asarray(item.notna() if hasattr(item, "iloc") else item == item).any(axis=1)
    return len(item) - int(np.flip(is_seen).argmax())


def _with_channel(
    item: SequencesLike, feature: int, donor: SequencesLike, times: Integers
) -> SequencesLike:
    """Return a copy of a sequence, with one feature taken from these frames of another."""
    if not hasattr(item, "iloc"):
        frames = item.astype(np.result_type(item, donor))
        frames[: len(times), feature] = donor[times, feature]
        return frames
    table = item.copy()
    table.isetitem(
        feature,
        donor.iloc[:, feature].array.take(
            np.pad(times, (0, len(item) - len(times)), constant_values=-1), allow_fill=True
        ),
    )
    return table
