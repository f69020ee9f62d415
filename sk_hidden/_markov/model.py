"""The estimator that finds regimes in sequences without labels."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state, check_scalar

from .._data.columns import Column, Columns, Emissions, decode
from .._data.padding import NEVER
from .._data.sequences import Sequences
from .._data.survey import TrainingSet
from .._data.validation import fitted_columns
from .._engine import hmmlearn_bridge
from .._engine.building import GenerativeModels
from .._engine.sampling import draw
from .._engine.structure import make_topologies
from .._engine.training import Schedule
from .._tables.protocol import Settings, Size
from .._utils.fitting import all_or_nothing
from .._utils.random import private_random_state
from .._utils.sklearn import Interval, StrOptions
from .._utils.threads import serial_blas
from .._utils.typing import Array, Estimator, Floats, Integers, Seed, SequencesLike
from ..trellis._topology import MAX_STATES, Topology
from . import importing, inference
from .attributes import ReadableParameters
from .forecasting import Forecast, forecast
from .known import OF_THE_CHAIN, Known
from .reading import count_parameters
from .restarts import starts_per_heat
from .series import check_series, read_series
from .training import MOST_AUTO_STATES, Fit, Trainer, count_observed, on_one_scale

# Enough to keep every event possible, and too little to move a fit from its maximum likelihood.
_SHRINKAGE = 1e-3


class HiddenMarkovModel(ReadableParameters, DensityMixin, BaseEstimator):
    """One hidden Markov model, fitted without labels.

    ``X`` is a list of sequences, or one sequence as a 1-D or 2-D array, a Series or a DataFrame.
    Results by frame come back as a list of arrays or as one array to match. NaN is a value that
    wasn't observed. See :doc:`/regimes`.

    Parameters
    ----------
    n_states : int or "auto", default="auto"
        ``"auto"`` adds states, up to 16, until two more have failed to lower the BIC.
    emissions : {"auto", "gaussian", "categorical", "poisson"}, list or dict, default="auto"
        The family that models all the columns, or each. Under ``"auto"``, text and categories
        are categorical, and numbers are Gaussian.
    lag : int, default=0
        Above zero, a frame also depends on the one this far back (a symbol, on all up to there):
        a partly-hidden model, or with one Gaussian a state, a switching autoregression.
    n_mix : int, default=1
        The number of Gaussians in each state.
    covariance_type : {"auto", "full", "diag", "tied", "spherical"}, default="auto"
        ``"auto"`` is ``"full"`` up to 48 features, and ``"diag"`` beyond.
    topology : {"ergodic", "linear", "left-right"} or array-like, default="ergodic"
        Which moves are allowed: all, to the next state, to the next two, or those in a square
        mask of booleans.
    end_state : {"any", "last"}, default="any"
        Where a path through a chain may end.
    n_init : int or "auto", default="auto"
        The number of random starts; ``"auto"`` is 16, and up to 64 for short series. With more
        than one, or on long data, the winner's states are also merged and split in search of a
        better optimum.
    init : dict, default=None
        Values to start from, named as the arguments of :meth:`from_parameters`.
    fixed : collection of str, default=()
        The names of those values that training must leave alone.
    shrinkage : float or "auto", default="auto"
        How many frames' worth of all the data each state is drawn toward. ``"auto"`` is 0.001,
        which is all but maximum likelihood, unless symbols with a ``lag`` need their back-off.
    reg_covar : float, default=1e-7
        Added to every variance, as a share of that feature's own.
    max_iter : int, default=1000
        The most passes that a start may take.
    tol : float, default=1e-6
        Training stops when a pass gains less than this for each frame.
    warm_start : bool, default=False
        Whether ``fit`` carries on from the fitted model.
    n_jobs : int, default=None
        The number of threads for passes over many sequences.
    random_state : int, RandomState instance or None, default=None
        The source of the starts. With None they are the same every time.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    n_states_ : int
        The number of states. Unless a topology or known values fix their order, they are sorted
        by the mean of the first feature.
    bics_ : list of float
        With ``n_states="auto"``, the BIC of each size that was tried, from one state up.
        Otherwise, empty.
    start_probabilities_, stationary_probabilities_ : ndarray of shape (n_states,)
        The probability of each state at the first frame, and in the long run.
    transition_matrix_ : ndarray of shape (n_states, n_states)
        The probability of going from each row's state to each column's.
    weights_ : ndarray of shape (n_states, n_mix)
        The weight of each Gaussian.
    means_ : ndarray of shape (n_states, n_features) or (n_states, n_mix, n_features)
        Those of the Gaussian features, in the user's units.
    covariances_, lag_coefficients_ : ndarray
        A matrix for each row of ``means_``: the covariance, and the regression on the past frame.
    rates_ : ndarray of shape (n_states, n_features)
        The means of the Poisson features.
    symbols_ : ndarray of shape (n_symbols,)
        The vocabulary. If several features hold symbols, this and the next are lists.
    symbol_probabilities_ : ndarray of shape (n_states, n_symbols)
        Each symbol's probability in each state.
    emissions_ : list of str
        The family of each feature.
    covariance_type_, n_init_, shrinkage_ : str, int and float
        What ``"auto"`` came to.
    n_parameters_ : int
        The number of values that training is free to choose, as :meth:`bic` counts them.
    loss_curve_ : list of float
        Minus the mean log likelihood of a frame, going into each pass of the last stage.
    n_iter_ : int
        The number of those passes.
    converged_ : bool
        Whether the last of them gained less than ``tol``.
    n_features_in_ : int
        The width of a frame.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of the columns, if they had any.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden import HiddenMarkovModel
    >>> series = np.random.default_rng(0).normal(np.repeat([20, 50, 20, 50], 100))
    >>> model = HiddenMarkovModel().fit(series)
    >>> model.means_.round()
    array([[20.],
           [50.]])
    >>> model.predict(series)[97:103]
    array([0, 0, 0, 1, 1, 1])
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        "n_states": [StrOptions({"auto"}), Interval(Integral, 1, MAX_STATES, closed="both")],
        "emissions": [str, list, tuple, Mapping],
        "lag": [Interval(Integral, 0, MAX_STATES, closed="both")],
        "n_mix": [Interval(Integral, 1, MAX_STATES, closed="both")],
        "covariance_type": [StrOptions({"auto", "diag", "full", "tied", "spherical"})],
        "topology": [StrOptions({"linear", "left-right", "ergodic"}), "array-like"],
        "end_state": [StrOptions({"last", "any"})],
        "n_init": [StrOptions({"auto"}), Interval(Integral, 1, None, closed="left")],
        "init": [Mapping, None],
        "fixed": [Collection],
        "shrinkage": [StrOptions({"auto"}), Interval(Real, 0, None, closed="left")],
        "reg_covar": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "warm_start": ["boolean"],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }
    _columns: Columns | None

    def __init__(
        self,
        n_states: Size = "auto",
        *,
        emissions: Emissions = "auto",
        lag: int = 0,
        n_mix: int = 1,
        covariance_type: str = "auto",
        topology: str | ArrayLike = "ergodic",
        end_state: str = "any",
        n_init: int | str = "auto",
        init: Mapping[str, ArrayLike] | None = None,
        fixed: Collection[str] = (),
        shrinkage: float | str = "auto",
        reg_covar: float = 1e-7,
        max_iter: int = 1000,
        tol: float = 1e-6,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.n_states = n_states
        self.emissions = emissions
        self.lag = lag
        self.n_mix = n_mix
        self.covariance_type = covariance_type
        self.topology = topology
        self.end_state = end_state
        self.n_init = n_init
        self.init = init
        self.fixed = fixed
        self.shrinkage = shrinkage
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_parameters(
        cls,
        start_probabilities: ArrayLike | None = None,
        transition_matrix: ArrayLike | None = None,
        *,
        means: ArrayLike | None = None,
        covariances: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        rates: ArrayLike | None = None,
        symbol_probabilities: ArrayLike | None = None,
        symbols: ArrayLike | None = None,
        **parameters: object,
    ) -> Self:
        """Make a model from known values, which ``fit`` starts from.

        Given the transitions and all that describes the states, it can be used without ``fit``.
        A probability of zero in the chain stays zero.

        Parameters
        ----------
        start_probabilities : array-like of shape (n_states,), default=None
            By default, a chain starts in its first state, and any other model anywhere.
        transition_matrix : array-like of shape (n_states, n_states), default=None
            Each row adds up to one.
        means : array-like of shape (n_states, n_features), default=None
            With mixtures, (n_states, n_mix, n_features). One feature needs no axis.
        covariances : array-like, default=None
            For each mean, a matrix, a variance for each feature, or one variance.
        weights : array-like of shape (n_states, n_mix), default=None
            By default, equal.
        rates : array-like of shape (n_states,) or (n_states, n_features), default=None
            The means of Poisson features.
        symbol_probabilities : array-like of shape (n_states, n_symbols), default=None
            For one feature of symbols.
        symbols : array-like of shape (n_symbols,), default=None
            By default, the integers from zero.
        **parameters
            Those of the constructor, such as ``fixed``. Unless ``emissions`` says otherwise,
            Gaussian features come first, then counts, then symbols.

        Returns
        -------
        HiddenMarkovModel
        """
        given = {
            "start_probabilities": start_probabilities,
            "transition_matrix": transition_matrix,
            "means": means,
            "covariances": covariances,
            "weights": weights,
            "rates": rates,
            "symbol_probabilities": symbol_probabilities,
            "symbols": symbols,
        }
        init = {name: value for name, value in given.items() if value is not None}
        known = Known.of(init)
        model = cls(
            known.n_states or "auto",
            emissions=importing.implied_emissions(known),
            n_mix=known.n_mix or 1,
            covariance_type="diag"
            if known.is_diagonal
            else "full"
            if "covariances" in init
            else "auto",
            init=init,
        ).set_params(**parameters)
        model._validate_params()
        model._check_known()
        if importing.is_complete(known):
            columns = importing.columns_of(known, model.emissions)
            kind, floor = model.covariance_type.replace("auto", "full"), model.reg_covar
            strength = _SHRINKAGE if model.shrinkage == "auto" else float(model.shrinkage)
            models = importing.models_of(known, columns, kind, model.end_state, strength, floor)
            adopt(model, models, columns)
        return model

    @classmethod
    def from_hmmlearn(cls, model: Estimator, **parameters: object) -> Self:
        """Take over the parameters of an hmmlearn model.

        Parameters
        ----------
        model : GaussianHMM, GMMHMM, PoissonHMM or CategoricalHMM
            With its parameters fitted or set.
        **parameters
            Those of the constructor.

        Returns
        -------
        HiddenMarkovModel
        """
        return cls.from_parameters(**importing.from_hmmlearn(model, parameters))

    def to_hmmlearn(self) -> Estimator:
        """Return the hmmlearn model that has these parameters.

        Returns
        -------
        GaussianHMM, GMMHMM, PoissonHMM or CategoricalHMM
            In the last, whole numbers are their own codes, and any other symbol's code is its place
            in ``symbols_``.
        """
        if self.lag_ or np.isfinite(self._models.scaling.knee).any():
            raise ValueError("hmmlearn has no model with a lag, or with compressed features.")
        return hmmlearn_bridge.write(self._models, fitted_columns(self))[0]

    def fit(self, X: SequencesLike, y: None = None) -> Self:
        """Fit the model by Baum-Welch.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_features), or a list of them
            One sequence or several.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        with all_or_nothing(self), serial_blas:
            is_warm = self.warm_start and self.__sklearn_is_fitted__()
            known, fixed = self._check_known()
            trainer = self._trainer(self._read(X, y, known, is_warm), known, fixed)
            self.bics_: list[float] = []
            fit = trainer.carry_on(self._models) if is_warm else self._fit_afresh(trainer)
            self._models = importing.unclipped(fit.models)
            self.loss_curve_, self.converged_ = fit.loss_curve, fit.converged
            self.n_iter_ = len(fit.loss_curve)
        if self.tol > 0 and not self.converged_:
            message = f"Training had not converged after max_iter={self.max_iter} passes."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _check_known(self) -> tuple[Known, Known]:
        """Return the values to start from, and those to keep."""
        known = Known.of(self.init)
        for name, size in (("n_states", known.n_states), ("n_mix", known.n_mix)):
            if size is not None and getattr(self, name) not in (size, "auto"):
                raise ValueError(
                    f"{name} is {getattr(self, name)}, but the known values have {size}."
                )
        fixed, of_states = known.only(self.fixed), known.values.keys() - OF_THE_CHAIN
        if of_states and self.lag:
            raise ValueError(f"With a lag, only the chain can be given, not {sorted(of_states)}.")
        if "covariances" in of_states and self.n_mix != known.values["covariances"].shape[1]:
            raise ValueError("The known covariances of mixtures need known means.")
        if self.covariance_type == "tied" and fixed.values.keys() & {"means", "covariances"} == {
            "means"
        }:
            raise ValueError('With covariance_type="tied", fixed means need fixed covariances.')
        return known, fixed

    def _read(self, X: SequencesLike, y: object, known: Known, is_warm: bool) -> Sequences:
        series = check_series(self, X, reset=not is_warm, emissions=self.emissions)
        sequences = series.trimmed
        if series.is_single and _are_lengths(y, int(series.sequences.lengths[0])):
            raise ValueError("y looks like hmmlearn's lengths. Pass split_sequences(X, lengths).")
        if known.values and not is_warm:
            columns = known.fitted_to(sequences.columns or (Column(),) * sequences.n_features)
            if known.symbols is not None:
                self._columns = columns
                sequences = read_series(self, X, reset=False).trimmed
        return sequences

    def _trainer(self, sequences: Sequences, known: Known, fixed: Known) -> Trainer:
        labels, weights = np.zeros(len(sequences), dtype=np.intp), np.ones(len(sequences))
        data = TrainingSet.of(sequences, labels, weights)
        if self.covariance_type == "spherical":
            data = on_one_scale(data)
        settings = Settings.of(self)._replace(conditioning=1.0)
        backs_off = self.lag and any(column.kind == "symbol" for column in data.columns)
        if self.shrinkage == "auto" and not backs_off:
            settings = settings._replace(shrinkage=_SHRINKAGE)
        schedule = Schedule(self.max_iter, self.tol, self.n_jobs, self.verbose)
        rng = check_random_state(0 if self.random_state is None else self.random_state)
        is_auto = self.n_init == "auto"
        self.n_init_ = starts_per_heat(sequences.lengths.sum()) if is_auto else int(self.n_init)
        shape = self.n_mix, self.lag, self.end_state
        return Trainer(data, settings, *shape, known, fixed, schedule, self.n_init_, rng)

    def _fit_afresh(self, trainer: Trainer) -> Fit:
        def topology(n_states: Size) -> Topology:
            (made,) = make_topologies(self.topology, [n_states], 1, trainer.data)
            return made

        if (n_known := trainer.known.n_states) is not None:
            is_named = isinstance(self.topology, str)
            allowed = Topology.named(str(self.topology), n_known) if is_named else topology(n_known)
            return trainer.fit(trainer.known.restrict(allowed))
        if self.n_states != "auto" or not isinstance(self.topology, str):
            return trainer.fit(topology(self.n_states))
        fit, self.bics_ = trainer.fit_best(map(topology, range(1, MOST_AUTO_STATES + 1)))
        return fit

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.three_d_array = inputs.allow_nan = inputs.string = True
        return tags

    def predict(self, X: SequencesLike) -> Integers | list[Integers]:
        """Return the most probable path through the states.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_features), or a list of them
            One sequence or several.

        Returns
        -------
        ndarray of shape (n_frames,), or a list of them
        """
        series = check_series(self, X, reset=False)
        labels = np.zeros(len(series.sequences), dtype=np.intp)
        return series.each(self._models.align(series.sequences, labels, self.n_jobs))

    def fit_predict(self, X: SequencesLike, y: None = None) -> Integers | list[Integers]:
        """Call :meth:`fit`, and then :meth:`predict` on the same sequences."""
        return self.fit(X, y).predict(X)

    def predict_proba(self, X: SequencesLike) -> Floats | list[Floats]:
        """Return each state's probability at each frame, given the whole of its sequence.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_features), or a list of them
            One sequence or several.

        Returns
        -------
        ndarray of shape (n_frames, n_states), or a list of them
        """
        series = check_series(self, X, reset=False)
        return series.by_frame(inference.posteriors(self._models, series.sequences))

    def state_scores(self, X: SequencesLike) -> Floats | list[Floats]:
        """Return the log density of each frame in each state, with no regard to the chain.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_features), or a list of them
            One sequence or several.

        Returns
        -------
        ndarray of shape (n_frames, n_states), or a list of them
        """
        series = check_series(self, X, reset=False)
        return series.by_frame(inference.state_scores(self._models, series.sequences))

    def frame_scores(self, X: SequencesLike) -> Floats | list[Floats]:
        """Return ``log p(x[t] | x[:t])`` for each frame. A low one is a surprise.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_features), or a list of them
            One sequence or several.

        Returns
        -------
        ndarray of shape (n_frames,), or a list of them
        """
        series = check_series(self, X, reset=False)
        found = inference.filter_all(self._models, series.sequences)
        return series.by_frame(np.concatenate([part.gains for part in found]))

    def _likelihoods(self, X: SequencesLike) -> tuple[Floats, Sequences]:
        sequences = check_series(self, X, reset=False).trimmed
        return inference.log_likelihoods(self._models, sequences, self.n_jobs), sequences

    def log_likelihood(self, X: SequencesLike) -> float:
        """Return the log likelihood of all of ``X``, in the user's units."""
        return float(self._likelihoods(X)[0].sum())

    def score(self, X: SequencesLike, y: None = None) -> float:
        """Return the log likelihood of all of ``X``, divided by its number of frames."""
        totals, sequences = self._likelihoods(X)
        return float(totals.sum() / sequences.lengths.sum())

    def score_samples(self, X: SequencesLike) -> Floats:
        """Return each sequence's log likelihood per frame, as an array of shape (n_sequences,)."""
        totals, sequences = self._likelihoods(X)
        return totals / sequences.lengths

    @property
    def n_parameters_(self) -> int:
        """The number of values that training is free to choose."""
        return count_parameters(self._fitted, Known.of(self.init).only(self.fixed).values)

    def aic(self, X: SequencesLike) -> float:
        """Return Akaike's information criterion on ``X``. Lower is better."""
        return -2 * self.log_likelihood(X) + 2 * self.n_parameters_

    def bic(self, X: SequencesLike) -> float:
        """Return the Bayesian information criterion on ``X``. Lower is better."""
        totals, sequences = self._likelihoods(X)
        return float(self.n_parameters_ * np.log(count_observed(sequences)) - 2 * totals.sum())

    def forecast(self, X: SequencesLike, n_frames: int = 1) -> Forecast | list[Forecast]:
        """Return the frames that are expected to follow, with their spread.

        They are exact without a ``lag``. With one, they are the moments of 10,000 drawn futures,
        which are the same every time.

        Parameters
        ----------
        X : array-like of shape (n_frames_so_far, n_features), or a list of them
            One sequence or several.
        n_frames : int, default=1
            How far to look ahead.

        Returns
        -------
        Forecast, or a list of them
            The named tuple ``(mean, std)``, each of shape (n_frames, n_features). For symbols,
            ``mean`` holds the probability of each of ``symbols_``.
        """
        series = check_series(self, X, reset=False)
        check_scalar(n_frames, "n_frames", Integral, min_val=1)
        sequences = series.trimmed
        return series.each(
            [
                forecast(self._models, sequences[index : index + 1], n_blank, n_frames)
                for index, n_blank in enumerate(series.n_blank)
            ]
        )

    def sample(self, n_frames: int = 1, random_state: Seed = None) -> tuple[Array, Integers]:
        """Draw a sequence.

        Parameters
        ----------
        n_frames : int, default=1
            Its length.
        random_state : int, RandomState instance or None, default=None
            The source of the draw. By default, the model's ``random_state``.

        Returns
        -------
        frames : ndarray of shape (n_frames, n_features)
        states : ndarray of shape (n_frames,)
        """
        check_scalar(n_frames, "n_frames", Integral, min_val=1)
        seed = self.random_state if random_state is None else random_state
        rng = private_random_state(seed)
        frames, states = draw(self._fitted, n_frames, rng)
        return decode(frames, fitted_columns(self)), states


def adopt(
    model: HiddenMarkovModel,
    models: GenerativeModels,
    columns: Columns | None,
    feature_names: Array | None = None,
) -> HiddenMarkovModel:
    """Make a model fitted, with tables that were trained or written elsewhere."""
    is_real = all(column.family == Column().family for column in columns or ())
    model._models, model._columns = models, None if is_real else columns
    model.n_features_in_, model.n_iter_ = len(models.scaling.center), 0
    model.bics_, model.n_init_ = [], 0
    model._fitted_on_table, model._fitted_on_rows, model._zero_padding = False, False, NEVER
    if feature_names is not None:
        model.feature_names_in_ = feature_names
    return model


def _are_lengths(y: object, n_frames: int) -> bool:
    """Whether ``y`` is what hmmlearn takes second: ignoring it would join the sequences."""
    values = np.asarray(y if isinstance(y, list | tuple | np.ndarray) else [])
    return values.dtype.kind in "iu" and 1 < values.size < n_frames == values.sum()
