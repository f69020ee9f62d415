"""The Hidden Control Neural Network."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from .._emissions._windows import WindowTable
from .._emissions.network import ACTIVATIONS, Architecture, NetworkPredictor
from .._progress import progress
from .._segmentation import FirstSegmentation
from .._survey import TrainingSet, by_class
from .._topology import Topology
from .._training import Model
from ._class_models import ClassModels
from ._docstrings import with_shared_docs
from ._hcnn_training import Trainer
from ._networks import NETWORK_CONSTRAINTS, Annealing, NetworkClassifier
from ._predictive import PredictiveClassifier
from ._structure import check_size
from .base import Outcome, Structure

T = {"guided": 2}


@with_shared_docs
class HCNNClassifier(NetworkClassifier, PredictiveClassifier):
    """A Hidden Control Neural Network for each class."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **PredictiveClassifier._parameter_constraints,
        **NETWORK_CONSTRAINTS,
    }
    _paper_setting: ClassVar[dict[str, Any]] = {
        "n_states": 4,
        "order": 2,
        "hidden_units": 5,
        "activation": "logistic",
        "error": "euclidean",
        "input_noise": 0,
    }

    def __init__(
        self,
        n_states: Any = "auto",
        *,
        order: Any = "auto",
        hidden_units: int = 16,
        activation: str = "relu",
        error: str = "whitened",
        input_noise: float = 0.6,
        energy_feature: int | None = None,
        learning_rate: float = 0.02,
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
        scaling, n_features, seed = data.survey.scaling, data.sequences.n_features, self._seed()
        members, size = [], 0
        for topology, lags in zip(
            topologies, self._lags(data.survey, topologies, structure), strict=True
        ):
            architecture = Architecture(
                1 + len(lags) * n_features,
                topology.n_states,
                int(self.hidden_units),
                n_features,
                ACTIVATIONS[self.activation],
            )
            size += architecture.n_weights + topology.n_states * n_features * (
                n_features + self.hidden_units
            )
            check_size(size, "Lower n_states, order or hidden_units, or use fewer features.")
            weights = architecture.draw(np.random.default_rng(seed))
            measure = self._blank_measure(topology.n_states, scaling)
            members.append(NetworkPredictor(lags, architecture, weights, measure))
        table = WindowTable(members, np.zeros(n_features), self._energy(data, scaling))
        models = ClassModels(scaling, topologies, self.end_state, Model(table))
        guide = FirstSegmentation.of(data, topologies)
        with self._trainer(models, data) as trainer:
            for _ in range(T["guided"]):
                trainer.make_pass(
                    dict.fromkeys(range(len(members)), float(self.learning_rate)), guide
                )
        return replace(models, model=Model(trainer.table))

    def _train(self, models: ClassModels, data: TrainingSet) -> Outcome:
        n_frames = np.bincount(data.labels, data.sequences.lengths)
        tol = self._tolerance(models.scaling)
        schedules = [Annealing(float(self.learning_rate), tol) for _ in n_frames]
        scores, loss_curve = np.zeros(len(n_frames)), []
        with self._trainer(models, data) as trainer:
            for _ in progress(range(self.max_iter), "Training", self.verbose):
                rates = {label: s.rate for label, s in enumerate(schedules) if not s.converged}
                if not rates:
                    break
                for label, score in trainer.make_pass(rates).items():
                    scores[label] = score
                    schedules[label].record(-score / n_frames[label])
                loss_curve.append(float(-scores.sum() / n_frames.sum()))
        converged = all(schedule.converged for schedule in schedules)
        return Outcome(replace(models, model=Model(trainer.table)), loss_curve, converged)

    @contextmanager
    def _trainer(self, models: ClassModels, data: TrainingSet) -> Iterator[Trainer]:
        seed = self._seed()
        # Sequences often come sorted by speaker, and a class's last batch must be like the rest.
        order = np.concatenate(
            [np.random.default_rng(seed).permutation(own) for own in by_class(data.labels)]
        )
        shuffled = data._replace(sequences=data.sequences[order], labels=data.labels[order])
        with models.workers(shuffled, self.n_jobs) as workers:
            yield Trainer(models.model.emissions, workers, float(self.input_noise), seed)
