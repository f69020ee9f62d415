"""The hybrid of a filter network and the Partly-Hidden Markov Model."""

from __future__ import annotations

import warnings
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from ..._data.columns import ColumnRequest
from ..._data.sequences import Sequences
from ..._engine.shards import map_batches
from ..._markov.model import HiddenMarkovModel
from ..._tables.families import column_request
from ..._utils.fitting import all_or_nothing
from ..._utils.threads import serial_blas
from ..._utils.typing import Floats, Integers, Label, Seed, SequencesLike
from ..base import fit_and_hold_out
from ..docstrings import with_shared_docs
from ..gaussian.phmm import PHMMClassifier
from ..probabilistic import Labelled, ProbabilisticClassifier
from ..scoring import evidence_and_trust
from .blend import Blend
from .hidden import HiddenLayer
from .output import OutputLayer, fit_output_layer
from .shuffling import Shuffled

_LEAST_TRUST = 0.15
_PHMM_PARAMETERS = (
    "n_states",
    "emissions",
    "n_mix",
    "lag",
    "topology",
    "criterion",
    "max_iter",
    "tol",
)


@with_shared_docs
class HybridClassifier(ProbabilisticClassifier):
    """Thousands of filters at many scales, joined with a PHMM. The most accurate classifier here.

    The filters' responses are pooled over each sequence and along its alignments, and ridge
    regression turns them into a score for each class. The PHMM's evidence is added to that, as
    far as held-out sequences show it to help. See :doc:`/hybrid`.

    The parameters down to ``tol`` are those of the :class:`PHMMClassifier`.

    Parameters
    ----------
    $n_states
    $emissions
    $n_mix
    lag : int, "auto", dict or list, default="auto"
        How many frames back a state looks.
    $topology
    $criterion
    $max_iter
    $tol
    $priors
    $n_jobs
    $random_state
    $verbose

    Attributes
    ----------
    $attributes
    phmm_ : PHMMClassifier
        The fitted PHMM, with uniform priors.
    emissions_, n_mix_, lag_ : list and ndarrays of shape (n_classes,)
        What ``"auto"`` came to in the PHMM.
    evidence_weights_ : dict
        What the scores of the ``"filters"`` and the evidence of the ``"phmm"`` are multiplied by.
    view_weights_ : dict
        Each view's share of the output layer's input, by its source and its statistic.

    References
    ----------
    A. Dempster, D. F. Schmidt and G. I. Webb, "MiniRocket: a very fast (almost) deterministic
    transform for time series classification", KDD 2021, for the set of filters.

    Examples
    --------
    >>> from sk_hidden import HybridClassifier
    >>> from sk_hidden.datasets import load_japanese_vowels
    >>> model = HybridClassifier().fit(*load_japanese_vowels(split="train", return_X_y=True))
    >>> model.score(*load_japanese_vowels(split="test", return_X_y=True)) > 0.97
    True
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        **ProbabilisticClassifier._parameter_constraints,
        **{name: PHMMClassifier._parameter_constraints[name] for name in _PHMM_PARAMETERS},
    }

    def __init__(
        self,
        n_states: object = "auto",
        *,
        emissions: object = "auto",
        n_mix: object = "auto",
        lag: object = "auto",
        topology: object = "auto",
        criterion: str = "wlrm",
        max_iter: int = 100,
        tol: float = 1e-2,
        priors: object = "empirical",
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def _column_request(self) -> ColumnRequest:
        return column_request(self.emissions)

    def fit(self, X: SequencesLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the PHMM and the output layer, and weigh one against the other.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences, in any of the :doc:`accepted layouts </inputs>`.
        y : array-like of shape (n_sequences,)
            One label for each sequence.
        sample_weight : array-like of shape (n_sequences,), default=None
            How much each sequence matters, beside the others.

        Returns
        -------
        self
        """
        with all_or_nothing(self), serial_blas:
            given = self._check_labelled(X, y, sample_weight)
            self._set_classes(given.classes, given.counts)
            phmm, evidence = self._fit_phmm(given)
            rng = _generator(self.random_state)
            data = Shuffled.of(given, rng)
            hidden = HiddenLayer.fit(data.sequences, data.labels, data.scaling, rng)
            output, rows, scores = fit_output_layer(hidden, data, self.n_jobs, self.verbose)
            sources = np.array([scores, evidence[data.originals[rows]]])
            self._blend = Blend.fit(sources, data.labels[rows], data.weights[rows], data.shares)
            self._hidden, self._output, self.phmm_ = hidden, output, phmm
        return self

    def _fit_phmm(self, given: Labelled) -> tuple[PHMMClassifier, Floats]:
        """Return the fitted PHMM, and its held-out evidence for each sequence."""
        shared = (*_PHMM_PARAMETERS, "n_jobs", "random_state", "verbose")
        phmm = PHMMClassifier(priors="uniform", **{name: getattr(self, name) for name in shared})
        y = given.classes[given.labels]
        # Any doubt about the layout has been raised once already.
        with warnings.catch_warnings(action="ignore", category=DataConversionWarning):
            return phmm, fit_and_hold_out(phmm, given.sequences, y, given.weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "phmm_")

    @serial_blas
    def _evidence(self, sequences: Sequences) -> Floats:
        chunks = [sequences[chunk] for chunk in self._hidden.chunks(sequences)]
        score = partial(_score_chunk, self._hidden, self._output)
        scores = np.concatenate(list(map_batches(score, chunks, history=0, n_jobs=self.n_jobs)))
        evidence, trust = evidence_and_trust(self._phmm(), sequences)
        # The PHMM is quick to see that a sequence is strange, but the filters may yet be right.
        return self._blend.apply(
            np.array([scores, evidence]), np.maximum(trust, _LEAST_TRUST)[:, None]
        )

    def _phmm(self) -> PHMMClassifier:
        """Return the PHMM, which follows ``n_jobs`` if that changes after ``fit``."""
        self.phmm_.n_jobs = self.n_jobs
        return self.phmm_

    def class_scores(self, X: SequencesLike) -> Floats:
        """Return the log evidence for each class, with no prior. Only differences in a row count.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.

        Returns
        -------
        ndarray of shape (n_sequences, n_classes)
        """
        return self._evidence(self._check_input(X))

    def score_samples(self, X: SequencesLike) -> Floats:
        """Return the PHMM's :meth:`~PHMMClassifier.score_samples`. Low means "none of these"."""
        sequences = self._check_input(X)
        return self._phmm().score_samples(sequences)

    def align(self, X: SequencesLike, y: ArrayLike | None = None) -> list[Integers]:
        """Return the best state path of each sequence through the PHMM of its class.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences.
        y : array-like of shape (n_sequences,), default=None
            The class of each sequence. By default, the one that the hybrid predicts.

        Returns
        -------
        list of ndarray of shape (n_frames,)
        """
        sequences = self._check_input(X)
        if y is None:
            y = self.classes_[self._with_priors(self._evidence(sequences)).argmax(axis=1)]
        return self._phmm().align(sequences, y)

    @property
    def evidence_weights_(self) -> dict[str, float]:
        """What the filters' scores and the PHMM's evidence are multiplied by."""
        return {"filters": float(self._blend.scales.mean()), "phmm": self._blend.phmm_weight}

    @property
    def view_weights_(self) -> dict[tuple[str, str], float]:
        """Each view's share of the output layer's input."""
        names = [(view.source, view.statistic) for view in self._hidden.views]
        return dict(zip(names, self._output.view_weights.tolist(), strict=True))

    @property
    def n_states_(self) -> Integers:
        """The number of states that each class got in the PHMM."""
        return self.phmm_.n_states_

    @property
    def emissions_(self) -> list[str]:
        """The family of each feature."""
        return self.phmm_.emissions_

    @property
    def n_mix_(self) -> Integers:
        """The most Gaussians that any state of each class kept in the PHMM."""
        return self.phmm_.n_mix_

    @property
    def lag_(self) -> Integers:
        """The lag of each class in the PHMM."""
        return self.phmm_.lag_

    def class_model(self, label: Label) -> HiddenMarkovModel:
        """Return one class of the PHMM, as :meth:`PHMMClassifier.class_model` does."""
        check_is_fitted(self)
        return self.phmm_.class_model(label)

    @property
    def topology_(self) -> str:
        """The PHMM's topology."""
        return self.phmm_.topology_

    @property
    def loss_curve_(self) -> list[float]:
        """The PHMM's training loss at each pass."""
        return self.phmm_.loss_curve_

    @property
    def n_iter_(self) -> int:
        """The number of passes that the PHMM made."""
        return self.phmm_.n_iter_

    @property
    def converged_(self) -> bool:
        """Whether the PHMM met ``tol`` before ``max_iter``."""
        return self.phmm_.converged_


def _generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else check_random_state(seed).randint(2**31))


def _score_chunk(hidden: HiddenLayer, output: OutputLayer, sequences: Sequences) -> Floats:
    return output.scores(hidden.transform(sequences))
