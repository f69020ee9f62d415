"""The baseline: hmmlearn trains it, and the shared trellis scores it."""

from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._data.survey import TrainingSet
from ..._engine import hmmlearn_bridge
from ..._engine.accumulator import expect
from ..._engine.building import GenerativeModels, Outcome, as_gaussian
from ..._engine.model import Model
from ..._engine.segmentation import FirstSegmentation, nearest, quantize
from ..._engine.structure import Structure
from ..._engine.training import Schedule, train
from ..._tables.gaussian import GaussianEmissions
from ..._tables.protocol import EmissionTable
from ..._utils.jobs import run_jobs
from ..._utils.progress import progress
from ..._utils.ragged import by_class
from ..._utils.typing import (
    Estimator,
    Floats,
    Integers,
    PerClass,
    Priors,
    Seed,
    SequencesLike,
)
from ...trellis._topology import Topology
from ..docstrings import with_shared_docs
from .base import GaussianClassifier

_ALIGNING = Schedule(max_iter=5, tol=0)


@with_shared_docs
class GMMHMMClassifier(GaussianClassifier):
    """The hmmlearn baseline. For everyday use, :class:`HMMClassifier` is far faster.

    Viterbi alignment and clustering start each class's model, and hmmlearn's own Baum-Welch
    trains it, guarded against collapsing variances and starved states. ``"tied"`` has
    hmmlearn's meaning here: one covariance for each state. See :doc:`/gaussian_models`.

    Parameters
    ----------
    $n_states
    $n_mix
    $covariance_type
    reg_covar : float, default=1e-3
        The least variance, as a share of that feature's variance in the training data.
    $topology
    $end_state
    $priors
    $max_iter
    $tol
    $warm_start
    n_jobs : int, default=None
        The number of classes that joblib trains at once. It doesn't change the result.
    $random_state
    $verbose

    Attributes
    ----------
    $attributes
    n_mix_, covariance_type_ : ndarray of shape (n_classes,) and str
        What ``"auto"`` came to. :meth:`class_model` shows the means and the transitions.
    estimators_ : list of hmmlearn.hmm.GMMHMM
        Each class's model, for frames in your own units.

    Examples
    --------
    >>> from sk_hidden import GMMHMMClassifier
    >>> from sk_hidden.datasets import make_sequences
    >>> X, y = make_sequences(20, random_state=0)
    >>> type(GMMHMMClassifier(n_states=3).fit(X, y).estimators_[0]).__name__
    'GMMHMM'
    """

    _paper_setting: ClassVar[dict[str, object]] = {
        "n_states": 4,
        "n_mix": 7,
        "covariance_type": "diag",
    }
    # Fixed here, and parameters of the other Gaussian models.
    criterion = "likelihood"
    shrinkage = 1.0

    def __init__(
        self,
        n_states: PerClass = "auto",
        *,
        n_mix: PerClass = "auto",
        covariance_type: str = "diag",
        reg_covar: float = 1e-3,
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

    def fit(self, X: SequencesLike, y: ArrayLike) -> Self:  # type: ignore[override]
        """Fit a model to each class.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The sequences, in any of the :doc:`accepted layouts </inputs>`.
        y : array-like of shape (n_sequences,)
            One label for each sequence.

        Returns
        -------
        self
        """
        return super().fit(X, y)

    def _build(
        self, data: TrainingSet, topologies: list[Topology], structure: Structure
    ) -> Outcome[EmissionTable]:
        models, n_mix = self._blueprint(topologies, structure).blank(data)
        model = as_gaussian(models).model
        with models.workers(data, 1) as workers:
            guide = FirstSegmentation.of(data, topologies)
            model = model.update(expect(model, workers, guide=guide).statistics)
            aligner = train(Model("viterbi", model.emissions), workers, _ALIGNING).model
        paths = replace(models, model=aligner).align(data.sequences, data.labels)

        emissions = aligner.emissions.repeated(n_mix)
        statistics = []
        for label, own in enumerate(by_class(data.labels)):
            frames = models.scaling.pack(data.sequences[own]).buffer
            path = np.concatenate([paths[index] for index in own])
            for state, size in enumerate(n_mix[models.columns(label)[0]]):
                statistics += _cluster_sums(frames[path == state], size, emissions)
        emissions = emissions.update(np.array(statistics)).pruned()
        return self._train(replace(models, model=replace(model, emissions=emissions)), data)

    def _train(self, models: GenerativeModels, data: TrainingSet) -> Outcome[EmissionTable]:
        from .guarded_hmmlearn import GuardedGMMHMM

        emissions = as_gaussian(models).model.emissions
        hmms = hmmlearn_bridge.write_gaussians(as_gaussian(models), GuardedGMMHMM, scaled=True)
        pooled = emissions.prior.covariances[0].diagonal(0, 1, 2).ravel()
        noise = 0 * pooled if emissions.prior.noise is None else emissions.prior.noise.sum(axis=0)
        settings = {"max_iter": self.max_iter, "tol": self.tol, "floor": self.reg_covar}
        jobs = (
            (
                partial(hmm.train, **settings, pooled=pooled, noise=noise),
                models.scaling.pack(data.sequences[own]),
            )
            for hmm, own in zip(hmms, by_class(data.labels), strict=True)
        )
        trained = run_jobs(jobs, self.n_jobs)
        hmms = list(progress(trained, "Classes", self.verbose, total=len(hmms)))
        fitted = hmmlearn_bridge.read_gaussians(
            hmms, self.end_state, self.shrinkage, self.reg_covar, models.scaling
        )
        emissions = replace(fitted.model.emissions.pruned(), prior=emissions.prior)
        fitted = replace(fitted, model=replace(fitted.model, emissions=emissions))

        n_passes = max(len(hmm.totals) for hmm in hmms)
        totals = sum(np.pad(hmm.totals, (0, n_passes - len(hmm.totals)), "edge") for hmm in hmms)
        losses = np.log(models.scaling.scale).sum() - totals / data.sequences.lengths.sum()
        return Outcome(fitted, losses.tolist(), all(hmm.has_settled for hmm in hmms))

    @property
    def estimators_(self) -> list[Estimator]:
        """Each class's model, for frames in your own units."""
        from hmmlearn.hmm import GMMHMM

        return hmmlearn_bridge.write_gaussians(as_gaussian(self._models), GMMHMM)


def _cluster_sums(
    frames: Floats, n_clusters: Integers, emissions: GaussianEmissions
) -> list[Floats]:
    """Cluster one state's frames, and return each cluster's sufficient statistics."""
    cells: Integers = np.zeros(0, dtype=np.intp)
    if len(frames):
        cells = nearest(frames, quantize(frames, np.ones(len(frames)), int(n_clusters)))
    return [emissions.monomials(1).sums(frames[cells == cell]) for cell in range(n_clusters)]
