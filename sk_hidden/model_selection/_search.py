"""A search that gives each class its own structure."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy.stats import rankdata
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._data.validation import check_labels, check_sequences
from .._engine.structure import class_priors, in_order
from .._engine.wlrm import Saturation, follow_priors, resolve_saturation
from .._tables.families import column_request
from .._utils import pipelines
from .._utils.fitting import all_or_nothing
from .._utils.progress import progress
from .._utils.sklearn import HasMethods, Interval, StrOptions, check_sample_weight
from .._utils.typing import Array, Floats, Integers
from ._folds import Dataset, Split, score_folds
from ._genetic import GeneticAlgorithm
from ._local_search import settle
from ._structures import final_step, list_structures
from ._table import ScoreTable


def _refits(search: GeneticStructureSearchCV) -> bool:
    if not search.refit:
        raise AttributeError("With refit=False there is no model. Fit one with best_params_.")
    return True


class GeneticStructureSearchCV(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Choose a structure for each class, where ``GridSearchCV`` chooses one for all.

    Each structure is fitted once on each fold. A genetic algorithm then combines the
    held-out class scores, with no more fitting, to maximise the weighted likelihood ratio
    (:func:`wlrm_score`). Read more in :doc:`/structure_search`.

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
    cv_results_ : dict of arrays
        A row for each common structure, ready for ``pandas.DataFrame``: ``params``,
        ``param_<name>``, ``fitness`` (as ``best_score_``), ``accuracy``, ``rank_test_score``,
        ``mean_fit_time``, and the fitness per sequence in ``split<i>_test_score``,
        ``mean_test_score`` and ``std_test_score``.
    history_ : dict of arrays
        A row for each generation, from 0: ``generation``, ``best_fitness``, ``mean_fitness``,
        the ``best_individual`` (each class's row in ``cv_results_``) and its ``accuracy``.
    saturation_ : (float, float)
        The limits ``(a, b)`` that were used.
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

    _parameter_constraints: ClassVar[dict[str, Any]] = {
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
        "refit": ["boolean"],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: dict[str, Any] | list[dict[str, Any]],
        *,
        cv: Any = None,
        saturation: str | tuple[float, float] = "auto",
        population_size: int = 100,
        n_generations: int = 300,
        crossover_rate: float = 0.8,
        mutation_rate: float = 0.001,
        n_elite: int = 1,
        local_search: bool = True,
        min_evidence: float = 2.0,
        refit: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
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
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, **params: Any) -> GeneticStructureSearchCV:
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

    def _search(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        self.__dict__.pop("best_estimator_", None)
        if self.n_elite >= self.population_size:
            raise ValueError("n_elite must be less than population_size.")
        prefix, classifier = final_step(self.estimator)
        structures = list_structures(self.param_grid, prefix, classifier)
        resolve_saturation(self.saturation, np.empty(0), np.empty(0))  # refuse before any fit
        data, splits = self._split(X, y, params)
        weights = data.fit_params.get("sample_weight", params.get(f"{prefix}sample_weight"))
        weights = check_sample_weight(weights, data.y, ensure_non_negative=True)
        weights = _follow_priors(classifier, data, weights)

        table, fit_times = self._tabulate(structures, data, splits, weights)
        saturation = resolve_saturation(
            self.saturation, table.margins(table.common).T, table.weights
        )
        results = _describe_common(structures, table, splits, saturation)
        history = self._evolve(table, saturation)
        home = int(results["fitness"].argmax())
        best, gain = self._choose(table, saturation, history, home)
        labels = data.classes.tolist()
        best_params = {
            name: {label: structures[gene][name] for label, gene in zip(labels, best, strict=True)}
            for name in structures[0]
        }
        if self.refit:
            model = clone(self.estimator).set_params(**deepcopy(best_params))
            self.best_estimator_ = model.fit(data.X, data.y, **data.fit_params)

        self.best_params_ = best_params
        self.best_score_ = float(results["fitness"][home] + gain)
        self.cv_results_ = {**results, "mean_fit_time": fit_times}
        self.history_ = history
        self.saturation_ = saturation
        self.n_splits_ = len(splits)
        self.classes_ = self.best_estimator_.classes_ if self.refit else data.classes

    def _split(self, X: Any, y: Any, params: dict[str, Any]) -> tuple[Dataset, list[Split]]:
        if y is None:
            raise ValueError("The search requires y to be passed, but the target y is None.")
        y = check_labels(y)
        classes = np.unique(y)
        if len(classes) < 2:
            raise ValueError(f"The search needs two classes or more; y has {len(classes)} class.")
        if not isinstance(self.estimator, Pipeline):
            # Within a fold, an error would give the wrong index for a faulty sequence.
            request = column_request(getattr(self.estimator, "emissions", "gaussian"))
            check_sequences(clone(self.estimator), X, reset=True, y=y, request=request)
        X, y = indexable(X, y)
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            fit_params, split_params = dict(routed.estimator.fit), routed.splitter.split
        else:
            fit_params = dict(params)
            split_params = {"groups": fit_params.pop("groups", None)}
        rows = np.arange(len(y))
        cv = check_cv([(rows, rows)] if isinstance(self.cv, str) else self.cv, y, classifier=True)
        # A split may be given as boolean masks.
        splits = [(rows[train], rows[test]) for train, test in cv.split(X, y, **split_params)]
        if not splits:
            raise ValueError("cv gave no splits. If it is a generator, it may be used up.")
        return Dataset(X, y, classes, fit_params), splits

    def _tabulate(
        self, structures: list[dict[str, Any]], data: Dataset, splits: list[Split], weights: Floats
    ) -> tuple[ScoreTable, Floats]:
        """Return the held-out scores, and each structure's mean time to fit."""
        candidates = [clone(self.estimator).set_params(**structure) for structure in structures]
        for _, classifier in map(final_step, candidates):
            if "criterion" in classifier.get_params():  # refinement would tie the classes together
                classifier.set_params(criterion="likelihood")
            _key_by_label(classifier, data.classes)
        labels = data.classes.searchsorted(data.y)
        times = []

        def blocks() -> Iterator[tuple[Floats, Integers, Floats]]:
            folds = score_folds(candidates, data, splits, self.n_jobs, self.verbose)
            for (scores, fit_times), (_, test) in zip(folds, splits, strict=True):
                times.append(fit_times)
                yield scores, labels[test], weights[test]

        return ScoreTable.from_blocks(blocks()), np.mean(times, axis=0)

    def _evolve(self, table: ScoreTable, saturation: Saturation) -> dict[str, Any]:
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
        return {
            "generation": np.arange(len(rows)),
            "best_fitness": best,
            "mean_fitness": mean,
            "accuracy": np.concatenate([table.accuracy(one[None]) for one in individuals]),
            "best_individual": list(individuals),
        }

    def _choose(
        self, table: ScoreTable, saturation: Saturation, history: dict[str, Any], home: int
    ) -> tuple[Integers, float]:
        """Return the winner, and its gain over the common structure ``home``."""
        best = history["best_individual"][history["best_fitness"].argmax()]
        if self.local_search:
            best = settle(table, best, home, saturation, self.min_evidence)
        values = saturation.weigh(table.margins(np.array([table.common[home], best])))
        gain = float(table.weights @ (values[:, 1] - values[:, 0]))
        return (best, gain) if gain > 0 else (table.common[home], 0.0)

    @property
    def _model(self) -> Any:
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
    def predict(self, X: Any) -> Array:
        """Call ``predict`` on the best estimator."""
        return self._model.predict(X)

    @available_if(_refits)
    def predict_proba(self, X: Any) -> Floats:
        """Call ``predict_proba`` on the best estimator."""
        return self._model.predict_proba(X)

    @available_if(_refits)
    def predict_log_proba(self, X: Any) -> Floats:
        """Call ``predict_log_proba`` on the best estimator."""
        return self._model.predict_log_proba(X)

    @available_if(_refits)
    def decision_function(self, X: Any) -> Floats:
        """Call ``decision_function`` on the best estimator."""
        return self._model.decision_function(X)

    @available_if(_refits)
    def score_samples(self, X: Any) -> Floats:
        """Call ``score_samples`` on the best estimator."""
        return self._model.score_samples(X)

    @available_if(_refits)
    def class_scores(self, X: Any) -> Floats:
        """Return the best estimator's raw scores, (n_sequences, n_classes)."""
        return pipelines.class_scores(self._model, X)

    @available_if(_refits)
    def align(self, X: Any, y: Any = None) -> list[Integers]:
        """Return each sequence's best state path through its given or predicted class."""
        return pipelines.align(self._model, X, y)

    def get_metadata_routing(self) -> MetadataRouter:
        """Say where metadata goes, when scikit-learn's routing is enabled."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(estimator=self.estimator, method_mapping=_from_fit_to("fit"))
        return router.add(splitter=self.cv, method_mapping=_from_fit_to("split"))

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = deepcopy(inner.input_tags)
        tags.classifier_tags = deepcopy(inner.classifier_tags)
        return tags


def _key_by_label(classifier: Any, classes: Array) -> None:
    """Turn lists in class order into dicts, which still hold in a fold that lacks a class."""
    for name in ("priors", *classifier._per_class_parameters):
        if np.ndim(values := getattr(classifier, name)) == 1:
            by_label = zip(classes.tolist(), in_order(name, values, classes), strict=True)
            classifier.set_params(**{name: dict(by_label)})


def _follow_priors(classifier: Any, data: Dataset, weights: Floats) -> Floats:
    labels = data.classes.searchsorted(data.y)
    classifier._validate_params()
    return follow_priors(
        weights, labels, class_priors(classifier.priors, data.classes, np.bincount(labels, weights))
    )


def _from_fit_to(method: str) -> MethodMapping:
    return MethodMapping().add(caller="fit", callee=method)


def _describe_common(
    structures: list[dict[str, Any]], table: ScoreTable, splits: list[Split], saturation: Saturation
) -> dict[str, Any]:
    values = saturation.weigh(table.margins(table.common))
    folds = np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])
    totals = np.array([np.bincount(folds, table.weights * column) for column in values.T]).T
    with np.errstate(invalid="ignore"):  # a fold of no weight has no score
        by_fold = totals / np.bincount(folds, table.weights)[:, None]
    fitness = totals.sum(axis=0)
    return {
        "params": structures,
        **{
            f"param_{name}": np.fromiter((row[name] for row in structures), dtype=object)
            for name in structures[0]
        },
        "fitness": fitness,
        "accuracy": table.accuracy(table.common),
        **{f"split{index}_test_score": scores for index, scores in enumerate(by_fold)},
        "mean_test_score": fitness / table.weights.sum(),
        "std_test_score": np.nanstd(by_fold, axis=0),
        "rank_test_score": rankdata(-fitness, method="min"),
    }
