"""The Hidden Control Linear Predictor."""

from dataclasses import replace
from numbers import Real
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._data.survey import TrainingSet
from ..._engine.accumulator import expect
from ..._engine.building import Outcome
from ..._engine.class_models import ClassModels
from ..._engine.model import Model
from ..._engine.segmentation import FirstSegmentation
from ..._engine.structure import Structure
from ..._engine.training import train
from ..._tables.linear import LinearEmissions, LinearPredictor, Regression
from ..._tables.sizes import check_size
from ..._tables.windows import Blur, window_size
from ..._utils.sklearn import Interval, StrOptions
from ..._utils.typing import Constraints, Floats, PerClass, Priors, Seed
from ...trellis._topology import Topology
from . import plan as auto
from .docstrings import with_control_docs
from .predictive import PredictiveClassifier

_COPIES_OF_MOMENTS = 8  # about as many as training holds at once


@with_control_docs
class HCLPClassifier(PredictiveClassifier[LinearEmissions]):
    """A Hidden Control Linear Predictor for each class.

    Each state predicts a frame linearly from earlier ones, and the class whose best path makes
    the least error wins. Training is least squares, with nothing random in it. See
    :doc:`/hidden_control`.

    Parameters
    ----------
    $n_states
    $order
    coefficients : {"auto", "matrix", "diagonal", "scalar"}, default="auto"
        What multiplies each past frame: a matrix, a number for each feature, or one number.
        ``"auto"`` is a matrix up to 64 features. Beyond, it is diagonal, and unless a matrix is
        asked for, each feature's error is whitened by itself.
    fit_intercept : bool, default=True
        Whether a state adds a constant. If not, the features are not centred either.
    alpha : float or "auto", default="auto"
        The ridge penalty for each frame, on standardised features. It acts like white noise of
        this variance on the past frames. ``"auto"`` follows how much each class's frames change,
        and also allows for a small offset of a whole sequence.
    $error
    $energy_feature
    $compress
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
    lags_ : list of ndarray
        For each class, how far back each frame that it predicts from lies.
    order_ : ndarray of shape (n_classes,)
        How many such frames each class has.
    coefficients_ : str
        What multiplies each past frame.
    alpha_ : ndarray of shape (n_classes,)
        Each class's ridge penalty, averaged over the features.
    coefs_ : list of ndarray of shape (n_states, n_lags, n_features, n_features)
        For each class, the matrices that multiply the past frames, in the units of ``X`` after
        any compression.
    intercepts_ : list of ndarray of shape (n_states, n_features)
        For each class, the constant that each state adds.

    Examples
    --------
    >>> from sk_hidden import HCLPClassifier
    >>> from sk_hidden.datasets import load_japanese_vowels
    >>> X, y = load_japanese_vowels(split="train", return_X_y=True)
    >>> model = HCLPClassifier().fit(X, y)
    >>> model.score(*load_japanese_vowels(split="test", return_X_y=True)) > 0.95
    True
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **PredictiveClassifier._parameter_constraints,
        "coefficients": [StrOptions({"auto", "matrix", "diagonal", "scalar"})],
        "fit_intercept": ["boolean"],
        "alpha": [StrOptions({"auto"}), Interval(Real, 0, None, closed="left")],
    }
    _paper_setting: ClassVar[dict[str, object]] = {
        "n_states": 4,
        "compress": False,
        "order": 2,
        "coefficients": "scalar",
        "fit_intercept": False,
        "alpha": 0,
        "error": "euclidean",
    }

    def __init__(
        self,
        n_states: PerClass = "auto",
        *,
        order: PerClass = "auto",
        coefficients: str = "auto",
        fit_intercept: bool = True,
        alpha: float | str = "auto",
        error: str = "whitened",
        energy_feature: int | None = None,
        compress: bool = True,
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

    def _compresses(self) -> bool:
        return bool(self.fit_intercept) and super()._compresses()

    def _build(
        self, data: TrainingSet, topologies: list[Topology], structure: Structure
    ) -> Outcome[LinearEmissions]:
        scaling, n_features = data.survey.scaling, data.sequences.n_features
        padding = np.zeros(n_features)
        if not self.fit_intercept:  # centring would be an intercept in disguise
            scaling, padding = scaling._replace(center=padding), scaling.center / scaling.scale
        all_lags = self._lags(data.survey, structure)
        is_diagonal = auto.is_wide(data) and self.coefficients != "matrix"
        width = 1 if is_diagonal else n_features
        n_moments = n_features // width * window_size(width, max(all_lags, key=len)) ** 2
        check_size(
            _COPIES_OF_MOMENTS * n_moments * sum(topology.n_states for topology in topologies),
            'Lower n_states or order, or use coefficients="auto" or fewer features.',
        )
        measures = self._blank_measures(data, topologies, is_diagonal)
        members = list(map(LinearPredictor.blank, all_lags, measures, self._regressions(data)))
        model = Model("viterbi", LinearEmissions(members, padding, self._energy(data, scaling)))
        models = ClassModels(scaling, topologies, self.end_state, model)
        rescaled = data._replace(survey=data.survey._replace(scaling=scaling))
        with models.workers(data, self.n_jobs) as workers:
            found = expect(model, workers, guide=FirstSegmentation.of(rescaled, topologies))
        return self._train(replace(models, model=model.update(found.statistics)), data)

    def _train(
        self, models: ClassModels[LinearEmissions], data: TrainingSet
    ) -> Outcome[LinearEmissions]:
        model, tol = models.model, self._tolerance(models.scaling)
        if self._is_warm():  # alpha may have changed; the form of the predictors may not
            members = [
                replace(member, regression=member.regression._replace(blur=fresh.blur))
                for member, fresh in zip(
                    model.emissions.members, self._regressions(data), strict=True
                )
            ]
            model = Model("viterbi", replace(model.emissions, members=members))
        with models.workers(data, self.n_jobs) as workers:
            trained = train(model, workers, self._schedule._replace(tol=tol))
        return Outcome(replace(models, model=trained.model), trained.loss_curve, trained.converged)

    def _regressions(self, data: TrainingSet) -> list[Regression]:
        is_auto = self.alpha == "auto"
        blurs = auto.blurs(data) if is_auto else [Blur(float(self.alpha))] * data.n_classes
        # Where a block is one feature, a matrix is diagonal.
        coefficients = "matrix" if self.coefficients == "auto" else self.coefficients
        return [Regression(coefficients, bool(self.fit_intercept), blur) for blur in blurs]

    @property
    def coefficients_(self) -> str:
        """What multiplies each past frame."""
        member = self._models.model.emissions.members[0]
        is_diagonal = member.measure.is_diagonal and member.regression.coefficients == "matrix"
        return "diagonal" if is_diagonal else member.regression.coefficients

    @property
    def alpha_(self) -> Floats:
        """Each class's ridge penalty, averaged over the features."""
        members = self._models.model.emissions.members
        return np.array([np.mean(member.regression.blur.past) for member in members])

    @property
    def coefs_(self) -> list[Floats]:
        """For each class, the matrices that multiply the past frames."""
        scale = self._models.scaling.scale
        slopes = []
        for member in self._models.model.emissions.members:
            weights = member.weights[..., 1:]
            if member.measure.is_diagonal:
                weights = weights[..., None] * np.eye(len(scale))[:, None]
            slopes.append(weights.reshape(member.n_states, len(scale), -1, len(scale)))
        return [scale[:, None] * by_lag.swapaxes(1, 2) / scale for by_lag in slopes]

    @property
    def intercepts_(self) -> list[Floats]:
        """For each class, the constant that each state adds."""
        center, scale, *_ = self._models.scaling
        return [
            center + scale * member.weights[..., 0] - coefs.sum(axis=1) @ center
            for member, coefs in zip(self._models.model.emissions.members, self.coefs_, strict=True)
        ]
