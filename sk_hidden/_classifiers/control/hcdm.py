"""The Hidden Control Density Mapper."""

from dataclasses import replace
from numbers import Integral
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..._data.survey import ColumnNoise, Survey, TrainingSet, redundant_columns
from ..._engine.building import Outcome
from ..._engine.class_models import ClassModels
from ..._engine.model import Model
from ..._engine.segmentation import FirstSegmentation
from ..._engine.structure import Structure
from ..._tables.network import (
    ACTIVATIONS,
    RAISED_LOGISTIC,
    SQUAREPLUS,
    Architecture,
    DensityMapper,
    MapperEmissions,
)
from ..._tables.sizes import check_size
from ..._tables.windows import window_size
from ..._utils.sklearn import Interval, StrOptions
from ..._utils.typing import Constraints, Floats, Integers, PerClass, Priors, Seed
from ...trellis._topology import Topology
from . import plan as auto
from .annealing import Annealing, anneal
from .docstrings import with_control_docs
from .hcdm_objectives import LogLoss, Ratio
from .hcdm_training import Trainer
from .networks import N_GUIDED_PASSES, NetworkClassifier

_HEADROOM = 2.0  # new data may well exceed the largest input in training, but seldom by this much
_PASSES_ON_THE_PLATEAU = 50  # the ratio starts on one, which must not pass for convergence


@with_control_docs
class HCDMClassifier(NetworkClassifier[MapperEmissions]):
    """A Hidden Control Density Mapper for each class.

    One small network for each class gives a frame a positive response in each state, and the
    class whose best path collects the most wins. The networks are trained together, to tell the
    classes apart, so ``score_samples`` is no measure of how unusual a sequence is. See
    :doc:`/hidden_control`.

    Parameters
    ----------
    $n_states
    hidden_units : int, default=32
        The size of each network's one hidden layer.
    $activation
    context : int or "auto", default="auto"
        How many of the frames just before it the network sees along with a frame. ``"auto"``
        takes a few, further apart in longer sequences.
    objective : {"log_loss", "ratio"}, default="log_loss"
        Each sequence's cross-entropy, or the paper's ratio of mean responses. Both weigh the
        classes equally, and ``priors`` comes in at prediction.
    input_noise : float, default=0.5
        The standard deviation of the noise that training adds to the standardised inputs.
    learning_rate : float, default=0.005
        The size of Adam's first steps.
    $compress
    $topology
    $end_state
    $priors
    $max_iter
    $network_tol
    warm_start : bool, default=False
        Carry on from the fitted networks. ``y`` must hold the same classes as before.
    n_jobs : int, default=None
        The number of threads that predict. Training takes one step after another.
    $random_state
    $verbose

    Attributes
    ----------
    $attributes
    context_ : int
        How many earlier frames the networks see.
    lags_ : ndarray
        How far back each frame of the context lies.

    Examples
    --------
    >>> from sk_hidden import HCDMClassifier
    >>> from sk_hidden.datasets import load_japanese_vowels
    >>> X, y = load_japanese_vowels(split="train", return_X_y=True)
    >>> model = HCDMClassifier(random_state=0).fit(X, y)
    >>> model.score(*load_japanese_vowels(split="test", return_X_y=True)) > 0.95
    True
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **NetworkClassifier._parameter_constraints,
        "context": [StrOptions({"auto"}), Interval(Integral, 0, 10_000, closed="both")],
        "compress": ["boolean"],
        "objective": [StrOptions({"ratio", "log_loss"})],
    }
    _paper_setting: ClassVar[dict[str, object]] = {
        "n_states": 4,
        "compress": False,
        "activation": "logistic",
        "context": 0,
        "objective": "ratio",
        "input_noise": 0,
    }

    def __init__(
        self,
        n_states: PerClass = "auto",
        *,
        hidden_units: int = 32,
        activation: str = "relu",
        context: int | str = "auto",
        objective: str = "log_loss",
        input_noise: float = 0.5,
        learning_rate: float = 0.005,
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

    @property
    def _classes_train_alone(self) -> bool:
        return False

    def _compresses(self) -> bool:
        return bool(self.compress)

    def _auto_n_states(self, survey: Survey, is_chain: bool) -> int:
        return auto.n_states(survey, is_chain, most=8)

    def _build(
        self, data: TrainingSet, topologies: list[Topology], structure: Structure
    ) -> Outcome[MapperEmissions]:
        lags = auto.lags(self.context, self.topology, data.survey)
        architecture = Architecture(
            window_size(data.sequences.n_features, lags),
            max(topology.n_states for topology in topologies),
            int(self.hidden_units),
            1,
            ACTIVATIONS[self.activation],
        )
        check_size(architecture.n_weights * len(topologies), "Lower context or hidden_units.")
        weights = architecture.draw(self._seed())
        output = RAISED_LOGISTIC if self.objective == "ratio" else SQUAREPLUS
        members = [
            DensityMapper(lags, architecture, weights, output, t.n_states) for t in topologies
        ]
        model = Model("viterbi", MapperEmissions(members, None, gains=_gains(data, lags)))
        trainer = self._trainer(
            ClassModels(data.survey.scaling, topologies, self.end_state, model), data
        )
        guide = FirstSegmentation.of(data, topologies)
        for _ in range(N_GUIDED_PASSES):
            trainer.make_pass(float(self.learning_rate), guide)
        return self._train(trainer.models, data)

    def _train(
        self, models: ClassModels[MapperEmissions], data: TrainingSet
    ) -> Outcome[MapperEmissions]:
        table = replace(models.model.emissions, limits=_limits(models, data))
        trainer = self._trainer(replace(models, model=Model("viterbi", table)), data)
        patience = _PASSES_ON_THE_PLATEAU if self.objective == "ratio" else 0
        schedule = Annealing(float(self.learning_rate), self.tol, patience)

        def make_pass(rates: dict[int, float]) -> dict[int, float]:
            return {0: trainer.make_pass(rates[0])}  # all the networks are one group

        history = anneal(make_pass, [schedule], np.ones(1), self.max_iter, self.verbose)
        return Outcome(trainer.models, *history)

    def _trainer(self, models: ClassModels[MapperEmissions], data: TrainingSet) -> Trainer:
        objective = Ratio(data.labels) if self.objective == "ratio" else LogLoss(data.labels)
        return Trainer(models, data, objective, float(self.input_noise), self._seed())

    @property
    def context_(self) -> int:
        """How many earlier frames the networks see."""
        return len(self.lags_)

    @property
    def lags_(self) -> Integers:
        """How far back each frame of the context lies."""
        return self._models.model.emissions.members[0].lags


def _limits(models: ClassModels[MapperEmissions], data: TrainingSet) -> Floats:
    """Return a generous bound on each input's size, which a warm start can only widen."""
    table, largest = models.model.emissions, np.ones(len(models.model.emissions.gains))
    for chunk, _ in auto.chunks(data.sequences, data.weights, models.scaling, table.history):
        windows = table.windows(chunk, np.arange(len(chunk.rows)), table.members[0].lags)
        largest = np.maximum(largest, np.abs(windows).max(axis=1))
    return np.maximum(_HEADROOM * largest, 0.0 if table.limits is None else table.limits)


def _gains(data: TrainingSet, lags: Integers) -> Floats:
    """Return what brings each input to unit size, or less if its column is not to be trusted."""
    rounding, offset = ColumnNoise.of(data)
    changes = auto.usual_changes(data, np.arange(len(data.labels)), lags).reshape(-1, len(offset))
    sizes = np.vstack([np.ones_like(offset), np.where(changes > 1e-6, changes, 1.0)])
    gains = ~redundant_columns(data) / (np.sqrt(np.square(sizes) + offset) * (1 + rounding))
    return np.insert(gains.ravel(), len(offset), 1.0)
