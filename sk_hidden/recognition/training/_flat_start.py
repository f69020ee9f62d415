"""The first passes of embedded training, in which all units begin alike.

A state that takes the wrong frames early keeps them: a vowel swallows the consonant before it,
or silence the end of a word. So the passes commit slowly. At first silence lies at
both ends and nowhere else, the states of a phone share one Gaussian, and the frames' scores are
weakened, as in deterministic annealing.

The models are plain diagonal HMMs: they are cheap, and unlike a model that predicts each frame
from the last, they must learn where each unit lies.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._data.sequences import Chunk
from ..._data.survey import TrainingSet
from ..._engine.accumulator import expect
from ..._engine.building import Blueprint
from ..._engine.model import Model
from ..._engine.training import Schedule
from ..._engine.workers import Batch, Workers, worker_pool
from ..._tables.gaussian import GaussianEmissions
from ..._tables.protocol import EmissionTable, Settings, TrainableScorer
from ..._utils.progress import progress
from ..._utils.typing import Floats, Integers
from ...trellis._topology import Topology
from ..alignment._transcripts import fitting_graph
from ..language._text import SILENCE
from ..units._acoustic import AcousticModel
from ..units._inventory import Inventory
from ._corpus import Corpus

# Without pauses between words, then with them. For each pass: whether a phone's states are tied,
# and how many features' worth of evidence a frame may give.
_PASSES: dict[bool, list[tuple[bool, float]]] = {
    False: [(True, 4)] * 2,
    True: [(True, 4)] * 3 + [(False, evidence) for evidence in (4, 4, 6, 8, 12, 20, np.inf)],
}
_FRAMES_PER_STATE = 400  # as much of the corpus as these simple models can use
_FEWEST_FRAMES = 20_000


def flat_start(
    corpus: Corpus,
    data: TrainingSet,
    inventory: Inventory,
    topologies: list[Topology],
    schedule: Schedule,
) -> AcousticModel:
    """Train one Gaussian a state by Baum-Welch over each transcript's graph.

    ``data`` is the survey of the corpus's utterances.
    """
    plain = Settings(covariance_type="diag", shrinkage=10.0)
    blank = Blueprint(topologies, {"n_mix": [1] * len(topologies)}, plain).blank(data)[0].model
    # There is no table of starts: a unit is always entered at its first state.
    model = Model("forward", blank.emissions, blank.transitions)
    acoustic = AcousticModel(inventory, topologies, data.survey.scaling, model, {})
    owners = _ties(acoustic, corpus) if isinstance(model.emissions, GaussianEmissions) else None
    chosen = corpus.sample(max(_FEWEST_FRAMES, _FRAMES_PER_STATE * int(acoustic.sizes.sum())))
    for pauses, passes in progress(_PASSES.items(), "Flat start", schedule.verbose):
        batches = _batches(corpus, chosen, acoustic, pauses)
        with worker_pool(batches, acoustic.scaling, 0, schedule.n_jobs) as workers:
            for is_tied, evidence in passes:
                sharpness = min(1.0, evidence / corpus.utterances.n_features)
                model = _cautious_pass(model, workers, sharpness, owners if is_tied else None)
    return replace(acoustic, model=model)


def _ties(acoustic: AcousticModel, corpus: Corpus) -> Integers:
    """Group the states of each phone, and of silence. A word's states differ too much to share."""
    inventory, first_state = acoustic.inventory, acoustic.layout.first_state
    if corpus.lexicon is not None:
        return np.repeat(inventory.phone_units, acoustic.sizes)
    ties = np.arange(first_state[-1])
    if inventory.has_silence:
        first, stop = first_state[inventory.index[SILENCE] :][:2]
        ties[first:stop] = first
    return ties


def _batches(
    corpus: Corpus, chosen: Integers, acoustic: AcousticModel, pauses: bool
) -> list[Batch]:
    """Make each utterance a batch, so that only the states of its words are scored."""
    batches = []
    for index in chosen.tolist():
        words, utterance = corpus.transcripts[index], corpus.utterances[index : index + 1]
        build = partial(
            fitting_graph,
            words,
            corpus.lexicon,
            acoustic.inventory,
            acoustic.layout,
            utterance,
            index,
        )
        graph = (None if pauses else build(pauses=False)) or build()
        if graph is not None:
            batches.append(graph.batch(utterance))
    if not batches:
        raise ValueError(
            "Every utterance is too short for its transcript: each state takes at least "
            "one frame. Lower n_states."
        )
    return batches


class _WeakenedScorer(NamedTuple):
    inner: TrainableScorer
    sharpness: float

    @property
    def rows(self) -> Integers:
        return self.inner.rows

    def evaluate(self, chunk: Chunk) -> tuple[Floats, object]:
        scores, memory = self.inner.evaluate(chunk)
        return self.sharpness * scores, memory

    def gather(self, chunk: Chunk, memory: object, posteriors: Floats) -> Floats:
        return self.inner.gather(chunk, memory, posteriors)


class _Weakened(NamedTuple):
    """As much of a table as a pass reads, with its scores multiplied by a sharpness."""

    inner: EmissionTable
    sharpness: float

    def scorer(self, columns: Integers) -> _WeakenedScorer:
        return _WeakenedScorer(self.inner.scorer(columns), self.sharpness)

    def empty_statistics(self) -> Floats:
        return self.inner.empty_statistics()


def _cautious_pass(
    model: Model, workers: Workers, sharpness: float, ties: Integers | None
) -> Model:
    """Re-estimate states of one Gaussian each. Those with equal ``ties`` pool their frames."""
    weakened = replace(model, emissions=_Weakened(model.emissions, sharpness))
    statistics = expect(weakened, workers).statistics
    if ties is not None:
        pooled = np.zeros_like(statistics["emissions"])
        np.add.at(pooled, ties, statistics["emissions"])
        statistics["emissions"] = pooled[ties]
    return model.update(statistics)
