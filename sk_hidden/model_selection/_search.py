"""A search that gives each class its own structure."""

from __future__ import annotations

from copy import deepcopy
from functools import partial
from numbers import Integral, Real
from time import perf_counter
from typing import ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .._data.labels import check_labels
from .._data.validation import check_sequences
from .._engine.structure import class_priors
from .._engine.wlrm import Saturation, follow_priors, resolve_saturation
from .._utils import pipelines
from .._utils.fitting import all_or_nothing
from .._utils.progress import progress
from .._utils.sklearn import HasMethods, Interval, StrOptions, check_sample_weight
from .._utils.typing import Array, Estimator, Floats, Integers, Seed, SequencesLike
from ._folds import Dataset, Split, score_folds
from ._genetic import GeneticAlgorithm
from ._local_search import settle
from ._pipelines import Params, final_step, list_steps
from ._results import Results
from ._scoring import wlrm_scorer
from ._structures import Grid, list_structures, make_candidates
from ._table import ScoreTable


def _refits(search: GeneticStructureSearchCV) -> bool:
    if not search.refit:
        raise AttributeError("With refit=False there is no model. Fit one with best_params_.")
    return True


class GeneticStructureSearchCV(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Choose a structure for each class, where ``GridSearchCV`` chooses one for all.

    Each structure scores the held-out sequences of each fold as ``predict`` would. A genetic
    algorithm then combines those class scores, with no more fitting, to maximise the weighted
    likelihood ratio (:func:`wlrm_score`). Read more in :doc:`/structure_search`.

    Parameters
    ----------
    estimator : classifier or Pipeline
        A classifier of this package whose classes train independently, alone or as the last
        step. With ``criterion="wlrm"``, structures are compared after maximum likelihood and
        only the winner is trained discriminatively.
    param_grid : dict or list of dicts
        The candidate structures, as for ``GridSearchCV``. Only parameters that can differ by
        class are allowed: ``n_states``, ``n_mix``, ``lag`` and ``order``.
    cv : int, splitter, iterable of splits or "train", default=None
        As in scikit-learn; ``None`` is 5 stratified folds. ``"train"`` scores the training data,
        as the paper does, which is quicker but favours the largest structures.
    saturation : "auto" or (float, float), default="auto"
        The limits ``(a, b)`` of the weighting. ``"auto"`` takes them from the margins of the
        common structures, once.
    population_size : int, default=100
        The individuals in a generation. The first holds every common structure, even if there
        are more of those.
    n_generations : int, default=300
        The generations bred after the first.
    crossover_rate : float, default=0.8
        The chance that two parents exchange genes, each gene with a chance of a half.
    mutation_rate : float, default=0.001
        The chance that a gene is drawn afresh. Unless it is 0, a child that repeats an earlier
        individual also has about three genes redrawn.
    n_elite : int, default=1
        How many of the best individuals pass unchanged into the next generation.
    local_search : bool, default=True
        Whether to settle the best individual one class at a time, under ``min_evidence``.
    min_evidence : float, default=2.0
        The gain, in standard errors, for which the local search lets a class depart from the
        best common structure. Twice this evidence that the class's own sequences fit the new
        structure better also does. With 0 the search only climbs, and fits more noise.
    share_fits : bool, default=True
        Whether to train each structure once, and make each fold's model from the other folds'
        statistics. That is done only where the folds and the estimator allow it.
    refit : bool, default=True
        Whether to fit the chosen structures on all the data, as the methods that predict need.
    n_jobs : int, default=None
        How many fits joblib runs at once.
    random_state : int, RandomState or None, default=None
        Seeds the genetic algorithm.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    best_params_ : dict
        ``{parameter: {label: value}}``, ready for ``estimator.set_params``.
    best_estimator_ : classifier or Pipeline
        The estimator fitted with ``best_params_``.
    best_score_ : float
        Their weighted likelihood ratio, summed over the held-out sequences. It is never below
        that of a common structure. The search has chosen it for being high, so it doesn't
        estimate performance on new data.
    best_index_ : int
        The row of ``cv_results_`` with the best common structure. Classes depart from it.
    cv_results_ : dict of arrays
        A row for each common structure, ready for ``pandas.DataFrame``: ``params``,
        ``param_<name>``, ``fitness`` (as ``best_score_``), ``accuracy``, ``rank_test_score``,
        the fitness per sequence in ``split<i>_test_score``, ``mean_test_score`` and
        ``std_test_score``, and the ``mean_`` and ``std_`` of ``fit_time`` and ``score_time``.
        Folds that share a fit share its time too, which then covers most of their scoring.
    history_ : dict of arrays
        A row for each generation, from 0: ``generation``, ``best_fitness``, ``mean_fitness``,
        the ``best_individual`` (each class's row in ``cv_results_``) and its ``accuracy``.
    saturation_ : (float, float)
        The limits ``(a, b)`` that were used.
    scorer_ : callable
        :func:`wlrm_scorer`, which judges a fitted model by the same weighting.
    refit_time_ : float
        The seconds that fitting ``best_estimator_`` took.
    n_splits_ : int
        The number of folds.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    n_features_in_ : int
        The width of a frame, as ``best_estimator_`` has it.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of the features, if ``best_estimator_`` has them.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.signal import lfilter
    >>> from sk_hidden import PHMMClassifier
    >>> from sk_hidden.model_selection import GeneticStructureSearchCV
    >>> noise = np.random.default_rng(0).normal(size=(90, 40))
    >>> y = np.repeat([1, 2, 3], 30)  # each class echoes itself after so many frames
    >>> X = [lfilter([1], [1, *[0] * (k - 1), -0.6], x) for x, k in zip(noise, y)]
    >>> model = PHMMClassifier(n_states=1, n_mix=1, conditioning=1.0)
    >>> search = GeneticStructureSearchCV(model, {"lag": [1, 2, 3]}, random_state=0)
    >>> search.fit(X, y).best_params_
    {'lag': {1: 1, 2: 2, 3: 3}}
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        "estimator": [HasMethods(["fit"])],
        "param_grid": [dict, list],
        "cv": [StrOptions({"train"}), "cv_object"],
        "saturation": [StrOptions({"auto"}), "array-like"],
        "population_size": [Interval(Integral, 2, None, closed="left")],
        "n_generations": [Interval(Integral, 0, None, closed="left")],
        "crossover_rate": [Interval(Real, 0, 1, closed="both")],
        "mutation_rate": [Interval(Real, 0, 1, closed="both")],
        "n_elite": [Interval(Integral, 0, None, closed="left")],
        "local_search": ["boolean"],
        "min_evidence": [Interval(Real, 0, None, closed="left")],
        "share_fits": ["boolean"],
        "refit": ["boolean"],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }
    __metadata_request__score: ClassVar = {"sample_weight": UNUSED}  # the estimator requests it

    def __init__(
        self,
        estimator: Estimator,
        param_grid: Grid,
        *,
        cv: object = None,
        saturation: str | tuple[float, float] = "auto",
        population_size: int = 100,
        n_generations: int = 300,
        crossover_rate: float = 0.8,
        mutation_rate: float = 0.001,
        n_elite: int = 1,
        local_search: bool = True,
        min_evidence: float = 2.0,
        share_fits: bool = True,
        refit: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.cv = cv
        self.saturation = saturation
        self.population_size = population_size
        self.n_generations = n_generations
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.n_elite = n_elite
        self.local_search = local_search
        self.min_evidence = min_evidence
        self.share_fits = share_fits
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: SequencesLike, y: ArrayLike, **params: object) -> Self:
        """Run the search.

        Parameters
        ----------
        X : list of sequences
            Whatever ``estimator`` takes.
        y : array-like of shape (n_sequences,)
            The labels.
        **params
            ``groups`` goes to the splitter and the rest to the estimator's ``fit``. The
            classifier's ``sample_weight`` also weighs the fitness.

        Returns
        -------
        self
        """
        with all_or_nothing(self):
            self._search(X, y, params)
        return self

    def _search(self, X: SequencesLike, y: ArrayLike, params: Params) -> None:
        for name in "best_estimator_", "refit_time_":
            self.__dict__.pop(name, None)
        if self.n_elite >= self.population_size:
            raise ValueError("n_elite must be less than population_size.")
        prefix, classifier = final_step(self.estimator)
        structures = list_structures(self.param_grid, prefix, classifier)
        resolve_saturation(self.saturation, np.empty(0), np.empty(0))  # refuse before any fit
        fit_params, split_params = self._route(params)
        data = self._check_data(X, y, fit_params)
        classes, splits = np.unique(data.y), self._split(data, split_params)

        candidates = make_candidates(classifier, structures, prefix, classes)
        results = self._score_folds(candidates, data, splits)
        table = results.table()
        margins = table.margins(table.common).T
        self.saturation_ = resolve_saturation(self.saturation, margins, table.weights)
        common = results.describe(structures, table, self.saturation_)
        self.cv_results_ = {"params": cast(Array, structures), **common}
        self.best_index_ = int(common["fitness"].argmax())
        genes, gain = self._mix(results, table)

        self.best_score_ = float(common["fitness"][self.best_index_] + gain)
        self.best_params_ = {
            name: dict(
                zip(classes.tolist(), (structures[gene][name] for gene in genes), strict=True)
            )
            for name in structures[0]
        }
        self.n_splits_, self.scorer_, self.classes_ = len(splits), wlrm_scorer, classes
        if self.refit:
            model = clone(self.estimator).set_params(**deepcopy(self.best_params_))
            start = perf_counter()
            self.best_estimator_ = model.fit(data.X, data.y, **fit_params)
            self.refit_time_, self.classes_ = perf_counter() - start, model.classes_

    def _route(self, params: Params) -> tuple[Params, Params]:
        """Return the arguments for the estimator's ``fit``, and those for the splitter."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            return dict(routed.estimator.fit), dict(routed.splitter.split)
        fit_params = dict(params)
        return fit_params, {"groups": fit_params.pop("groups", None)}

    def _check_data(self, X: SequencesLike, y: ArrayLike, fit_params: Params) -> Dataset:
        if y is None:
            raise ValueError("The search requires y to be passed, but the target y is None.")
        y = check_labels(y)
        if (n_classes := len(np.unique(y))) < 2:
            raise ValueError(f"The search needs two classes or more; y has {n_classes} class.")
        *transformers, (classifier, own_params) = list_steps(self.estimator, fit_params)
        classifier._validate_params()
        if unknown := [name for name in own_params if not has_fit_parameter(classifier, name)]:
            raise TypeError(f"{type(classifier).__name__}.fit takes no argument {unknown[0]!r}.")
        if not transformers:  # within a fold, an error would give a faulty sequence the wrong index
            request = classifier._column_request()
            check_sequences(clone(classifier), X, reset=True, y=y, request=request)
        if (weights := own_params.get("sample_weight")) is not None:
            weights = check_sample_weight(weights, y, dtype=float, ensure_non_negative=True)
            if not weights.any():
                raise ValueError("Every sample weight is zero.")
        return Dataset(indexable(X, y)[0], y, weights, transformers)

    def _split(self, data: Dataset, params: Params) -> list[Split]:
        rows = np.arange(len(data.y))
        given = [(rows, rows)] if isinstance(self.cv, str) else self.cv
        folds = check_cv(given, data.y, classifier=True).split(data.X, data.y, **params)
        splits = [(rows[train], rows[test]) for train, test in folds]  # which may be masks
        if not splits:
            raise ValueError("cv gave no splits. If it is a generator, it may be used up.")
        return splits

    def _score_folds(
        self, candidates: list[Estimator], data: Dataset, splits: list[Split]
    ) -> Results:
        classes, labels = np.unique(data.y, return_inverse=True)
        weights = np.ones(len(labels)) if data.weights is None else data.weights
        priors = class_priors(
            candidates[0].priors, classes, np.bincount(labels, weights).astype(float)
        )
        weights = follow_priors(weights, labels, priors)
        by_fold = score_folds(candidates, data, splits, self.share_fits, self.n_jobs, self.verbose)
        tests = [test for _, test in splits]
        return Results(by_fold, [labels[t] for t in tests], [weights[t] for t in tests])

    def _mix(self, results: Results, table: ScoreTable) -> tuple[Integers, float]:
        """Return each class's structure, and what they gain over the best common one."""
        structures = results.like(self.best_index_)
        if len(structures) < table.n_structures:
            results = results.of_structures(structures)
            table = results.table()
        home, saturation = int(structures.searchsorted(self.best_index_)), self.saturation_
        history = self._evolve(table, saturation)
        best = history["best_individual"][history["best_fitness"].argmax()]
        self.history_ = {**history, "best_individual": list(structures[history["best_individual"]])}
        if self.local_search:
            best = settle(table, best, home, saturation, self.min_evidence, results.own_scores())
        values = saturation.weigh(table.margins(np.array([table.common[home], best])))
        gain = float(table.weights @ (values[:, 1] - values[:, 0]))
        return (structures[best], gain) if gain > 0 else (structures[table.common[home]], 0.0)

    def _evolve(self, table: ScoreTable, saturation: Saturation) -> dict[str, Array]:
        algorithm = GeneticAlgorithm(
            self.population_size,
            self.n_generations,
            self.crossover_rate,
            self.mutation_rate,
            self.n_elite,
        )
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        generations = algorithm.evolve(
            partial(table.fitness, saturation=saturation), table.common, rng
        )
        rows = [
            (fitness.max(), fitness.mean(), population[fitness.argmax()].astype(np.intp))
            for population, fitness in progress(
                generations, "Evolving", self.verbose, self.n_generations + 1
            )
        ]
        best, mean, individuals = map(np.array, zip(*rows, strict=True))
        distinct, places = np.unique(individuals, axis=0, return_inverse=True)
        return {
            "generation": np.arange(len(rows)),
            "best_fitness": best,
            "mean_fitness": mean,
            "accuracy": table.accuracy(distinct)[places.ravel()],
            "best_individual": individuals,
        }

    @property
    def _model(self) -> Estimator:
        check_is_fitted(self)
        _refits(self)
        return self.best_estimator_

    @property
    def n_features_in_(self) -> int:
        """The width of a frame."""
        return int(self._model.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the features."""
        return self._model.feature_names_in_

    @available_if(_refits)
    def predict(self, X: SequencesLike) -> Array:
        """Call ``predict`` on the best estimator."""
        return self._model.predict(X)

    @available_if(_refits)
    def predict_proba(self, X: SequencesLike) -> Floats:
        """Call ``predict_proba`` on the best estimator."""
        return self._model.predict_proba(X)

    @available_if(_refits)
    def predict_log_proba(self, X: SequencesLike) -> Floats:
        """Call ``predict_log_proba`` on the best estimator."""
        return self._model.predict_log_proba(X)

    @available_if(_refits)
    def decision_function(self, X: SequencesLike) -> Floats:
        """Call ``decision_function`` on the best estimator."""
        return self._model.decision_function(X)

    @available_if(_refits)
    def score_samples(self, X: SequencesLike) -> Floats:
        """Call ``score_samples`` on the best estimator."""
        return self._model.score_samples(X)

    @available_if(_refits)
    def class_scores(self, X: SequencesLike) -> Floats:
        """Return the best estimator's raw scores, (n_sequences, n_classes)."""
        return pipelines.class_scores(self._model, X)

    @available_if(_refits)
    def align(self, X: SequencesLike, y: ArrayLike | None = None) -> list[Integers]:
        """Return each sequence's best state path through its given or predicted class."""
        return pipelines.align(self._model, X, y)

    @available_if(_refits)
    def score(
        self,
        X: SequencesLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        **params: object,
    ) -> float:
        """Return the best estimator's accuracy."""
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "score", **params).estimator.score
        return float(self._model.score(X, y, **params))

    def get_metadata_routing(self) -> MetadataRouter:
        """Say where metadata goes, when scikit-learn's routing is enabled."""
        same = MethodMapping().add(caller="fit", callee="fit").add(caller="score", callee="score")
        to_split = MethodMapping().add(caller="fit", callee="split")
        router = MetadataRouter(owner=type(self).__name__)
        router.add(estimator=self.estimator, method_mapping=same)
        return router.add(splitter=self.cv, method_mapping=to_split)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = deepcopy(inner.input_tags)
        tags.classifier_tags = deepcopy(inner.classifier_tags)
        return tags
