"""``criterion="wlrm"``: moving the Gaussians so that each transcript beats the decoder's rivals.

The rivals are found once, and their paths then held still. A margin is a sum over the few frames
at which two paths differ, so a step scores only those, each in one or two states. The steps are
those of extended Baum-Welch (Normandin, 1991; Povey, 2003).
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..._data.sequences import Chunk
from ..._tables.gaussian import GaussianEmissions
from ..._tables.gaussian.algebra import Moments
from ..._tables.protocol import TrainableScorer
from ..._utils.ragged import offsets_of, runs
from ..._utils.typing import Floats, Integers
from ..alignment._transcripts import Segments
from ..language._ngram import NGramModel
from ..search._decoder import Decoder
from ..search._transcriber import Transcriber, search_settings, usual_weight
from ..units._acoustic import AcousticModel
from ._corpus import Corpus
from ._rivals import Competition, find_rivals

# Chosen by cross-validation over AN4's training speakers.
_N_BEST = 10
_BEAM = 7.0  # as a multiple of the language model's usual weight
_N_STEPS = 4
_TEMPERATURE = 1.7  # as a multiple of the language model's usual weight
_MARGIN = 1.0  # in temperatures: training utterances are easier than new ones
_DAMPING, _FRAMES_OF_INERTIA = 2.0, 30.0
_LEAST_VARIANCE = 0.5  # as a share of what the likelihood gave
_MOST_VALUES = 2**24


def refine(
    acoustic: AcousticModel, corpus: Corpus, paths: list[Segments | None], n_jobs: int | None
) -> AcousticModel:
    """Return the units, moved up the weighted likelihood ratio. Only Gaussians can move."""
    emissions = acoustic.model.emissions
    if not isinstance(emissions, GaussianEmissions):
        return acoustic
    chosen = corpus.sample(_MOST_VALUES // corpus.utterances.n_features)
    corpus, paths = corpus.take(chosen), [paths[index] for index in chosen]
    # With all words equally likely, the units don't come to lean on one language model.
    decoder = Decoder(acoustic, corpus.lexicon, NGramModel.uniform(corpus.word_counts))
    transcriber = Transcriber(
        decoder, search_settings(acoustic, beam=_BEAM * usual_weight(acoustic)), n_jobs
    )
    if not (competitions := find_rivals(transcriber, corpus, paths, _N_BEST)):
        return acoustic
    margins = _Margins.of(acoustic, corpus, competitions)
    temperature, floor = (
        _TEMPERATURE * usual_weight(acoustic),
        _LEAST_VARIANCE * emissions.covariances,
    )
    for _ in range(_N_STEPS):
        emissions = _step(emissions, *margins.gather(emissions, acoustic, temperature), floor)
    return replace(acoustic, model=replace(acoustic.model, emissions=emissions))


class _Margins(NamedTuple):
    """By how much each reference beats each rival, as a linear function of some cells' scores.

    A cell is a frame in a state. They are sorted by state.
    """

    cells: list[tuple[Integers, Chunk]]  # a state, and the frames of its cells
    signs: csr_array  # (n_rivals, n_cells): one on the reference, minus one on the rival
    constants: Floats  # (n_rivals,): the part that comes from the arcs and the words
    first_rival: Integers  # (n_utterances + 1,)

    @classmethod
    def of(
        cls, acoustic: AcousticModel, corpus: Corpus, competitions: list[Competition]
    ) -> "_Margins":
        utterances = corpus.utterances[np.array([own.utterance for own in competitions])]
        chunk = acoustic.pack(utterances)
        first_rival = offsets_of(np.array([len(own.paths) - 1 for own in competitions]))
        entries = []
        for place, (_, paths, _) in enumerate(competitions):
            states = np.array([path.states for path in paths])
            rivals, frames = (states[1:] != states[0]).nonzero()
            own, other = states[0, frames], states[1 + rivals, frames]
            entries.append((first_rival[place] + rivals, chunk.offsets[place] + frames, own, other))
        rivals, frames, own, other = map(np.concatenate, zip(*entries, strict=True))

        n_frames = len(chunk.rows)
        keys = np.concatenate([own, other]) * n_frames + np.tile(frames, 2)
        keys, columns = np.unique(keys, return_inverse=True)
        values, shape = np.repeat([1.0, -1.0], len(rivals)), (first_rival[-1], len(keys))
        signs = csr_array((values, (np.tile(rivals, 2), columns)), shape=shape)
        states, frames = np.divmod(keys, n_frames)
        cells = [
            (
                states[start : start + 1],
                _frames_of(chunk, frames[start:stop], acoustic.model.history),
            )
            for start, stop in pairwise(runs(states))
        ]
        return cls(
            cells, signs, np.concatenate([own.head_starts for own in competitions]), first_rival
        )

    def gather(
        self, emissions: GaussianEmissions, acoustic: AcousticModel, temperature: float
    ) -> tuple[Moments, Moments]:
        """Return the moments of the frames that each Gaussian should score higher, and lower."""
        scorers: list[TrainableScorer] = [emissions.scorer(state) for state, _ in self.cells]
        chunks = [chunk for _, chunk in self.cells]
        tables, memories = zip(
            *(s.evaluate(c) for s, c in zip(scorers, chunks, strict=True)), strict=True
        )
        scores = np.concatenate(tables)[:, 0]
        slopes = self._slopes((self.signs @ scores + self.constants) / temperature) @ self.signs
        if acoustic.bounds:
            slopes[scores < acoustic.bounds.low - acoustic.bounds.depth] = 0.0  # glitches
        weights = np.split(slopes[:, None], np.cumsum([len(table) for table in tables[:-1]]))
        raised, lowered = emissions.empty_statistics(), emissions.empty_statistics()
        for scorer, chunk, memory, own in zip(scorers, chunks, memories, weights, strict=True):
            raised[scorer.rows] = scorer.gather(chunk, memory, np.maximum(own, 0))
            lowered[scorer.rows] = scorer.gather(chunk, memory, np.maximum(-own, 0))
        return emissions.moments(raised)[-1], emissions.moments(lowered)[-1]

    def _slopes(self, margins: Floats) -> Floats:
        """Return the objective's slope by each margin. A log-sum stands for the best rival."""
        pooled = -np.logaddexp.reduceat(-margins, self.first_rival[:-1])
        by_pooled = 1 - np.tanh((pooled - _MARGIN) / 2) ** 2
        counts = np.diff(self.first_rival)
        return by_pooled.repeat(counts) * np.exp(pooled.repeat(counts) - margins)


def _frames_of(chunk: Chunk, frames: Integers, history: int) -> Chunk:
    """Copy some of a chunk's frames, each with ``history`` earlier ones, as one sequence."""
    rows = chunk.rows[frames]
    needed = np.unique(np.maximum(rows[:, None] - np.arange(history + 1), 0))
    depth = np.minimum(chunk.depth[frames], history)
    return Chunk(chunk.buffer[needed], needed.searchsorted(rows), depth, np.array([0, len(rows)]))


def _step(
    emissions: GaussianEmissions, raised: Moments, lowered: Moments, floor: Floats
) -> GaussianEmissions:
    """Move toward some frames and away from others, in steps that shrink as the latter grow."""
    inertia = raised.counts + (_DAMPING - 1) * lowered.counts + _FRAMES_OF_INERTIA
    shift, stretch = np.zeros_like(emissions.means), np.zeros_like(emissions.covariances)
    for sign, (counts, means, covariances) in ((1, raised), (-1, lowered)):
        shares, apart = (sign * counts / inertia)[:, None, None], means - emissions.means
        shift += shares * apart
        scatter = covariances + apart[..., None] * apart[..., None, :]
        stretch += shares[..., None] * (scatter - emissions.covariances)
    covariances = emissions.covariances + stretch - shift[..., None] * shift[..., None, :]
    is_narrow = np.linalg.eigvalsh(covariances - floor)[..., 0] <= 0
    is_narrow |= emissions.covariance_type in ("tied", "spherical")  # they must stay so
    covariances[is_narrow] = emissions.covariances[is_narrow]
    return replace(emissions, means=emissions.means + shift, covariances=covariances)
