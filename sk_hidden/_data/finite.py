"""NaN and infinity in sequences: dropped where they pad, and named where they are refused."""

from dataclasses import replace

import numpy as np

from .._utils.typing import Array
from .names import Names
from .padding import Runs, Scan
from .sequences import Sequences


def trim_blanks(
    sequences: Sequences, scan: Scan, names: Names | None, allow_nan: bool
) -> Sequences:
    """Drop trailing all-NaN frames, and refuse any other value that isn't allowed."""
    lengths = sequences.lengths
    blanks = Runs.at(scan.blank, lengths)
    # Where gaps are allowed, so is a sequence that is one long gap. It has no padding.
    if not allow_nan and (is_empty := blanks.total == lengths).any():
        raise ValueError(f"Sequence {is_empty.argmax()} is empty: it holds only NaN.")
    is_refused = Runs.at(scan.refused, lengths).total > 0
    if not allow_nan:
        is_refused |= blanks.total > blanks.trailing
    sequences = replace(sequences, stops=sequences.stops - blanks.trailing)
    if is_refused.any():
        index = int(is_refused.argmax())
        refuse_invalid(sequences[index], index, names, allow_nan)
    return sequences


def check_pasts(sequences: Sequences, names: Names | None, allow_nan: bool) -> None:
    """Check the frames before each view, which models that look back read too."""
    checked: dict[int, int] = {}
    for index, (source, start) in enumerate(zip(sequences.sources, sequences.starts, strict=True)):
        done = checked.get(id(source), 0)
        if start > done:
            refuse_invalid(source[done:start], index, names, allow_nan, first_frame=done - start)
            checked[id(source)] = start


def refuse_invalid(
    frames: Array, index: int, names: Names | None, allow_nan: bool, first_frame: int = 0
) -> None:
    """Name the first value that isn't allowed in the frames of sequence ``index``, if any."""
    invalid = np.isinf(frames) if allow_nan else ~np.isfinite(frames)
    if not invalid.any():
        return
    frame, feature = np.argwhere(invalid)[0].tolist()
    where = f"at frame {first_frame + frame}, feature {names[feature] if names else feature!r}"
    if np.isnan(frames[frame, feature]):
        raise ValueError(
            f"Sequence {index} contains NaN {where}, and this model cannot leave it out. "
            "PHMMClassifier can. Or begin a pipeline with sk_hidden.preprocessing.Interpolate(), "
            "and then FrameWise(SimpleImputer()) if a sequence may lack a feature altogether."
        )
    raise ValueError(f"Sequence {index} contains infinity {where}.")
