"""The Hidden Control Neural Network."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._data.survey import TrainingSet
from ..._engine.building import Outcome
from ..._engine.class_models import ClassModels
from ..._engine.model import Model
from ..._engine.segmentation import FirstSegmentation
from ..._engine.structure import Structure
from ..._tables.network import ACTIVATIONS, Architecture, Layers, NetworkPredictor, unpack
from ..._tables.sizes import check_size
from ..._tables.windows import Blur, WindowTable
from ..._utils.ragged import by_class
from ..._utils.sklearn import StrOptions
from ..._utils.typing import Constraints, Floats, PerClass, Priors, Seed
from ...trellis._topology import Topology
from . import plan as auto
from .annealing import Annealing, anneal
from .docstrings import with_control_docs
from .hcnn_training import Networks, Trainer
from .networks import N_GUIDED_PASSES, NetworkClassifier
from .predictive import PredictiveClassifier


@with_control_docs
class HCNNClassifier(NetworkClassifier[Networks], PredictiveClassifier[Networks]):
    """A Hidden Control Neural Network for each class.

    One small network for each class predicts a frame from earlier ones, steered by a code that
    names the state. The class whose best path makes the least error wins. See
    :doc:`/hidden_control`.

    Parameters
    ----------
    $n_states
    $order
    hidden_units : int, default=16
        The size of each network's one hidden layer.
    $activation
    $error
    input_noise : float or "auto", default="auto"
        The standard deviation of the noise that training adds to the standardised past frames.
        ``"auto"`` follows how much each class's frames change, and also allows for a small
        offset of a whole sequence.
    $energy_feature
    learning_rate : float, default=0.02
        The size of Adam's first steps.
    $compress
    $topology
    $end_state
    $priors
    $max_iter
    $network_tol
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
    input_noise_ : float
        The deviation of the noise in the latest training, averaged over classes and features.
    coefs_ : list of [ndarray, ndarray]
        For each class, the weights into the hidden layer, of shape (n_inputs, hidden_units), and
        out of it, of shape (hidden_units, n_features). The inputs are the past frames, nearest
        first, and then the state code. Features are standardised.
    intercepts_ : list of [ndarray, ndarray]
        For each class, the biases of the hidden layer and of the outputs.

    Examples
    --------
    >>> from sk_hidden import HCNNClassifier
    >>> from sk_hidden.datasets import load_japanese_vowels
    >>> X, y = load_japanese_vowels(split="train", return_X_y=True)
    >>> model = HCNNClassifier(random_state=0).fit(X, y)
    >>> model.score(*load_japanese_vowels(split="test", return_X_y=True)) > 0.95
    True
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **PredictiveClassifier._parameter_constraints,
        **NetworkClassifier._parameter_constraints,
        "input_noise": [
            StrOptions({"auto"}),
            *NetworkClassifier._parameter_constraints["input_noise"],
        ],
    }
    _paper_setting: ClassVar[dict[str, object]] = {
        "n_states": 4,
        "compress": False,
        "order": 2,
        "hidden_units": 5,
        "activation": "logistic",
        "error": "euclidean",
        "input_noise": 0,
    }

    def __init__(
        self,
        n_states: PerClass = "auto",
        *,
        order: PerClass = "auto",
        hidden_units: int = 16,
        activation: str = "relu",
        error: str = "whitened",
        input_noise: float | str = "auto",
        energy_feature: int | None = None,
        learning_rate: float = 0.02,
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

    def _build(
        self, data: TrainingSet, topologies: list[Topology], structure: Structure
    ) -> Outcome[Networks]:
        scaling, n_features, seed = data.survey.scaling, data.sequences.n_features, self._seed()
        n_hidden, activation = int(self.hidden_units), ACTIVATIONS[self.activation]
        all_lags = self._lags(data.survey, structure)
        architectures = [
            Architecture(1 + len(lags) * n_features, t.n_states, n_hidden, n_features, activation)
            for t, lags in zip(topologies, all_lags, strict=True)
        ]
        is_diagonal = auto.is_wide(data)
        per_state = n_features * (n_hidden + (2 if is_diagonal else 2 * n_features))
        check_size(
            sum(shape.n_weights + shape.n_states * per_state for shape in architectures),
            "Lower n_states, order or hidden_units, or use fewer features.",
        )
        measures = self._blank_measures(data, topologies, is_diagonal)
        members = [
            NetworkPredictor(lags, shape, shape.draw(seed), measure)
            for lags, shape, measure in zip(all_lags, architectures, measures, strict=True)
        ]
        table = WindowTable(members, np.zeros(n_features), self._energy(data, scaling))
        models = ClassModels(scaling, topologies, self.end_state, Model("viterbi", table))
        guide = FirstSegmentation.of(data, topologies)
        rates = dict.fromkeys(range(data.n_classes), float(self.learning_rate))
        with self._trainer(models, data) as trainer:
            for _ in range(N_GUIDED_PASSES):
                trainer.make_pass(rates, guide)
        return self._train(replace(models, model=Model("viterbi", trainer.table)), data)

    def _train(self, models: ClassModels[Networks], data: TrainingSet) -> Outcome[Networks]:
        n_frames = np.bincount(data.labels, data.sequences.lengths).astype(float)
        tol = self._tolerance(models.scaling)
        schedules = [Annealing(float(self.learning_rate), tol) for _ in n_frames]
        with self._trainer(models, data) as trainer:

            def make_pass(rates: dict[int, float]) -> dict[int, float]:
                scores = trainer.make_pass(rates)
                return {label: -score / n_frames[label] for label, score in scores.items()}

            history = anneal(make_pass, schedules, n_frames, self.max_iter, self.verbose)
        return Outcome(replace(models, model=Model("viterbi", trainer.table)), *history)

    @contextmanager
    def _trainer(self, models: ClassModels[Networks], data: TrainingSet) -> Iterator[Trainer]:
        if self.input_noise == "auto":
            blurs = auto.blurs(data)
        else:
            blurs = [Blur(float(self.input_noise) ** 2)] * data.n_classes
        self.input_noise_ = float(np.mean([np.sqrt(blur.past).mean() for blur in blurs]))
        # Sequences often come sorted by speaker, and a class's last batch must be like the rest.
        shuffles = [np.random.default_rng(0).permutation(own) for own in by_class(data.labels)]
        order = np.concatenate(shuffles)
        shuffled = data._replace(sequences=data.sequences[order], labels=data.labels[order])
        with models.workers(shuffled, self.n_jobs) as workers:
            yield Trainer(models.model.emissions, workers, blurs, self._seed())

    @property
    def _layers(self) -> list[Layers]:
        members = self._models.model.emissions.members
        return [unpack(member.weights.copy(), member.architecture) for member in members]

    @property
    def coefs_(self) -> list[list[Floats]]:
        """For each class, the weights into the hidden layer and out of it."""
        return [[np.r_[own.inputs.T[1:], own.codes], own.outputs.T] for own in self._layers]

    @property
    def intercepts_(self) -> list[list[Floats]]:
        """For each class, the biases of the hidden layer and of the outputs."""
        return [[own.inputs[:, 0], own.biases] for own in self._layers]
