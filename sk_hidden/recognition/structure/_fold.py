"""One fold of the search: units of every structure, and the utterances that they did not hear."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..._data.sequences import Sequences
from ..._engine.class_models import ClassModels
from ..._engine.model import Model
from ..._utils.ragged import offsets_of
from ..._utils.typing import Floats, Integers
from ...trellis._passes import NO_ARC_SCORES, best_paths
from ..alignment._errors import count_word_errors
from ..alignment._transcripts import Segments
from ..language._ngram import NGramModel
from ..search._beam import Settings
from ..search._decoder import Decoder
from ..search._transcriber import Transcriber
from ..training._corpus import Corpus
from ..training._embedded import EmbeddedTraining
from ..training._rivals import find_rivals
from ..training._unit_structure import UnitEstimator, without_exit
from ..units._acoustic import AcousticModel
from ..units._inventory import Inventory
from ..units._rotation import rotate
from ._table import MarginTable

_N_BEST = 20
_FRAMES_PER_ARC = 40  # as much of the corpus as it takes to estimate them


@dataclass(frozen=True, eq=False)
class Fold:
    """Units trained by likelihood between the same boundaries are independent, so they mix.

    A *choice* gives each unit the index of one of the candidates.
    """

    inventory: Inventory
    language_model: NGramModel | int | None  # a number is the order of one to estimate
    settings_for: Callable[[AcousticModel], Settings]
    candidates: list[UnitEstimator]
    training: Corpus
    paths: list[Segments | None]  # through the training utterances
    held_out: Corpus

    def errors(self, choice: Integers) -> Integers:
        """Decode the held-out utterances, and count each one's word errors."""
        heard = self._transcriber(choice).predict(self.held_out.utterances)
        return count_word_errors(self.held_out.transcripts, heard)

    def table(self, choice: Integers, genes: Integers) -> MarginTable:
        """Find the rivals under one choice, and score their units under every candidate."""
        transcriber, n_candidates = self._transcriber(choice), len(self.candidates)
        references = self.held_out.align(transcriber.acoustic, transcriber.n_jobs)
        competitions = find_rivals(transcriber, self.held_out, references, _N_BEST)
        n_columns = (int(genes.max()) + 1) * n_candidates
        if not competitions:
            return MarginTable(csr_array((0, n_columns)), np.empty(0), np.arange(0))

        paths = [(own.utterance, path) for own in competitions for path in own.paths]
        stretches = [
            np.column_stack(np.broadcast_arrays(path.units, index, path.edges[:-1], path.edges[1:]))
            for index, path in paths
        ]
        distinct, places = np.unique(np.concatenate(stretches), axis=0, return_inverse=True)
        units, indices, starts, stops = distinct.T
        history = max(draft.model.history for draft in self._drafts)
        frames = rotate(self.held_out.utterances, self._drafts[0].rotation, history)
        segments = frames.cut(indices, starts, stops)
        scores = np.column_stack(
            [_score_segments(draft, segments, units) for draft in self._drafts]
        )

        rows = np.arange(len(paths)).repeat([len(own) * n_candidates for own in stretches])
        columns = genes[units, None] * n_candidates + np.arange(n_candidates)
        cells = rows, columns[places.ravel()].ravel()
        by_path = csr_array((scores[places.ravel()].ravel(), cells), shape=(len(paths), n_columns))
        n_paths = np.array([len(own.paths) for own in competitions])
        own_rows = offsets_of(n_paths)[:-1].repeat(n_paths)
        (rival_rows,) = (own_rows != np.arange(len(paths))).nonzero()
        terms = by_path[own_rows[rival_rows]] - by_path[rival_rows]
        constants = np.concatenate([own.head_starts for own in competitions])
        return MarginTable(terms, constants, n_paths - 1)

    @cached_property
    def _drafts(self) -> list[AcousticModel]:
        return [
            EmbeddedTraining(candidate, self.training).draft(self.inventory, self.paths).acoustic
            for candidate in self.candidates
        ]

    def _transcriber(self, choice: Integers) -> Transcriber:
        """Put a recogniser together from the chosen candidate of each unit."""
        drafts, n_jobs = self._drafts, self.candidates[0].n_jobs
        parts = [
            drafts[chosen].model.take(*drafts[chosen].layout.columns(np.array([unit])))
            for unit, chosen in enumerate(choice)
        ]
        topologies = [drafts[chosen].topologies[unit] for unit, chosen in enumerate(choice)]
        mixed = replace(drafts[0], topologies=topologies, model=Model.concatenate(parts))
        sample = self.training.take(
            self.training.sample(_FRAMES_PER_ARC * len(mixed.layout.sources))
        )
        acoustic = EmbeddedTraining(self.candidates[0], sample).complete(
            mixed, sample.align(mixed, n_jobs)
        )

        model, lexicon = self.language_model, self.training.lexicon
        if isinstance(model, int | np.integer):
            vocabulary = lexicon or self.held_out.word_counts
            model = NGramModel.from_text(
                self.training.transcripts, int(model), vocabulary=vocabulary
            )
        return Transcriber(Decoder(acoustic, lexicon, model), self.settings_for(acoustic), n_jobs)


def _score_segments(acoustic: AcousticModel, segments: Sequences, units: Integers) -> Floats:
    """Return the best path's score through each stretch's unit. The stretches are sorted by unit.

    Arcs cost nothing here, and a stretch that is too short for its unit may end in any state.
    """
    topologies = list(map(without_exit, acoustic.topologies))
    models = ClassModels(acoustic.scaling, topologies, "last", acoustic.model)
    scores = []
    for batch in models.batches(segments, units, np.ones(len(units))):
        chunk = acoustic.scaling.pack(batch.sequences, acoustic.model.history)
        table = acoustic.model.emissions.scorer(batch.states).score(chunk)
        paths = best_paths(
            models.graphs[batch.group], table, NO_ARC_SCORES, chunk.offsets, lenient=True
        )
        scores.append(paths.scores)
    return np.concatenate(scores)
