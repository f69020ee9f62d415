"""Training from whole utterances, whose units have no time marks.

A flat start gives the first alignment, which says which on-glides are common. Then the units are
trained on their own stretches and the utterances aligned again, in turn.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._data.survey import TrainingSet
from ..._engine.building import Outcome, log_jacobian, retrain
from ..._engine.model import Model
from ..._engine.structure import Structure
from ..._engine.training import Schedule
from ..._tables.protocol import EmissionTable, Settings
from ..._utils.typing import Integers
from ...trellis._topology import Topology
from ..alignment._transcripts import Segments
from ..units._acoustic import AcousticModel
from ..units._inventory import Inventory
from ..units._rotation import Rotation, rotate
from ._corpus import Corpus
from ._discriminative import refine
from ._flat_start import flat_start
from ._scales import with_scales
from ._segmental import cut_examples, fit_arcs, fit_states, phone_pairs
from ._semi_tied import fit_rotation, ordinary_features
from ._unit_structure import UnitEstimator, auto_word_states, unit_structure, unit_topologies

_PASSES_OF_A_DRAFT = 2
# With more features than these, a unit has too few frames for full covariances.
_MOST_FULL_WITH_PAST, _MOST_FULL = 6, 48
_MOST_ROTATED = 128  # the estimate costs the fourth power of their number
_LONGEST_LAG = 8


class TrainedUnits(NamedTuple):
    acoustic: AcousticModel
    paths: list[Segments | None]  # that it was trained on; None for an utterance too short
    states: Outcome[EmissionTable]  # the same units as the classes of a classifier

    @property
    def loss_curve(self) -> list[float]:
        """The losses of standardised frames, which do not depend on the units of measure."""
        return [loss + log_jacobian(self.states.models) for loss in self.states.loss_curve]


@dataclass(frozen=True, eq=False)
class EmbeddedTraining:
    """The steps from a corpus to the units that an estimator describes."""

    estimator: UnitEstimator
    corpus: Corpus

    def run(self, inventory: Inventory, min_glide_count: int) -> TrainedUnits:
        """Train from nothing but the phones and their shared on-glides."""
        corpus, n_jobs = self.corpus, self.estimator.n_jobs
        topologies = self._topologies(inventory)
        first = flat_start(corpus, self._surveyed, inventory, topologies, self._schedule)
        paths = corpus.align(first, n_jobs)
        if inventory.glides:
            pairs = phone_pairs(paths, inventory.phones)
            inventory = inventory.with_own_glides(pairs, min_glide_count)
        # A model that predicts each frame from its past learns little of where a unit lies, so
        # the boundaries are settled by HMMs first.
        plain: Structure = {"n_mix": ["auto"] * len(inventory.index)}
        paths = corpus.align(self.draft(inventory, paths, plain).acoustic, n_jobs)
        trained = self.fit(inventory, paths)
        if self.estimator.criterion == "wlrm":
            return trained._replace(
                acoustic=refine(trained.acoustic, corpus, trained.paths, n_jobs)
            )
        return trained

    def fit(self, inventory: Inventory, paths: list[Segments | None]) -> TrainedUnits:
        """Grow the units between these paths' boundaries, align again, and train to the end."""
        draft = self.draft(inventory, paths)
        paths = self.corpus.align(draft.acoustic, self.estimator.n_jobs)
        data = self._examples(
            inventory, paths, draft.acoustic.rotation, draft.acoustic.model.history
        )
        states = retrain(draft.states.models, data, self._schedule)
        acoustic = replace(draft.acoustic, model=Model("forward", states.models.model.emissions))
        return TrainedUnits(self.complete(acoustic, paths), paths, states)

    def complete(self, acoustic: AcousticModel, paths: list[Segments | None]) -> AcousticModel:
        """Give trained states their arcs and their scales, from some paths through them."""
        kind = Settings.of(self.estimator).transitions
        return with_scales(
            fit_arcs(acoustic, self.corpus.utterances, paths, kind), self.corpus, paths
        )

    def draft(
        self, inventory: Inventory, paths: list[Segments | None], structure: Structure | None = None
    ) -> TrainedUnits:
        """Grow states of full size, but make few passes, and let all arcs cost nothing."""
        structure = structure or self._structure(inventory)
        settings, rotation = self._covariances(paths, "lag" in structure)
        data = self._examples(inventory, paths, rotation, max(map(int, structure.get("lag", [0]))))
        schedule = self._schedule._replace(max_iter=_PASSES_OF_A_DRAFT, tol=0)
        topologies = self._topologies(inventory)
        states = fit_states(data, topologies, structure, settings, schedule)
        models, counts = states.models, self.corpus.word_counts
        model = Model("forward", models.model.emissions)
        acoustic = AcousticModel(inventory, topologies, models.scaling, model, counts, rotation)
        return TrainedUnits(acoustic, paths, states)

    def _examples(
        self,
        inventory: Inventory,
        paths: list[Segments | None],
        rotation: Rotation | None,
        history: int,
    ) -> TrainingSet:
        return cut_examples(rotate(self.corpus.utterances, rotation, history), paths, inventory)

    @property
    def _schedule(self) -> Schedule:
        estimator = self.estimator
        return Schedule(estimator.max_iter, estimator.tol, estimator.n_jobs, estimator.verbose)

    @cached_property
    def _surveyed(self) -> TrainingSet:
        utterances = self.corpus.utterances
        return TrainingSet.of(utterances, np.zeros(len(utterances), int), np.ones(len(utterances)))

    @cached_property
    def _rotated_features(self) -> Integers:
        return ordinary_features(self._surveyed)

    def _topologies(self, inventory: Inventory) -> list[Topology]:
        utterances, transcripts, lexicon = self.corpus
        word_states = {} if lexicon else auto_word_states(transcripts, utterances.lengths)
        return unit_topologies(self.estimator, inventory, word_states)

    def _structure(self, inventory: Inventory) -> Structure:
        structure = unit_structure(self.estimator, inventory)
        if "lag" in structure:
            # A classifier's rule, for a sequence as long as a word: a phone is too short to say
            # how quickly the signal moves.
            utterances, transcripts, _ = self.corpus
            length = utterances.lengths.sum() / sum(map(len, transcripts))
            auto = int(np.clip(math.ceil(length**0.5 / 2), 1, _LONGEST_LAG))
            structure["lag"] = [auto if lag == "auto" else lag for lag in structure["lag"]]
        return structure

    def _covariances(
        self, paths: list[Segments | None], has_past: bool
    ) -> tuple[Settings, Rotation | None]:
        """Settle ``"auto"``: full where features are few, and otherwise semi-tied."""
        settings = Settings.of(self.estimator)
        if settings.covariance_type != "auto":
            return settings, None
        n_real = sum(column.family == "gaussian" for column in self._surveyed.columns)
        features = self._rotated_features if n_real else np.arange(0)
        if (
            len(features) <= (_MOST_FULL_WITH_PAST if has_past else _MOST_FULL)
            and n_real <= _MOST_FULL
        ):
            return settings._replace(covariance_type="full"), None
        rotation = None
        if 1 < len(features) <= _MOST_ROTATED:
            aligned = np.flatnonzero([path is not None for path in paths])
            states = [path.states for path in paths if path is not None]
            rotation = fit_rotation(self.corpus.utterances[aligned], states, features)
        return settings._replace(covariance_type="diag"), rotation
