"""The hidden Markov model with Gaussian mixtures."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..._data.columns import Emissions
from ..._data.survey import Survey
from ..._data.validation import fitted_columns
from ..._engine import hmmlearn_bridge
from ..._utils.fitting import all_or_nothing
from ..._utils.typing import (
    Estimator,
    Label,
    PerClass,
    Priors,
    Seed,
)
from ..calibration import Calibration
from ..docstrings import with_shared_docs
from ..warm_start import settings_of
from .any_family import AnyFamilyClassifier


@with_shared_docs
class HMMClassifier(AnyFamilyClassifier):
    """A hidden Markov model with Gaussian mixtures for each class.

    This is :class:`PHMMClassifier` without the past frame, and a much faster stand-in for a
    dictionary of hmmlearn models. See :doc:`/gaussian_models`.

    Parameters
    ----------
    $n_states
    $emissions
    $n_mix
    $covariance_type
    $criterion
    $shrinkage
    $reg_covar
    $topology
    $end_state
    $priors
    $max_iter
    $tol
    $warm_start
    $n_jobs
    $random_state
    $verbose

    Attributes
    ----------
    $attributes
    emissions_ : list of str
        The family of each feature.
    symbols_ : list of ndarray or None
        The symbols that each categorical feature had in training.
    n_mix_, covariance_type_, shrinkage_ : ndarray of shape (n_classes,), str and float
        What ``"auto"`` came to. :meth:`class_model` shows the means and the transitions.
    n_gaussians_ : ndarray of shape (n_classes,)
        The number of Gaussians that each class kept, over all its states.

    Examples
    --------
    >>> from sk_hidden import HMMClassifier
    >>> from sk_hidden.datasets import load_japanese_vowels
    >>> X, y = load_japanese_vowels(split="train", return_X_y=True)
    >>> model = HMMClassifier(n_states=3).fit(X, y)
    >>> path = model.align(X[:1])[0]
    >>> int(path[0]), int(path[-1])
    (0, 2)
    """

    _paper_setting: ClassVar[dict[str, object]] = {
        "n_states": 4,
        "n_mix": 7,
        "covariance_type": "diag",
        "criterion": "likelihood",
    }

    def __init__(
        self,
        n_states: PerClass = "auto",
        *,
        emissions: Emissions = "auto",
        n_mix: PerClass = "auto",
        covariance_type: str = "auto",
        criterion: str = "likelihood",
        shrinkage: float | str = "auto",
        reg_covar: float = 1e-7,
        topology: str | ArrayLike = "auto",
        end_state: str = "last",
        priors: Priors = "empirical",
        max_iter: int = 100,
        tol: float = 1e-2,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    @classmethod
    def from_hmmlearn(cls, models: Mapping[Label, Estimator], **parameters: object) -> Self:
        """Make a fitted classifier whose :meth:`class_scores` are these models' ``score``.

        Parameters
        ----------
        models : dict
            A fitted ``GaussianHMM``, ``GMMHMM``, ``CategoricalHMM`` or ``PoissonHMM`` for each
            label.
        **parameters
            Other parameters of the classifier, such as ``priors``.

        Returns
        -------
        HMMClassifier
            With no data to go by, its priors are uniform and its probabilities are the plain
            softmax of the scores.
        """
        if not isinstance(models, Mapping) or not models:
            raise ValueError("models must be a dict with an hmmlearn model for each label.")
        ordered = {label: models[label] for label in sorted(models)}
        self = cls().set_params(**hmmlearn_bridge.parameters_of(ordered) | parameters)
        with all_or_nothing(self):
            strength = 1.0 if self.shrinkage == "auto" else float(self.shrinkage)
            self._models = hmmlearn_bridge.read(ordered, self.end_state, strength, self.reg_covar)
            self._set_classes(np.array(list(ordered)), np.ones(len(ordered)))
            self._tallies = np.tile([1.0, 0.0, 0.0], (len(ordered), 1))
            self._settings, self._length_model, self._novelty = settings_of(self), None, None
            self._survey = Survey(self._models.scaling, 0.0, 0.0, 0.0, 0.0)
            self._calibration, self._fitted_on_table = Calibration(), False
            self._columns = hmmlearn_bridge.columns_of(ordered)
            self.n_features_in_ = len(self._models.scaling.center)
        return self

    def to_hmmlearn(self) -> dict[Label, Estimator]:
        """Return an hmmlearn model with the same parameters for each label.

        hmmlearn lets a path end anywhere, so its scores are those of ``end_state="any"``.

        Returns
        -------
        dict
            A ``GaussianHMM`` for each label, or a ``GMMHMM`` if any state has a mixture. For
            counts it is a ``PoissonHMM``. For symbols it is a ``CategoricalHMM``, in which whole
            numbers are their own codes, any other symbol's code is its place in ``symbols_``, and
            one more code stands for unseen symbols.
        """
        check_is_fitted(self)
        hmms = hmmlearn_bridge.write(self._models, fitted_columns(self))
        return dict(zip(self.classes_.tolist(), hmms, strict=True))
