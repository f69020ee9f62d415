"""Training from whole utterances, whose units have no time marks.

Plain diagonal HMMs come first, from a flat start: they are cheap, and unlike a model that
predicts each frame from the last, they must learn where each unit lies. Their alignment says
which on-glides are common, and gives the real models their first segments.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ..._data.sequences import Chunk, Sequences
from ..._data.survey import TrainingSet
from ..._engine.building import Blueprint, as_gaussian
from ..._engine.growth import grow
from ..._engine.model import Model
from ..._engine.structure import Structure
from ..._engine.training import Schedule, Trained, train
from ..._engine.workers import Batch, worker_pool
from ..._tables.protocol import Settings
from ..._tables.transitions import Transitions
from ..._utils.progress import progress
from ..._utils.typing import Integers
from ...trellis._topology import Layout
from ..alignment._alignment import align_units, cut_segments
from ..alignment._transcripts import Segments, best_path, fitting_graph
from ..language._lexicon import Lexicon
from ..language._text import SILENCE, Word
from ..units._acoustic import AcousticModel
from ..units._inventory import Inventory, Phone
from ._flat_start import FLAT_START, cautious_pass
from ._unit_structure import auto_word_states, mixture_sizes, unit_structure, unit_topologies

_EXAMPLES_OF_A_SHARED_GLIDE = 20
_EXTRA_SHRINKAGE = 3.0


@dataclass
class AlignmentGuide:
    """A guide that segments each utterance as an earlier model does."""

    model: Model

    def __call__(self, chunk: Chunk, batch: Batch) -> Integers:
        graph: Any = batch.graph
        return graph.node_columns[best_path(chunk, batch, self.model).nodes]


@dataclass
class EmbeddedTraining:
    estimator: Any
    lexicon: Lexicon | None
    utterances: Sequences
    transcripts: list[list[Word]]

    def __post_init__(self) -> None:
        self.too_short: set[int] = set()
        lengths = self.utterances.lengths
        self.word_states = {} if self.lexicon else auto_word_states(self.transcripts, lengths)

    def run(self, inventory: Inventory, min_glide_count: int) -> tuple[AcousticModel, Trained]:
        first = self._flat_start(inventory)
        paths = align_units(
            first, self.lexicon, self.utterances, self.transcripts, self.estimator.n_jobs
        )
        pairs = [list(_phone_pairs(path, inventory)) for path in paths]
        if inventory.glides:
            inventory = inventory.with_own_glides(chain(*pairs), min_glide_count)

        segments, units = cut_segments(self.utterances, paths)
        if inventory.glides:
            is_glide = units >= len(inventory.phones)
            units[is_glide] = np.array([inventory.glide(*pair) for pair in chain(*pairs)])
        labels = np.unique(units, return_inverse=True)[1]
        data = TrainingSet.of(segments, labels, np.ones(len(labels)))
        data = data._replace(survey=data.survey._replace(scaling=first.scaling))
        structure = unit_structure(self.estimator, inventory)
        acoustic = self._blank(Settings.of(self.estimator), structure, inventory, data)
        n_frames = np.bincount(units, segments.lengths, len(inventory.index)).astype(float)
        n_mix = mixture_sizes(self.estimator, acoustic, n_frames)
        batches = self._batches(acoustic.inventory, acoustic.layout)
        if inventory.glides:
            chosen = _examples_for_shared_glides(pairs, inventory)
            batches += self._batches(first.inventory, acoustic.layout, chosen)

        estimator = self.estimator
        with worker_pool(
            batches, acoustic.scaling, acoustic.model.history, estimator.n_jobs
        ) as workers:
            guide = AlignmentGuide(_stretch(first, acoustic))
            model = grow(acoustic.model, workers, n_mix, guide, estimator.verbose)
            trained = train(
                model,
                workers,
                Schedule(estimator.max_iter, estimator.tol, estimator.n_jobs, estimator.verbose),
            )
        model = replace(trained.model, emissions=trained.model.emissions.pruned())
        return replace(acoustic, model=model), trained

    def _flat_start(self, inventory: Inventory) -> AcousticModel:
        n_utterances = len(self.utterances)
        data = TrainingSet.of(self.utterances, np.zeros(n_utterances, int), np.ones(n_utterances))
        plain = Settings(covariance_type="diag", shrinkage=10.0)
        acoustic = self._blank(plain, {"n_mix": [1] * len(inventory.index)}, inventory, data)
        owners = None if self.lexicon is None else np.repeat(inventory.phone_units, acoustic.sizes)
        model = acoustic.model
        for pauses, passes in progress(FLAT_START.items(), "Flat start", self.estimator.verbose):
            batches = self._batches(inventory, acoustic.layout, pauses=pauses)
            with worker_pool(batches, acoustic.scaling, 0, self.estimator.n_jobs) as workers:
                for is_tied, evidence in passes:
                    sharpness = min(1.0, evidence / self.utterances.n_features)
                    model = cautious_pass(model, workers, sharpness, owners if is_tied else None)
        return replace(acoustic, model=model)

    def _blank(
        self, settings: Settings, structure: Structure, inventory: Inventory, data: TrainingSet
    ) -> AcousticModel:
        topologies = unit_topologies(self.estimator, inventory, self.word_states)
        model = as_gaussian(Blueprint(topologies, structure, settings).blank(data)[0]).model
        emissions, prior = model.emissions, model.emissions.prior
        if settings.shrinkage == "auto":
            # A rare unit's frames come from a few stretches, and tell less than their number.
            prior = prior._replace(strength=_EXTRA_SHRINKAGE * prior.strength)
        # There is no table of starts: a unit is always entered at its first state.
        model = Model("forward", replace(emissions, prior=prior), model.transitions)
        counts = dict(Counter(chain(*self.transcripts)))
        return AcousticModel(inventory, topologies, data.survey.scaling, model, counts)

    def _batches(
        self,
        inventory: Inventory,
        layout: Layout,
        chosen: list[int] | None = None,
        pauses: bool = True,
    ) -> list[Batch]:
        """Make each utterance a batch, so that only the states of its words are scored."""
        batches = []
        for index in range(len(self.utterances)) if chosen is None else chosen:
            words, utterance = self.transcripts[index], self.utterances[index : index + 1]
            graph = fitting_graph(words, self.lexicon, inventory, layout, utterance, index, pauses)
            if graph is None:
                self.too_short.add(index)
            else:
                batches.append(graph.batch(utterance))
        if not batches and chosen is None:
            raise ValueError(
                "Every utterance is too short for its transcript: each state takes at least "
                "one frame. Lower n_states."
            )
        return batches


def _phone_pairs(path: Segments | None, inventory: Inventory) -> Iterator[tuple[Phone, Phone]]:
    """Yield each phone but silence, after the phone before it."""
    units = [] if path is None else path.units.tolist()
    phones = [SILENCE, *(inventory.phones[unit] for unit in units if unit < len(inventory.phones))]
    return (pair for pair in pairwise(phones) if pair[1] != SILENCE)


def _examples_for_shared_glides(
    pairs: list[list[tuple[Phone, Phone]]], inventory: Inventory
) -> list[int]:
    """Choose utterances to be heard a second time, with shared on-glides only.

    Otherwise a phone whose contexts are all common would have nothing to back off to.
    """
    heard = Counter(pair[1] for own in pairs for pair in own if pair not in inventory.index)
    chosen = []
    for index in np.random.default_rng(0).permutation(len(pairs)).tolist():  # mixes the speakers
        offered = [pair[1] for pair in pairs[index] if pair in inventory.index]
        if any(heard[phone] < _EXAMPLES_OF_A_SHARED_GLIDE for phone in offered):
            chosen.append(index)
            heard.update(offered)
    return sorted(chosen)


def _stretch(first: AcousticModel, final: AcousticModel) -> Model:
    """Give each of the final states the first model's state at the same point of its unit."""
    old, sizes = first.layout.first_state, final.sizes
    states = [
        old[parent] + np.arange(size) * (old[parent + 1] - old[parent]) // size
        for parent, size in zip(final.inventory.parents, sizes, strict=True)
    ]
    arcs = Transitions.uniform(final.layout.sources, 0.0)
    return Model("forward", first.model.emissions.take(np.concatenate(states)), arcs)
