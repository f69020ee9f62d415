"""joblib's ``Parallel``, made to outlive a Dask worker."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

from sklearn.utils.parallel import Parallel

MOST_LOSSES = 5  # in a row: by then it is the work that kills the workers


def run_jobs(jobs: list[Any], n_jobs: int | None) -> Iterator[Any]:
    """Yield the results of ``delayed`` calls, in order.

    joblib sends a large argument to one worker, and Dask cancels its jobs if that worker dies
    before another has a copy. Those that remain are then started again, which sends it anew.
    """
    n_done = n_losses = 0
    while n_done < len(jobs):
        try:
            for result in Parallel(n_jobs, return_as="generator")(jobs[n_done:]):
                n_done, n_losses = n_done + 1, 0
                yield result
        except CancelledError:
            if (n_losses := n_losses + 1) > MOST_LOSSES:
                raise
