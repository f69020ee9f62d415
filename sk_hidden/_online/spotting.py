"""A loop of class models and a background, run over an endless stream of frames."""

from typing import NamedTuple

import numpy as np

from .._data.sequences import Chunk
from .._engine.class_models import ClassModels
from .._utils.jit import kernel
from .._utils.threads import serial_blas
from .._utils.typing import Booleans, Floats, Integers, Label
from ..trellis import Graph
from .background import Background, next_update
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


Exit = tuple[int, int, int, float]  # a path that left a class: its node, start, end and score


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
        longest_event = rules.max_stay * int(models.layout.n_states.max())
        self.background = Background(models, recorded, rules.margin, longest_event)
        self.graph, self.scorers = models.graph, models.scorers
        self.labels = [
            labels[i] for i in np.arange(len(labels)).repeat(np.diff(models.first_state))
        ]
        self.lags = models.model.emissions.lags
        n_nodes = self.graph.n_nodes
        self.tokens = Tokens(
            np.full(n_nodes, -np.inf), np.zeros(n_nodes), *np.zeros((2, n_nodes), dtype=np.int64)
        )
        self.n_frames = self.settled_until = 0
        self.n_settled = self.n_detected = 0  # frames in events: final, and at the last update
        self.history = History(models.model.history)
        # Each recent time that the best path left a class: the unsettled detections along it.
        self.paths: list[list[Detection]] = []
        self.settled: list[Detection] = []

    @serial_blas
    def advance(self, frames: Floats) -> None:
        # The background learns at fixed frames, so that the chunks' edges don't matter.
        while len(frames):
            due = next_update(self.n_frames)
            piece, frames = np.split(frames, [due - self.n_frames])
            chunk = self.models.scaling.pack(self.history.extend(piece), self.models.model.history)
            exits = self._search(chunk)
            for node, start, end, score in exits:
                self.settle(end - 1 - self.max_delay)
                self._extend(Detection(self.labels[node], start, end, score))
            self.n_frames += len(piece)
            self.settle(self.n_frames - self.max_delay)
            if self.n_frames == due:
                self._update_background()

    def _search(self, chunk: Chunk) -> list[Exit]:
        judged = self.background.judge(chunk)
        # The classes were trained on clips, whose first frames have no past. They know nothing
        # of the jump from rest into an event, so an event's opening is scored without it.
        opening = judged
        if self.lags.any():
            opening = self.background.judge(chunk._replace(depth=np.zeros_like(chunk.depth)))
        tables = np.stack([judged.gains, opening.gains]), self.scorers.arc_scores(chunk)
        exits, is_in_class = _loop(
            self.graph, self.lags, self.rules, self.tokens, *tables, self.n_frames
        )
        self.background.remember(chunk, self.n_frames, judged, is_in_class)
        for _, start, end, _ in exits:
            self.background.disregard(start, end)
        return exits

    def _update_background(self) -> None:
        pending = filter(self._is_new, self.paths[-1] if self.paths else [])
        n_detected = self.n_settled + sum(event.end - event.start for event in pending)
        self.background.update(self.n_frames, n_detected - self.n_detected)
        self.n_detected = n_detected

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
                self.n_settled += detection.end - start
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
    graph: Graph,
    lags: Integers,
    rules: Rules,
    tokens: Tokens,
    gains: Floats,
    arc_scores: Floats,
    now: int,
) -> tuple[list[Exit], Booleans]:
    """Carry the tokens on in place.

    ``gains`` is (2, n_frames, n_states): the usual, then those for a class's first ``lags`` frames.
    Return the winning exits, and at which frames some class was ahead of the background.
    """
    leads, scores, starts, stays = tokens
    exits, is_in_class = [], np.empty(gains.shape[1], dtype=np.bool_)
    for frame in range(gains.shape[1]):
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
            state = graph.node_columns[node]
            gain = gains[int(now + frame - start < lags[state]), frame, state]
            leads[node], scores[node] = lead + gain, score + gain
            starts[node], stays[node] = start, stay
            if leads[node] + graph.log_end[node] > winning_lead:
                winner, winning_lead = node, leads[node] + graph.log_end[node]
        is_in_class[frame] = leads.max() > 0
        if winner >= 0:
            exits.append((winner, starts[winner], now + frame + 1, scores[winner]))
            for node in range(len(leads)):
                leads[node] -= winning_lead
    return exits, is_in_class
