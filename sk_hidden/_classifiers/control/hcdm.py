"""The Hidden Control Density Mapper."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from ..._data.survey import Survey, TrainingSet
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
from ..._utils.progress import progress
from ..._utils.sklearn import Interval, StrOptions
from ..._utils.typing import Floats, Integers
from ...trellis._topology import Topology
from . import plan as auto
from .docstrings import with_control_docs
from .hcdm_objectives import LogLoss, Ratio
from .hcdm_training import Trainer
from .networks import N_GUIDED_PASSES, Annealing, NetworkClassifier

_PASSES_ON_THE_PLATEAU = 50
_OFF_THE_PLATEAU = 0.1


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

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **NetworkClassifier._parameter_constraints,
        "context": [StrOptions({"auto"}), Interval(Integral, 0, 10_000, closed="both")],
        "compress": ["boolean"],
        "objective": [StrOptions({"ratio", "log_loss"})],
    }
    _paper_setting: ClassVar[dict[str, Any]] = {
        "n_states": 4,
        "compress": False,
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
        input_noise: float = 0.5,
        learning_rate: float = 0.005,
        compress: bool = True,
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
        trainer, loss_curve = self._trainer(models, data), []
        # The ratio starts on a plateau, which must not pass for convergence.
        patience = _PASSES_ON_THE_PLATEAU if self.objective == "ratio" else 0
        schedule = Annealing(float(self.learning_rate), self.tol)
        for _ in progress(range(self.max_iter), "Training", self.verbose):
            loss_curve.append(trainer.make_pass(schedule.rate))
            if len(loss_curve) > patience or loss_curve[-1] < loss_curve[0] - _OFF_THE_PLATEAU:
                schedule.record(loss_curve[-1])
            if schedule.converged:
                break
        return Outcome(trainer.models, loss_curve, schedule.converged)

    def _trainer(self, models: ClassModels[MapperEmissions], data: TrainingSet) -> Trainer:
        objective = Ratio(data.labels) if self.objective == "ratio" else LogLoss(data.labels)
        return Trainer(models, data, objective, float(self.input_noise), self._seed())

    @property
    def lags_(self) -> Integers:
        """How far back each frame of the context lies."""
        return self._models.model.emissions.members[0].lags


def _gains(data: TrainingSet, lags: Integers) -> Floats:
    """Return what brings each change to unit size, unless its feature never varies."""
    sizes = auto.usual_changes(data, np.arange(len(data.labels)), lags)
    return np.r_[np.ones(data.sequences.n_features + 1), 1 / np.where(sizes > 1e-6, sizes, 1.0)]
