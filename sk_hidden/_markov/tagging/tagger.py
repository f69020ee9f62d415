"""The estimator that labels every frame."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import partial
from numbers import Integral, Real
from operator import itemgetter
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, get_tags

from ..._data.sequences import Sequences
from ..._data.validation import fitted_columns
from ..._engine.structure import class_priors
from ..._utils.fitting import all_or_nothing
from ..._utils.sklearn import HasMethods, Interval, StrOptions
from ..._utils.threads import serial_blas
from ..._utils.typing import Array, Estimator, Floats, Integers, Label, SequencesLike
from ..series import Series, check_series
from .blend import BlendedClassifier, logistic_regression
from .context import Context
from .evidence import Evidence, GenerativeClassifier, RowEvidence, StateEvidence
from .fixed_lag import FixedLag
from .labels import UNLABELLED, classes_of, places_of, stack_labels
from .smoothing import Smoother
from .tuning import Frequencies, HeldOut, Strength, Trainer, with_strength

_RADII = (0, 8, 32, 128)
_CLEARLY_WORSE = 1.05  # a context that loses by this ratio is not followed by a wider one
_FRAMES_PER_TRIAL = 8_000
_FRAMES_PER_BATCH = 2**16
_MOST_CLASSES, _MOST_BOOSTED = 1_000, 16


class _Candidate(NamedTuple):
    estimator: Estimator
    context: Context | None  # generative states take none

    def trainer(self, max_frames: int | None) -> Trainer:
        if self.context is None:
            return partial(StateEvidence.fit, self.estimator)
        return partial(RowEvidence.fit, self.estimator, self.context, max_frames=max_frames)


class SequenceTagger(BaseEstimator):
    """A label for every frame: a classifier's evidence, smoothed by a Markov chain.

    The chain's transitions are counted from the labels. How much context the classifier sees,
    and how much its evidence counts against the chain, are chosen on held-out stretches of the
    training data. See :doc:`/tagging`.

    Parameters
    ----------
    estimator : classifier, default=None
        Any scikit-learn classifier with ``predict_proba``, which sees each frame with its
        context; by default, a logistic regression, averaged with small boosted trees where they
        help. Or an :class:`HMMClassifier` or a :class:`PHMMClassifier`, which gives each label
        several states.
    context : int or "auto", default="auto"
        How many frames to each side the classifier's windows reach. ``"auto"`` chooses among 0,
        8, 32 and 128. Our own classifiers take none: they look back by their ``lag``.
    priors : {"empirical", "uniform"}, array-like or dict, default="empirical"
        How common each label is taken to be. ``"empirical"`` aims at accuracy, and ``"uniform"``
        at the mean recall of the labels.
    frame_weight : float or "auto", default="auto"
        What multiplies each frame's log evidence. The lower it is, the smoother the labels.
    max_frames : int or None, default=50_000
        About the most frames that a scikit-learn classifier is fitted on. Beyond that, the
        commonest labels' frames are thinned, since neighbours mostly repeat each other.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    class_prior_ : ndarray of shape (n_classes,)
        How common each is taken to be.
    estimator_ : classifier
        The fitted copy of ``estimator``. Its labels are places in ``classes_``.
    context_ : int
        The context that was chosen.
    frame_weight_ : float
        The weight that was chosen.
    state_labels_ : ndarray of shape (n_states,)
        The label of each of the chain's states: ``classes_``, unless labels have several.
    start_probabilities_ : ndarray of shape (n_states,)
        Those of the chain.
    transition_matrix_ : ndarray of shape (n_states, n_states)
        The probability of going from each row's state to each column's.
    n_features_in_ : int
        The width of a frame.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of the columns, if they had any.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden import SequenceTagger
    >>> rng = np.random.default_rng(0)
    >>> y = [rng.choice(["rest", "walk"], 12).repeat(40) for _ in range(6)]
    >>> X = [rng.normal(0, np.where(labels == "walk", 3, 1)) for labels in y]
    >>> tagger = SequenceTagger().fit(X[:4], y[:4])
    >>> tagger.score(X[4:], y[4:]) > 0.9
    True
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        "estimator": [HasMethods(["fit", "predict_proba"]), None],
        "context": [StrOptions({"auto"}), Interval(Integral, 0, 2**20, closed="both")],
        "priors": [StrOptions({"empirical", "uniform"}), "array-like", Mapping],
        "frame_weight": [StrOptions({"auto"}), Interval(Real, 0, np.inf, closed="neither")],
        "max_frames": [Interval(Integral, 2, None, closed="left"), None],
    }
    _evidence: Evidence
    _smoother: Smoother

    def __init__(
        self,
        estimator: Estimator = None,
        *,
        context: int | str = "auto",
        priors: str | ArrayLike | Mapping[Label, float] = "empirical",
        frame_weight: float | str = "auto",
        max_frames: int | None = 50_000,
    ) -> None:
        self.estimator = estimator
        self.context = context
        self.priors = priors
        self.frame_weight = frame_weight
        self.max_frames = max_frames

    def fit(self, X: SequencesLike, y: SequencesLike) -> Self:
        """Fit the classifier and the chain.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features), or one such
            The recordings. They may hold symbols and gaps.
        y : list of array-like of shape (n_frames,), or one such
            Each frame's label. None or NaN marks a frame that has none.

        Returns
        -------
        self
        """
        with all_or_nothing(self), serial_blas:
            emissions = getattr(self.estimator, "emissions", "auto")
            series = check_series(self, X, reset=True, emissions=emissions)
            sequences, given = series.sequences, stack_labels(y, series)
            self.classes_ = classes_of(given)
            if len(self.classes_) > _MOST_CLASSES:
                raise ValueError(
                    f"y has {len(self.classes_)} labels; the limit is {_MOST_CLASSES}."
                )
            labels = places_of(given, self.classes_)
            counts = np.bincount(labels + 1)[1:].astype(float)
            self.class_prior_ = class_priors(self.priors, self.classes_, counts)
            frequencies = Frequencies(counts / counts.sum(), self.class_prior_)

            candidate, strength = self._choose(sequences, labels, frequencies)
            self._evidence, states = candidate.trainer(self.max_frames)(sequences, labels)
            smoother = frequencies.smoother(self._evidence.owners, states, sequences.lengths)
            self._smoother = with_strength(smoother, strength)
        return self

    def _choose(
        self, sequences: Sequences, labels: Integers, frequencies: Frequencies
    ) -> tuple[_Candidate, Strength]:
        """Widen the context while that helps; then see whether trees help the default."""
        estimator = logistic_regression() if self.estimator is None else self.estimator
        weight = None if self.frame_weight == "auto" else float(self.frame_weight)
        held_out = HeldOut.of(sequences, labels)
        n_frames = min(self.max_frames or _FRAMES_PER_TRIAL, _FRAMES_PER_TRIAL)

        def trial(candidate: _Candidate) -> tuple[float, Strength, _Candidate]:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # the last fit will say so
                train = candidate.trainer(n_frames)
                return *held_out.best_strength(train, frequencies, weight), candidate

        first, *wider = self._contexts(estimator, sequences)
        best = trial(_Candidate(estimator, first))
        for context in wider:
            latest = trial(_Candidate(estimator, context))
            if latest[0] > _CLEARLY_WORSE * best[0]:
                break
            best = min(best, latest, key=itemgetter(0))
        # Trees are slow to grow for many labels, and make poor use of symbols' indicators.
        has_symbols = any(column.kind == "symbol" for column in sequences.columns or ())
        if self.estimator is None and not has_symbols and len(self.classes_) <= _MOST_BOOSTED:
            blended = trial(best[2]._replace(estimator=BlendedClassifier()))
            best = min(best, blended, key=itemgetter(0))
        return best[2], best[1]

    def _contexts(self, estimator: Estimator, sequences: Sequences) -> list[Context | None]:
        """Return the contexts to choose among. Generative states take none."""
        if isinstance(estimator, GenerativeClassifier):
            if self.context not in ("auto", 0):
                raise ValueError("context is for scikit-learn's classifiers. Set the lag instead.")
            return [None]
        tags = get_tags(estimator).input_tags
        if tags.three_d_array:
            raise ValueError(
                f"{type(self.estimator).__name__} cannot score single frames. Use HMMClassifier, "
                "PHMMClassifier, or one of scikit-learn's classifiers."
            )
        radii = [radius for radius in _RADII if radius // 4 < sequences.lengths.max() / 2]
        context = Context.of(sequences, 0, tags.sparse)
        wanted = radii if self.context == "auto" else [int(self.context)]
        return [context._replace(radius=radius) for radius in wanted]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_smoother")

    def __sklearn_tags__(self) -> Tags:
        # Not tagged as a classifier, or cross-validation would try to stratify by a ragged y.
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        inputs = tags.input_tags
        inputs.three_d_array = inputs.allow_nan = inputs.string = True
        return tags

    @property
    def estimator_(self) -> Estimator:
        """The fitted copy of ``estimator``."""
        return self._evidence.classifier

    @property
    def context_(self) -> int:
        """How many frames to each side the classifier's windows reach."""
        return self._evidence.lookahead

    @property
    def frame_weight_(self) -> float:
        """What multiplies each frame's log evidence."""
        return self._smoother.frame_weight

    @property
    def state_labels_(self) -> Array:
        """The label of each of the chain's states."""
        return self.classes_[self._evidence.owners]

    @property
    def start_probabilities_(self) -> Floats:
        """The probability of starting in each state."""
        return self._smoother.starts

    @property
    def transition_matrix_(self) -> Floats:
        """The probability of going from each row's state to each column's."""
        return self._smoother.transitions

    def _stage(self, lag: int) -> FixedLag:
        """Start a stream, as the transformers' method of this name does."""
        return FixedLag(self._evidence, self._smoother, fitted_columns(self), lag)

    @serial_blas
    def _probabilities(self, series: Series) -> Floats:
        batches = [series.sequences[part] for part in series.sequences.batches(_FRAMES_PER_BATCH)]
        return np.concatenate(
            [
                self._smoother.probabilities(self._evidence.scores(batch), batch.lengths)
                for batch in batches
            ]
        )

    def predict_proba(self, X: SequencesLike) -> list[Floats] | Floats:
        """Return each label's probability at each frame, given the whole of its sequence.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features), or one such
            The recordings.

        Returns
        -------
        list of ndarray of shape (n_frames, n_classes), or one such
        """
        series = check_series(self, X, reset=False)
        return series.by_frame(self._probabilities(series))

    def predict(self, X: SequencesLike) -> list[Array] | Array:
        """Return the most probable label of each frame.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features), or one such
            The recordings.

        Returns
        -------
        list of ndarray of shape (n_frames,), or one such
        """
        series = check_series(self, X, reset=False)
        return series.by_frame(self.classes_[self._probabilities(series).argmax(axis=1)])

    def score(self, X: SequencesLike, y: SequencesLike) -> float:
        """Return the accuracy over all the frames that have a label.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features), or one such
            The recordings.
        y : list of array-like of shape (n_frames,), or one such
            Each frame's label, or None or NaN.

        Returns
        -------
        float
        """
        series = check_series(self, X, reset=False)
        labels = places_of(stack_labels(y, series), self.classes_)
        if not (is_known := labels != UNLABELLED).any():
            raise ValueError("No frame has a label.")
        return float((self._probabilities(series).argmax(axis=1) == labels)[is_known].mean())
