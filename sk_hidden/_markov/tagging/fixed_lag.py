"""Smoothing a sequence while it arrives, with a bounded wait for each frame."""

from dataclasses import replace

import numpy as np

from ..._data.columns import Columns
from ..._data.sequences import Sequences
from ..._utils.threads import serial_blas
from ..._utils.typing import Floats
from ...trellis import forward_backward
from ...trellis._filter import filtered
from ...trellis._passes import NO_ARC_SCORES
from .evidence import Evidence
from .smoothing import Smoother


class FixedLag:
    """Settles frames a block at a time, once ``lag`` scored frames follow the block's first.

    Blocks lie at fixed places, so the result doesn't depend on how the frames arrive.
    """

    def __init__(
        self, evidence: Evidence, smoother: Smoother, columns: Columns | None, lag: int
    ) -> None:
        self._evidence, self._smoother, self._columns = evidence, smoother, columns
        self._lag, self._block = lag, max(1, lag // 4)
        self._frames: Floats | None = None  # those not yet scored, below their past
        self._n_past = 0
        self._scores = np.empty((0, len(smoother.starts)))  # of the frames not yet settled
        self._log_shares: Floats | None = None  # the filtered state at the last settled frame

    @serial_blas
    def __call__(self, frames: Floats, last: bool) -> Floats:
        """Take the next frames, and return the label probabilities of those now settled."""
        self._frames = np.concatenate([frames] if self._frames is None else [self._frames, frames])
        n_ready = len(self._frames) - self._n_past - (0 if last else self._evidence.lookahead)
        if n_ready > 0 and (last or len(self._scores) + n_ready > self._lag):
            self._score(self._frames, n_ready)
        if len(self._scores) <= (0 if last else self._lag):
            return np.empty((0, self._smoother.membership.shape[1]))
        return self._smoother.by_label(self._settle(last))

    def _score(self, frames: Floats, n_ready: int) -> None:
        whole = Sequences.from_arrays([frames])
        view = replace(whole, starts=np.array([self._n_past]), columns=self._columns)
        scores = self._smoother.weighted(self._evidence.scores(view)[:n_ready])
        self._scores = np.concatenate([self._scores, scores])
        n_scored = self._n_past + n_ready
        self._n_past = min(n_scored, self._evidence.history)
        self._frames = frames[n_scored - self._n_past :]

    def _settle(self, last: bool) -> Floats:
        scores, graph = self._scores, self._smoother.graph
        offsets = np.array([0, len(scores)])
        log_shares = filtered(graph, scores, NO_ARC_SCORES, offsets, self._log_shares).log_shares
        # The filtered state stands in for all that came before a window.
        unstarted = graph._replace(log_start=np.zeros(graph.n_nodes))

        def smoothed(firsts: np.ndarray, length: int) -> Floats:
            windows = scores[firsts[:, None] + np.arange(length)]
            windows[:, 0] = log_shares[firsts]
            stacked, lengths = windows.reshape(-1, graph.n_nodes), np.full(len(firsts), length)
            return forward_backward(stacked, unstarted, lengths=lengths).states.reshape(
                windows.shape
            )

        firsts = np.arange(0, len(scores) - self._lag, self._block)
        n_settled, parts = len(firsts) * self._block, []
        if n_settled:
            parts += list(smoothed(firsts, self._lag + 1)[:, : self._block])
            self._scores, self._log_shares = scores[n_settled:], log_shares[n_settled - 1]
        if last and n_settled < len(scores):
            parts += list(smoothed(np.array([n_settled]), len(scores) - n_settled))
        return np.concatenate(parts)
