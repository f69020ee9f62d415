"""What one generative model says of each frame."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._data.gaps import has_gaps
from .._data.sequences import Chunk, Sequences
from .._engine.building import GenerativeModels, log_jacobian
from .._engine.units import gap_corrections, gap_corrections_by_frame
from .._utils.threads import serial_blas
from .._utils.typing import Floats
from ..trellis import _passes
from ..trellis._filter import Filtered, filtered


def log_likelihoods(models: GenerativeModels, sequences: Sequences, n_jobs: int | None) -> Floats:
    """Return each sequence's log likelihood, in the user's units."""
    scores = models.scores(sequences, n_jobs).own + gap_corrections(models, sequences)
    return scores[:, 0] + sequences.lengths * log_jacobian(models)


def _in_units(models: GenerativeModels, chunk: Chunk) -> Floats:
    scores = models.frame_scores(chunk) + log_jacobian(models)
    return scores + gap_corrections_by_frame(models, chunk) if has_gaps(chunk.buffer) else scores


@serial_blas
def state_scores(models: GenerativeModels, sequences: Sequences) -> Floats:
    """Return the log density of each frame in each state, (n_frames, n_states)."""
    scores, done = np.empty((sequences.lengths.sum(), models.first_state[-1])), 0
    for _, piece in sequences.walk(models.frames_per_chunk):
        part = _in_units(models, models.scaling.pack(piece, models.model.history))
        scores[done : done + len(part)] = part
        done += len(part)
    return scores


@serial_blas
def posteriors(models: GenerativeModels, sequences: Sequences) -> Floats:
    """Return the probability of each state at each frame, given the whole of its sequence."""
    parts = []
    for batch in sequences.batches(models.frames_per_chunk):
        chunk = models.scaling.pack(sequences[batch], models.model.history)
        tables = models.frame_scores(chunk), models.scorers.arc_scores(chunk)
        weights = np.ones(len(chunk.lengths))
        parts.append(_passes.posteriors(models.graph, *tables, chunk.offsets, weights, True).states)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


@serial_blas
def filter_piece(models: GenerativeModels, piece: Sequences, state: Floats | None) -> Filtered:
    """Filter whole sequences, or more of the one whose last ``log_shares`` were ``state``."""
    chunk = models.scaling.pack(piece, models.model.history)
    tables = _in_units(models, chunk), models.scorers.arc_scores(chunk)
    return filtered(models.graph, *tables, chunk.offsets, state)


def filter_all(models: GenerativeModels, sequences: Sequences) -> Iterator[Filtered]:
    """Filter all the frames, in order and a few at a time."""
    for batch in sequences.batches(models.frames_per_chunk):
        state = None
        for piece in sequences[batch].pieces(models.frames_per_chunk):
            found = filter_piece(models, piece, state)
            state = found.log_shares[-1]
            yield found
