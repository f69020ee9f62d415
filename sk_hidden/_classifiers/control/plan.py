"""What ``"auto"`` means for the hidden-control models, and what they measure in the data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._data.scaling import Scaling
from ..._data.sequences import Chunk, Sequences
from ..._data.survey import Survey, TrainingSet
from ..._engine.structure import topology_name
from ..._tables.windows import Blur, changes_of
from ..._utils.ragged import by_class
from ..._utils.typing import Floats, Integers

_FRAMES_PER_CHUNK = 2**11
_MOST_SPACING = 32
_OFFSET_VARIANCE = 0.02
_MOST_BLUR = 2.0  # more would hide classes that differ only in their dynamics


def n_states(survey: Survey, is_chain: bool, most: int) -> int:
    # Where arcs are free and lead anywhere, more states let every class explain every signal.
    return int(np.clip(survey.median_length // 2.5, 1, most)) if is_chain else 1


def lags(n_past: Any, topology: Any, survey: Survey) -> Integers:
    """Return how far back each past frame lies."""
    if n_past != "auto":
        return np.arange(1, n_past + 1)
    if topology_name(topology, survey) == "ergodic":
        return np.array([1, 2, 4, 8])
    return np.array([1, 2]) * int(np.clip(survey.median_length // 16, 1, _MOST_SPACING))


def chunks(
    sequences: Sequences, weights: Floats, scaling: Scaling, history: int = 0
) -> Iterator[tuple[Chunk, Floats]]:
    """Yield the scaled frames a few at a time, with the weight of each."""
    for batch, piece in sequences.walk(_FRAMES_PER_CHUNK):
        yield scaling.pack(piece, history), weights[batch].repeat(piece.lengths)


def usual_changes(data: TrainingSet, chosen: Integers, lags: Integers) -> Floats:
    """Return the size of each change in ``changes_of``, over the chosen sequences.

    It is the standard deviation if the changes are Gaussian, and heeds rare jumps less.
    """
    sequences, weights = data.sequences[chosen], data.weights[chosen]
    sums, history = np.zeros(len(lags) * sequences.n_features), lags.max(initial=0)
    for chunk, frame_weights in chunks(sequences, weights, data.survey.scaling, history):
        windows = changes_of(chunk, np.arange(len(chunk.rows)), lags)
        sums += np.abs(windows[sequences.n_features + 1 :]) @ frame_weights
    return np.sqrt(np.pi / 2) * sums / (weights @ sequences.lengths)


def blurs(data: TrainingSet) -> list[Blur]:
    """Return the noise that each class's predictor should allow for.

    Noise as large as a change from one frame to the next stops a predictor from merely copying
    the past, which would serve every class alike, and leaves it the motion on any longer scale.
    Many features give more ways to copy, and need more noise, unless the sequences follow no
    course in time, so that their dynamics may be all there is.
    """
    changes = [usual_changes(data, own, np.array([1])) for own in by_class(data.labels)]
    variances = np.square(changes).mean(axis=1)
    if topology_name("auto", data.survey) != "ergodic":
        variances *= max(1, data.sequences.n_features / 2)
    return [Blur(min(variance, _MOST_BLUR), _OFFSET_VARIANCE) for variance in variances.tolist()]
