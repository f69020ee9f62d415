"""Frames that only fill a batch out to one length: all NaN at the end, or zero at either end.

NaN is always padding there. A zero frame may be a real count or a sensor at rest, so a fit
decides from its own data how long a run of them must be to count as padding, if any does.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._utils.ragged import offsets_of
from .._utils.typing import Floats, Integers
from .sequences import Sequences

NEVER = 0  # as the shortest run that is padding: zero frames are real

_VALUES_PER_SCAN = 2**17
_MIN_SEQUENCES = 4  # fewer can end in zeros by chance
_STRAY_SHARE = 0.01  # rounded readings hit zero now and then, even in a padded batch


class Runs(NamedTuple):
    """How many frames of some kind each sequence has. One with no other kind has no ends."""

    leading: Integers  # (n_sequences,)
    trailing: Integers
    total: Integers

    @classmethod
    def at(cls, places: Integers, lengths: Integers) -> "Runs":
        """Count the frames at these sorted places among the frames of all sequences."""
        offsets = offsets_of(lengths)
        firsts = places.searchsorted(offsets)
        total = np.diff(firsts)
        owners = np.arange(len(lengths)).repeat(total)
        # A frame leads if none of another kind comes before it, and trails if all of them do.
        n_others_before = places - offsets[owners] - (np.arange(len(places)) - firsts[owners])
        n_others = (lengths - total)[owners]
        leading, trailing = (
            np.bincount(owners[(n_others_before == count) & (n_others > 0)], minlength=len(lengths))
            for count in (0, n_others)
        )
        return cls(leading, trailing, total)

    def at_least(self, shortest: int) -> tuple[Integers, Integers]:
        """Return the leading and the trailing runs, without those that are too short."""
        leading, trailing = self.leading, self.trailing
        return leading * (leading >= shortest), trailing * (trailing >= shortest)


class Scan(NamedTuple):
    """Where the unusual frames are, among the frames of all sequences."""

    zero: Integers
    blank: Integers  # all NaN
    refused: Integers  # some of the others that hold infinity, or NaN where none is allowed

    @classmethod
    def of(cls, sequences: Sequences, *, find_zeros: bool, allow_nan: bool) -> "Scan":
        zero, blank, refused = ([np.empty(0, dtype=np.intp)] for _ in range(3))
        offset = 0
        for _, piece in sequences.walk(max(1, _VALUES_PER_SCAN // sequences.n_features)):
            frames = np.concatenate(list(piece))
            if find_zeros and len(candidates := np.flatnonzero(frames[:, 0] == 0)):
                zero.append(offset + candidates[~frames[candidates].any(axis=1)])
            if not (is_finite := np.isfinite(frames)).all():
                is_blank = np.isnan(frames).all(axis=1)
                is_refused = (np.isinf(frames) if allow_nan else ~is_finite).any(axis=1)
                blank.append(offset + np.flatnonzero(is_blank))
                refused.append(offset + np.flatnonzero(is_refused & ~is_blank)[:1])
            offset += len(frames)
        return cls(*map(np.concatenate, (zero, blank, refused)))


def shortest_zero_padding(sequences: Sequences, zeros: Runs) -> int:
    """Decide from training data how many zero frames in a row, at an end, are padding."""
    n_at_ends = zeros.leading.sum() + zeros.trailing.sum()
    if zeros.total.sum() - n_at_ends > _STRAY_SHARE * n_at_ends:
        return NEVER
    if n_at_ends == 0:
        # A single number may well be zero, where a whole frame of them is no accident.
        return 1 if sequences.n_features > 1 else 2
    if len(sequences) < _MIN_SEQUENCES:
        return NEVER
    if _looks_padded(sequences, *zeros.at_least(1)):
        return 1
    # Positions measured from the first frame begin with one real zero frame.
    leading, trailing = zeros.at_least(2)
    has_no_runs = not (leading + trailing).any()
    return 2 if has_no_runs or _looks_padded(sequences, leading, trailing) else NEVER


def _looks_padded(sequences: Sequences, leading: Integers, trailing: Integers) -> bool:
    """Tell padding from a signal that rests at zero before or after it moves."""
    is_on_one_side = not leading.any() or not trailing.any()
    is_centred = abs(leading - trailing).max() <= 1 and min(leading.max(), trailing.max()) > 1
    if not (is_on_one_side or is_centred):
        return False
    lengths, added = sequences.lengths, leading + trailing
    evens_lengths = 2 * len(np.unique(lengths)) <= len(np.unique(lengths - added))
    is_one_amount = added.min() == added.max() > 1
    # A switch that is off and then on says nothing but when it changed.
    rest = without_ends(sequences, leading, trailing)
    return bool(evens_lengths or is_one_amount) and any((x != x[0]).any() for x in rest)


def without_ends(sequences: Sequences, leading: Integers, trailing: Integers) -> Sequences:
    """Drop frames from both ends. Leading ones go for good, or they would be read as the past."""
    sources = sequences.sources.copy()
    for index in np.flatnonzero(leading):
        sources[index] = sources[index][leading[index] :]
    return replace(sequences, sources=sources, stops=sequences.stops - leading - trailing)


class PaddingFilter:
    """Keeps back a stream's frames for as long as they may turn out to be padding."""

    def __init__(self, n_features: int, shortest_zero_padding: int) -> None:
        self._n_features, self._shortest = n_features, shortest_zero_padding
        self._n_blank = self._n_zero = 0  # kept back; the zero frames came first
        self._has_begun = False

    def __call__(self, frames: Floats, last: bool) -> Floats:
        """Take the next frames, and return those that are now known to be real."""
        frames = self._hold_blanks(frames)
        return frames if self._shortest == NEVER else self._hold_zeros(frames, last)

    def _hold_blanks(self, frames: Floats) -> Floats:
        if not self._n_blank and not np.isnan(frames[-1:, 0]).any():
            return frames
        n_real = int(np.flatnonzero(~np.isnan(frames).all(axis=1)).max(initial=-1)) + 1
        n_released = self._n_blank if n_real else 0
        self._n_blank += len(frames) - n_real - n_released
        return np.concatenate([np.full((n_released, self._n_features), np.nan), frames[:n_real]])

    def _hold_zeros(self, frames: Floats, last: bool) -> Floats:
        real = np.flatnonzero(frames.any(axis=1))
        n_before = 0
        if len(real):
            n_before, self._n_zero = self._n_zero + real[0], len(frames) - real[-1] - 1
            if not self._has_begun and n_before >= self._shortest:
                n_before = 0
            frames, self._has_begun = frames[real[0] : real[-1] + 1], True
        else:
            frames, self._n_zero = frames[:0], self._n_zero + len(frames)
        ends_in_real_zeros = last and (self._n_zero < self._shortest or not self._has_begun)
        n_after = self._n_zero if ends_in_real_zeros else 0
        return np.pad(frames, [(n_before, n_after), (0, 0)]) if n_before or n_after else frames
