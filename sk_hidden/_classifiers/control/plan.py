"""What ``"auto"`` means for the hidden-control models, and what they measure in the data."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..._data.scaling import Scaling
from ..._data.sequences import Chunk, Sequences
from ..._data.survey import ColumnNoise, Survey, TrainingSet, redundant_columns
from ..._engine.structure import topology_name
from ..._tables.protocol import Size
from ..._tables.windows import Blur, changes_of
from ..._utils.ragged import by_class
from ..._utils.typing import Floats, Integers

_FRAMES_PER_CHUNK = 2**11
# These three, and the rules below, were chosen by cross-validation on the training parts of the
# benchmark sets. Variances are those of standardised features.
_MOST_SPACING = 32
_OFFSET_VARIANCE = 0.02
_MOST_BLUR = 2.0  # more would hide classes that differ only in their dynamics
_MOST_FEATURES_TOGETHER = 64  # a state's cost grows as their square, and its solution's as the cube
_MOST_NOISE_OF_A_SIGNAL = 0.1  # a fair coin has 1/3, and a reading in ten steps about 0.01
_IGNORED = 1e6  # an error variance beside which no real error counts


def is_wide(data: TrainingSet) -> bool:
    """Whether there are too many features to model how each goes with every other."""
    return data.sequences.n_features > _MOST_FEATURES_TOGETHER


def error_noise(data: TrainingSet) -> Floats:
    """Return the variance that each feature's error is given, over what training finds."""
    return np.where(redundant_columns(data), _IGNORED, np.add(*ColumnNoise.of(data)))


def n_states(survey: Survey, is_chain: bool, most: int) -> int:
    # Where arcs are free and lead anywhere, more states let every class explain every signal.
    return int(np.clip(survey.median_length // 2.5, 1, most)) if is_chain else 1


def lags(n_past: Size, topology: str | ArrayLike, survey: Survey) -> Integers:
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
    """Return the noise that each class's predictor should allow for, in each feature.

    Noise as large as a change from one frame to the next stops a predictor from merely copying
    the past, which would serve every class alike, and leaves it the motion on any longer scale.
    Many features give more ways to copy, and need more noise, unless the sequences follow no
    course in time, so that their dynamics may be all there is.
    """
    changes = [usual_changes(data, own, np.array([1])) for own in by_class(data.labels)]
    variances, noise = np.square(changes), error_noise(data)
    # The past of a column that never moves, or that is mostly noise, is of no use but to copy.
    is_signal = (noise < _MOST_NOISE_OF_A_SIGNAL) & (variances > 1e-9)
    if topology_name("auto", data.survey) != "ergodic":
        variances *= np.maximum(1, is_signal.sum(axis=1, keepdims=True) / 2)
    pasts = np.where(is_signal, np.minimum(variances + noise, _MOST_BLUR), _MOST_BLUR)
    return [Blur(past, _OFFSET_VARIANCE) for past in pasts]
