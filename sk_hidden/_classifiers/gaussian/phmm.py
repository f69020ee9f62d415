"""The Partly-Hidden Markov Model."""

from numbers import Real
from typing import ClassVar

from numpy.typing import ArrayLike

from ..._data.columns import Emissions
from ..._engine.structure import per_class_constraint
from ..._utils.sklearn import Interval, StrOptions
from ..._utils.typing import (
    Constraints,
    Integers,
    PerClass,
    Priors,
    Seed,
)
from ..docstrings import with_shared_docs
from .any_family import AnyFamilyClassifier


@with_shared_docs
class PHMMClassifier(AnyFamilyClassifier):
    """A Partly-Hidden Markov Model for each class. Try this one first.

    Each state holds a Gaussian mixture over a frame and the frame ``lag`` steps before it, so
    it models how a signal moves as well as where it is. See :doc:`/gaussian_models`.

    Parameters
    ----------
    $n_states
    $emissions
    $n_mix
    $covariance_type
    lag : int, "auto", dict or list, default="auto"
        How many frames back a state looks. A symbol depends on all the symbols up to that far.
    conditioning : float or "auto", default="auto"
        How much of the past frame's own log density is taken off the pair's, from 0 to 1. At 1
        the score is the density of a frame given its past. Below 1 it is no longer a normalised
        density, but usually classifies better. ``"auto"`` goes from 0.5 for rough signals to 1 for
        smooth ones.
    transitions : {"fixed", "observed"}, default="fixed"
        Whether the probability of an arc also depends on the frame before the one it leaves.
    compress : bool, default=True
        Pass each feature whose tails are far heavier than a Gaussian's through a fitted
        ``asinh``. Scores are then those of the compressed frames.
    use_length : bool, default=True
        Let a sequence's length count toward its probabilities, as far as the classes' lengths
        differed in training. :meth:`class_scores` doesn't include it.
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
    n_gaussians_ : ndarray of shape (n_classes,)
        The number of Gaussians that each class kept, over all its states.
    lag_ : ndarray of shape (n_classes,)
        The lag of each class.
    n_mix_, covariance_type_, conditioning_, shrinkage_ : ndarray, str, float and float
        What ``"auto"`` came to. :meth:`class_model` shows the means and the transitions.

    Examples
    --------
    >>> from sk_hidden import PHMMClassifier
    >>> from sk_hidden.datasets import load_japanese_vowels
    >>> model = PHMMClassifier().fit(*load_japanese_vowels(split="train", return_X_y=True))
    >>> model.score(*load_japanese_vowels(split="test", return_X_y=True)) > 0.97
    True
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **AnyFamilyClassifier._parameter_constraints,
        "lag": per_class_constraint(smallest=0),
        "compress": ["boolean"],
        "use_length": ["boolean"],
        "conditioning": [StrOptions({"auto"}), Interval(Real, 0, 1, closed="both")],
        "transitions": [StrOptions({"fixed", "observed"})],
    }
    _per_class_parameters = ("n_states", "n_mix", "lag")
    _paper_setting: ClassVar[dict[str, object]] = {
        "n_mix": 4,
        "covariance_type": "diag",
        "lag": 6,
        "conditioning": 1.0,
        "transitions": "observed",
        "compress": False,
        "use_length": False,
        "criterion": "likelihood",
    }

    def __init__(
        self,
        n_states: PerClass = "auto",
        *,
        emissions: Emissions = "auto",
        n_mix: PerClass = "auto",
        covariance_type: str = "auto",
        lag: PerClass = "auto",
        conditioning: float | str = "auto",
        transitions: str = "fixed",
        compress: bool = True,
        use_length: bool = True,
        criterion: str = "wlrm",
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

    def _compresses(self) -> bool:
        return bool(self.compress)

    def _uses_length(self) -> bool:
        return bool(self.use_length)

    @property
    def lag_(self) -> Integers:
        """The lag of each class."""
        return self._models.model.emissions.lags[self._models.first_state[:-1]]

    @property
    def conditioning_(self) -> float:
        """How much of the past frame's own log density is taken off. For symbols, all of it."""
        return self._gaussians.conditioning if self._gaussians else 1.0
