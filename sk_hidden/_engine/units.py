"""Bringing the scores of frames with gaps to the user's units.

``log_jacobian`` converts a whole frame. A value that wasn't observed has no density to convert,
so its part must be given back.
"""

import numpy as np

from .._data.gaps import has_gaps
from .._data.sequences import Chunk, Sequences
from .._tables.gaussian import GaussianEmissions
from .._tables.product import factors_of
from .._tables.protocol import EmissionTable
from .._utils.typing import Floats
from .class_models import ClassModels


def gap_corrections_by_frame(models: ClassModels[EmissionTable], chunk: Chunk) -> Floats:
    """Return what to add to the scores, on top of ``log_jacobian``; (n_frames, n_classes)."""
    scale = models.scaling.scale
    corrections = np.zeros((len(chunk.rows), len(models.topologies)))
    for features, table in factors_of(models.model.emissions, len(scale)):
        if isinstance(table, GaussianEmissions):
            missing = np.isnan(chunk.buffer[:, features]) @ np.log(scale[features])
            lags = table.lags[models.first_state[:-1]]
            # A frame with no past stands in for it.
            pasts = chunk.rows[:, None] - lags * (chunk.depth[:, None] >= lags)
            corrections += missing[chunk.rows, None] + (table.frames_per_score - 1) * missing[pasts]
    return corrections


def gap_corrections(models: ClassModels[EmissionTable], sequences: Sequences) -> Floats:
    """Return the same for whole sequences, (n_sequences, n_classes)."""
    corrections = np.zeros((len(sequences), len(models.topologies)))
    for batch, piece in sequences.walk(models.frames_per_chunk):
        if has_gaps((chunk := piece.pack(models.model.history)).buffer):
            by_frame = gap_corrections_by_frame(models, chunk)
            corrections[batch] += np.add.reduceat(by_frame, chunk.offsets[:-1])
    return corrections
