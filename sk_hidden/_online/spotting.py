"""A loop of class models and a background, run over an endless stream of frames."""

from typing import NamedTuple

import numpy as np

from .._data.sequences import Sequences
from .._engine.class_models import ClassModels
from .._utils.jit import kernel
from .._utils.threads import serial_blas
from .._utils.typing import Floats, Integers, Label
from ..trellis import Graph
from .background import FRAMES_PER_UPDATE, RunningBackground, score_background
from .history import History


class Detection(NamedTuple):
    """One event in a stream.

    Attributes
    ----------
    label : object
        One of the classifier's ``classes_``.
    start, end : int
        It takes up ``frames[start:end]``, counted from the start of the stream.
    score : float
        By how much its model beat the background there. It is at least the threshold.
    """

    label: Label
    start: int
    end: int
    score: float


class Rules(NamedTuple):
    threshold: float  # what a path pays to enter a class
    margin: float  # the background is never further than this below a frame's best state
    max_stay: int  # the frames for which a state may gain on the background


class Tokens(NamedTuple):
    """The best path into each node."""

    leads: Floats  # its score, less that of the best path which is in the background
    scores: Floats  # its score since it entered its class, less the background's
    starts: Integers  # the frame at which it entered its class
    stays: Integers  # the frames that it has spent in its node


class Listener:
    """The search, and the decision as to when a detection is final."""

    def __init__(
        self,
        models: ClassModels,
        recorded: ClassModels | None,
        labels: list[Label],
        rules: Rules,
        max_delay: int,
    ) -> None:
        self.models, self.rules, self.max_delay = models, rules, max_delay
        self.recorded, self.running = recorded, RunningBackground(models.model.emissions)
        self.graph, self.scorers = models.graph, models.scorers
        self.labels = [
            labels[i] for i in np.arange(len(labels)).repeat(np.diff(models.first_state))
        ]
        n_nodes = self.graph.n_nodes
        self.tokens = Tokens(
            np.full(n_nodes, -np.inf), np.zeros(n_nodes), *np.zeros((2, n_nodes), dtype=np.int64)
        )
        self.n_frames = self.settled_until = 0
        self.history = History(models.model.history)
        # Each recent time that the best path left a class: the unsettled detections along it.
        self.paths: list[list[Detection]] = []
        self.settled: list[Detection] = []

    @serial_blas
    def advance(self, frames: Floats) -> None:
        # The background learns at fixed frames, so that the chunks' edges don't matter.
        edges = range(
            FRAMES_PER_UPDATE - self.n_frames % FRAMES_PER_UPDATE, len(frames), FRAMES_PER_UPDATE
        )
        for piece in filter(len, np.split(frames, edges)):
            gains, arc_scores = self._score(piece)
            exits = _loop(self.graph, self.rules, self.tokens, gains, arc_scores, self.n_frames)
            for node, start, end, score in exits:
                self.settle(end - 1 - self.max_delay)
                self._extend(Detection(self.labels[node], start, end, score))
            self.n_frames += len(piece)
            self.settle(self.n_frames - self.max_delay)
            if self.n_frames % FRAMES_PER_UPDATE == 0:
                self.running.update()

    def _score(self, frames: Floats) -> tuple[Floats, Floats]:
        """Return each state's score less the background's, and the arcs' scores."""
        chunk = self.models.scaling.pack(self.history.extend(frames), self.models.model.history)
        scores, arc_scores = self.models.frame_scores(chunk), self.scorers.arc_scores(chunk)
        # A sound that nothing has heard before must still pass through a class's states in order.
        rivals = [scores.max(axis=1) - self.rules.margin, self.running.score(chunk)]
        if self.recorded is not None:
            # It was fitted to frames as the classifier scales them, compression and all.
            scaled = Sequences.from_arrays([chunk.buffer]).cut(
                [0], chunk.rows[:1], [len(chunk.buffer)]
            )
            rivals.append(score_background(self.recorded, scaled))
        return scores - np.max(rivals, axis=0)[:, None], arc_scores

    def take_settled(self) -> list[Detection]:
        settled, self.settled = self.settled, []
        return settled

    def settle(self, horizon: int) -> None:
        """Make final whatever the best path has ending by this frame."""
        for detection in self.paths[-1] if self.paths else []:
            if self._is_new(detection) and detection.end <= horizon:
                start = max(detection.start, self.settled_until)
                self.settled.append(detection._replace(start=start))
                self.settled_until = detection.end
        while self.paths and self.paths[0][-1].end <= horizon:
            del self.paths[0]

    def _extend(self, detection: Detection) -> None:
        earlier = (path for path in reversed(self.paths) if path[-1].end <= detection.start)
        self.paths.append([*filter(self._is_new, next(earlier, [])), detection])

    def _is_new(self, detection: Detection) -> bool:
        """Whether it lies mostly after all that has been reported, and so is no revision."""
        return detection.start + detection.end > 2 * self.settled_until


@kernel
def _loop(
    graph: Graph, rules: Rules, tokens: Tokens, gains: Floats, arc_scores: Floats, now: int
) -> list[tuple[int, int, int, float]]:
    """Carry the tokens on in place. List the node, start, end and score of each winning exit."""
    leads, scores, starts, stays = tokens
    exits = []
    for frame in range(len(gains)):
        weights = arc_scores[frame if len(arc_scores) > 1 else 0]
        old = Tokens(leads.copy(), scores.copy(), starts.copy(), stays.copy())
        winner, winning_lead = -1, 0.0
        for node in range(len(leads)):
            score, start, stay = graph.log_start[node], now + frame, 0
            lead = score - rules.threshold
            for arc in range(graph.first_arc[node], graph.first_arc[node + 1]):
                source = graph.sources[arc]
                stayed = old.stays[source] + 1 if source == node else 0
                step = graph.log_weights[arc] + weights[graph.arc_columns[arc]]
                if stayed >= rules.max_stay:
                    step -= 2 * rules.margin  # so that no steady noise adds up to a detection
                if old.leads[source] + step > lead:
                    lead, score = old.leads[source] + step, old.scores[source] + step
                    start, stay = old.starts[source], stayed
            gain = gains[frame, graph.node_columns[node]]
            leads[node], scores[node] = lead + gain, score + gain
            starts[node], stays[node] = start, stay
            if leads[node] + graph.log_end[node] > winning_lead:
                winner, winning_lead = node, leads[node] + graph.log_end[node]
        if winner >= 0:
            exits.append((winner, starts[winner], now + frame + 1, scores[winner]))
            for node in range(len(leads)):
                leads[node] -= winning_lead
    return exits
