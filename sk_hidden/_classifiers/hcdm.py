"""The Hidden Control Density Mapper."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from .._emissions._windows import WindowTable, window_size
from .._emissions.network import ACTIVATIONS, Architecture, DensityMapper
from .._emissions.network._perceptron import LOGISTIC, SQUAREPLUS
from .._progress import progress
from .._segmentation import FirstSegmentation
from .._sklearn import Interval, StrOptions
from .._survey import Survey, TrainingSet
from .._topology import Topology
from .._training import Model
from . import _control_plan as auto
from ._class_models import ClassModels
from ._docstrings import with_shared_docs
from ._hcdm_training import LogLoss, Ratio, Trainer
from ._networks import NETWORK_CONSTRAINTS, Annealing, NetworkClassifier
from ._structure import check_size
from .base import Outcome, Structure

T = {"guided": 2, "output": SQUAREPLUS}


@with_shared_docs
class HCDMClassifier(NetworkClassifier):
    """A Hidden Control Density Mapper for each class."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **NetworkClassifier._parameter_constraints,
        **NETWORK_CONSTRAINTS,
        "context": [StrOptions({"auto"}), Interval(Integral, 0, 10_000, closed="both")],
        "objective": [StrOptions({"ratio", "log_loss"})],
    }
    _paper_setting: ClassVar[dict[str, Any]] = {
        "n_states": 4,
        "activation": "logistic",
        "context": 0,
        "objective": "ratio",
        "input_noise": 0,
    }

    def __init__(
        self,
        n_states: Any = "auto",
        *,
        hidden_units: int = 32,
        activation: str = "relu",
        context: int | str = "auto",
        objective: str = "log_loss",
        input_noise: float = 0.6,
        learning_rate: float = 0.01,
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

    @property
    def _classes_train_alone(self) -> bool:
        return False

    def _auto_n_states(self, survey: Survey, is_chain: bool) -> int:
        return auto.n_states(survey, is_chain)

    def _start(
        self, data: TrainingSet, topologies: list[Topology], structure: Structure
    ) -> ClassModels:
        n_features = data.sequences.n_features
        lags = auto.lags(self.context, data.survey, auto.is_chain(self.topology, data.survey))
        architecture = Architecture(
            window_size(n_features, lags),
            max(topology.n_states for topology in topologies),
            int(self.hidden_units),
            1,
            ACTIVATIONS[self.activation],
        )
        check_size(architecture.n_weights * len(topologies), "Lower context or hidden_units.")
        weights = architecture.draw(np.random.default_rng(self._seed()))
        output = LOGISTIC if self.objective == "ratio" else T["output"]
        members = [
            DensityMapper(lags, architecture, weights, output, t.n_states) for t in topologies
        ]
        model = Model(WindowTable(members, np.zeros(n_features)))
        trainer = self._trainer(
            ClassModels(data.survey.scaling, topologies, self.end_state, model), data
        )
        guide = FirstSegmentation.of(data, topologies)
        for _ in range(T["guided"]):
            trainer.make_pass(float(self.learning_rate), guide)
        return trainer.models

    def _train(self, models: ClassModels, data: TrainingSet) -> Outcome:
        trainer, loss_curve = self._trainer(models, data), []
        schedule = Annealing(float(self.learning_rate), self.tol)
        for _ in progress(range(self.max_iter), "Training", self.verbose):
            loss_curve.append(trainer.make_pass(schedule.rate))
            schedule.record(loss_curve[-1])
            if schedule.converged:
                break
        return Outcome(trainer.models, loss_curve, schedule.converged)

    def _trainer(self, models: ClassModels, data: TrainingSet) -> Trainer:
        objective = (Ratio if self.objective == "ratio" else LogLoss)(
            data.labels, self.class_prior_
        )
        return Trainer(models, data, objective, float(self.input_noise), self._seed())
