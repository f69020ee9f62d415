"""Fitting every structure on every fold, and keeping the held-out class scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone

from .._utils.jobs import run_jobs
from .._utils.pipelines import class_scores
from .._utils.progress import progress
from .._utils.sklearn import check_method_params, safe_indexing
from .._utils.typing import Array, Floats, Integers

Split = tuple[Integers, Integers]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Everything that all the fits share."""

    X: Any
    y: Array
    classes: Array
    fit_params: dict[str, Any]


def score_folds(
    candidates: list[Any], data: Dataset, splits: list[Split], n_jobs: int | None, verbose: int
) -> Iterator[tuple[Floats, Floats]]:
    """Yield each fold's scores, (n_candidates, n_test, n_classes), and its times to fit."""
    jobs = (
        (partial(_fit_and_score, model, train, test), data)
        for (train, test), model in product(splits, candidates)
    )
    results = run_jobs(jobs, n_jobs)
    results = progress(results, "Fitting structures", verbose, len(splits) * len(candidates))
    while fold := list(islice(results, len(candidates))):
        scores, times = map(np.array, zip(*fold, strict=True))
        del fold
        yield scores, times


def _fit_and_score(
    candidate: Any, train: Integers, test: Integers, data: Dataset
) -> tuple[Floats, float]:
    start = perf_counter()
    fit_params = check_method_params(data.X, data.fit_params, train)
    model = clone(candidate).fit(safe_indexing(data.X, train), data.y[train], **fit_params)
    elapsed = perf_counter() - start
    scores = np.full((len(test), len(data.classes)), -np.inf)  # a fold may lack a rare class
    scores[:, data.classes.searchsorted(model.classes_)] = class_scores(
        model, safe_indexing(data.X, test)
    )
    return scores, elapsed
