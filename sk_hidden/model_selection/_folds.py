"""Scoring the held-out sequences of every fold under every structure."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product, takewhile
from time import perf_counter
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from .._classifiers.decisions import Decisions, decide, fit_and_decide, subtracts_folds
from .._utils.jobs import run_jobs
from .._utils.progress import progress
from .._utils.sklearn import check_method_params, safe_indexing
from .._utils.typing import Array, Estimator, Floats, Integers, SequencesLike
from ._pipelines import Step, fit_transform

Split = tuple[Integers, Integers]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Everything that all the fits share."""

    X: SequencesLike
    y: Array
    weights: Floats | None  # those that the classifier is given
    transformers: list[Step]  # that X has still to go through

    def transformed_once(self) -> Dataset:
        """Run the first transformers on all the data, up to one that would learn from it."""
        harmless = list(takewhile(lambda step: not step.learns, self.transformers))
        X = fit_transform(harmless, self.X, self.y)[1]
        return replace(self, X=X, transformers=self.transformers[len(harmless) :])


class Parts(NamedTuple):
    """One fold, as the classifier gets it."""

    X_train: SequencesLike
    y_train: Array
    fit_params: dict[str, Floats]
    X_test: SequencesLike
    classes: Array  # of all the folds


class Result(NamedTuple):
    """What one structure made of one fold."""

    decisions: Decisions
    fit_time: float
    score_time: float


def score_folds(
    candidates: list[Estimator],
    data: Dataset,
    splits: list[Split],
    may_share: bool,
    n_jobs: int | None,
    verbose: int,
) -> list[list[Result]]:
    """Return a result for each fold and each candidate, which is a classifier."""
    data, short = data.transformed_once(), _most_states(candidates)
    folds = _partition(splits, data) if may_share and not data.transformers else None
    if folds is not None and subtracts_folds(candidates[0]):
        jobs = [(partial(_share_a_fit, model, splits, folds, short), data) for model in candidates]
        by_candidate = progress(run_jobs(jobs, n_jobs), "Fitting structures", verbose, len(jobs))
        return [list(fold) for fold in zip(*by_candidate, strict=True)]

    results: Iterator[Result]
    if data.transformers:
        parts = (_transform_fold(data, *split) for split in splits)
        fits = [partial(_fit_a_fold, model, short) for model in candidates]
        results = run_jobs(((fit, part) for part in parts for fit in fits), n_jobs)
    else:  # the folds are cut where they are fitted, so that a cluster is sent the data once
        calls = (partial(_cut_and_fit, m, short, s) for s, m in product(splits, candidates))
        results = run_jobs(((call, data) for call in calls), n_jobs)
    flat = list(progress(results, "Fitting structures", verbose, len(splits) * len(candidates)))
    return [flat[at : at + len(candidates)] for at in range(0, len(flat), len(candidates))]


def _most_states(candidates: list[Estimator]) -> int:
    """Return a length below which a sequence may be too short for only some of the candidates."""
    sizes = [model.n_states for model in candidates]
    if all(size == sizes[0] for size in sizes):
        return 0
    return max(size for size in sizes if not isinstance(size, str))


def _partition(splits: list[Split], data: Dataset) -> Integers | None:
    """Return each sequence's fold, if each fold trains on all the others, and on every class."""
    rows, folds = np.arange(len(data.y)), np.zeros(len(data.y), dtype=np.intp)
    used = rows if data.weights is None else rows[data.weights > 0]
    if not np.array_equal(np.sort(np.concatenate([test for _, test in splits])), rows):
        return None
    for fold, (train, test) in enumerate(splits):
        folds[test] = fold
        is_the_rest = np.array_equal(np.sort(np.concatenate([train, test])), rows)
        if not is_the_rest or not np.isin(data.y, data.y[np.intersect1d(train, used)]).all():
            return None
    return folds


def _share_a_fit(
    candidate: Estimator, splits: list[Split], folds: Integers, short: int, data: Dataset
) -> list[Result]:
    weights = np.ones(len(data.y)) if data.weights is None else data.weights
    used, start = weights > 0, perf_counter()
    X = data.X if used.all() else safe_indexing(data.X, np.flatnonzero(used))
    found = fit_and_decide(clone(candidate), X, data.y[used], weights[used], folds[used], short)
    fitted = perf_counter()
    rows = np.maximum(used.cumsum() - 1, 0)  # any row will do for a sequence of no weight
    by_fold = [found.take(rows[test]) for _, test in splits]
    times = np.array([fitted - start, perf_counter() - fitted]) / len(splits)
    return [Result(decisions, *times.tolist()) for decisions in by_fold]


def _transform_fold(data: Dataset, train: Integers, test: Integers) -> Parts:
    """Fit the transformers on the training part, and pass both parts through them."""
    steps = [
        step._replace(fit_params=check_method_params(data.X, step.fit_params, train))
        for step in data.transformers
    ]
    fitted, X_train = fit_transform(steps, safe_indexing(data.X, train), data.y[train])
    X_test = safe_indexing(data.X, test)
    for transformer in fitted:
        X_test = transformer.transform(X_test)
    fit_params = {} if data.weights is None else {"sample_weight": data.weights[train]}
    return Parts(X_train, data.y[train], fit_params, X_test, np.unique(data.y))


def _fit_a_fold(candidate: Estimator, short: int, parts: Parts) -> Result:
    start = perf_counter()
    model = clone(candidate).fit(parts.X_train, parts.y_train, **parts.fit_params)
    fitted = perf_counter()
    decisions = decide(model, parts.X_test, short).with_classes(model.classes_, parts.classes)
    return Result(decisions, fitted - start, perf_counter() - fitted)


def _cut_and_fit(candidate: Estimator, short: int, split: Split, data: Dataset) -> Result:
    return _fit_a_fold(candidate, short, _transform_fold(data, *split))
