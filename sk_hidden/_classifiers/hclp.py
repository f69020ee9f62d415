"""The Hidden Control Linear Predictor."""

from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from .._emissions._windows import window_size
from .._emissions.linear import LinearEmissions, LinearPredictor, Regression
from .._segmentation import FirstSegmentation
from .._sklearn import Interval, StrOptions
from .._survey import TrainingSet
from .._topology import Topology
from .._training import Model, expect, train
from ._class_models import ClassModels
from ._docstrings import with_shared_docs
from ._predictive import PredictiveClassifier
from ._structure import check_size
from .base import Outcome, Structure


@with_shared_docs
class HCLPClassifier(PredictiveClassifier):
    """A Hidden Control Linear Predictor for each class."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **PredictiveClassifier._parameter_constraints,
        "coefficients": [StrOptions({"matrix", "diagonal", "scalar"})],
        "fit_intercept": ["boolean"],
        "alpha": [Interval(Real, 0, None, closed="left")],
    }
    _paper_setting: ClassVar[dict[str, Any]] = {
        "n_states": 4,
        "order": 2,
        "coefficients": "scalar",
        "fit_intercept": False,
        "alpha": 0,
        "error": "euclidean",
    }

    def __init__(
        self,
        n_states: Any = "auto",
        *,
        order: Any = "auto",
        coefficients: str = "matrix",
        fit_intercept: bool = True,
        alpha: float = 0.3,
        error: str = "whitened",
        energy_feature: int | None = None,
        topology: Any = "auto",
        end_state: str = "last",
        priors: Any = "empirical",
        max_iter: int = 100,
        tol: float = 1e-2,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._store(locals())

    def _start(
        self, data: TrainingSet, topologies: list[Topology], structure: Structure
    ) -> ClassModels:
        scaling, n_features = data.survey.scaling, data.sequences.n_features
        padding = np.zeros(n_features)
        if not self.fit_intercept:  # centring would be an intercept in disguise
            scaling, padding = scaling._replace(center=padding), scaling.center / scaling.scale
        all_lags = self._lags(data.survey, topologies, structure)
        check_size(
            sum(t.n_states for t in topologies)
            * window_size(n_features, max(all_lags, key=len)) ** 2,
            "Lower n_states or order, or use fewer features.",
        )
        regression = Regression(self.coefficients, bool(self.fit_intercept), float(self.alpha))
        members = [
            LinearPredictor(
                lags,
                np.zeros((topology.n_states, n_features, 1 + len(lags) * n_features)),
                self._blank_measure(topology.n_states, scaling),
                regression,
            )
            for topology, lags in zip(topologies, all_lags, strict=True)
        ]
        model = Model(LinearEmissions(members, padding, self._energy(data, scaling)))
        models = ClassModels(scaling, topologies, self.end_state, model)
        with models.workers(data, self.n_jobs) as workers:
            found = expect(model, workers, guide=FirstSegmentation.of(data, topologies))
        return replace(models, model=model.update(found.statistics))

    def _train(self, models: ClassModels, data: TrainingSet) -> Outcome:
        tol = self._tolerance(models.scaling)
        with models.workers(data, self.n_jobs) as workers:
            trained = train(models.model, workers, self.max_iter, tol, self.verbose)
        return Outcome(replace(models, model=trained.model), trained.loss_curve, trained.converged)
