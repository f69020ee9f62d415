"""hmmlearn's ``GMMHMM``, kept from its three ways of failing."""

import warnings
from typing import Self

import numpy as np
from hmmlearn.base import ConvergenceMonitor
from hmmlearn.hmm import GMMHMM

from ..._data.sequences import Chunk
from ..._utils.typing import Floats, Integers

_STARVED = 1e-6  # frames
_FEW_FRAMES = 8.0
_LEAST_PROBABILITY = 1e-10


class _QuietMonitor(ConvergenceMonitor):
    """A floored step may lower the likelihood a little, which needs no log message."""

    def report(self, log_prob: float) -> None:
        self.history.append(log_prob)
        self.iter += 1


class GuardedGMMHMM(GMMHMM):
    """Starts where it is put, floors variances at each step, and leaves starved parts alone."""

    means_: Floats
    covars_: Floats

    def train(
        self, chunk: Chunk, max_iter: int, tol: float, floor: float, pooled: Floats, noise: Floats
    ) -> Self:
        """Run Baum-Welch.

        ``pooled`` is each feature's variance within a typical state, and ``noise`` is added to it.
        """
        self._noise = noise.mean() if self.covariance_type == "spherical" else noise
        self._pooled = pooled if self.covariance_type == "diag" else pooled.min()
        self.n_iter, self.min_covar = max_iter, max(floor, 1e-10)
        least_gain = tol * len(chunk.rows) if tol else -np.inf
        self.monitor_ = _QuietMonitor(least_gain, max_iter, verbose=False)
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Setting the shape", module="hmmlearn")  # NumPy 2.5
            self.fit(chunk.buffer, chunk.lengths)
        self.totals = list(self.monitor_.history)
        self.has_settled = bool((np.diff(self.totals[-2:]) < least_gain).any())
        return self

    def _init(self, X: Floats, lengths: Integers | None = None) -> None:
        """Skip hmmlearn's start, which clusters and draws from the global generator."""

    def _do_mstep(self, stats: dict[str, Floats]) -> None:
        names = ("startprob_", "transmat_", "weights_", "means_", "covars_")
        before = {name: getattr(self, name).copy() for name in names}
        super()._do_mstep(stats)
        for name in names[:3]:
            floored = np.fmax(getattr(self, name), _LEAST_PROBABILITY) * (before[name] > 0)
            setattr(self, name, floored / floored.sum(axis=-1, keepdims=True))
        starved = stats["post_mix_sum"] < _STARVED
        self.means_[starved] = before["means_"][starved]
        counts = stats["post_sum" if self.covariance_type == "tied" else "post_mix_sum"]
        is_diagonal = self.covariance_type in ("diag", "spherical")
        self.covars_ += self._noise if is_diagonal else np.diag(self._noise)
        self.covars_[counts < _STARVED] = before["covars_"][counts < _STARVED]
        # A handful of frames can't show that a Gaussian is narrow. With more, this floor fades.
        doubt = 1 / (1 + (counts / _FEW_FRAMES) ** 2)
        doubt = doubt if self.covariance_type == "spherical" else doubt[..., None]
        floor = np.maximum(self.min_covar, doubt * self._pooled)
        if is_diagonal:
            self.covars_ = np.maximum(self.covars_, floor)
        else:
            variances, axes = np.linalg.eigh(self.covars_)
            self.covars_ = axes * np.maximum(variances, floor)[..., None, :] @ axes.mT
