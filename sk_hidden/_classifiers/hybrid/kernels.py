"""Sliding banks of filters along sequences, and pooling their responses as they come.

The innermost loops run over a bank's filters, whose number is fixed so that they compile to
straight vector code. A short sequence then costs little more for each frame than a long one.
"""

from typing import NamedTuple

import numpy as np

from ..._utils.jit import kernel, subroutine
from ..._utils.typing import Booleans, Floats, Integers, Singles

N_TAPS = 9
N_FILTERS = 96  # in a bank
N_POOLS = 6  # statistics of a filter over the whole sequence
SHARE, PEAK, EXCESS, LONGEST, ONSETS, WINS = range(N_POOLS)
N_PARTITIONS = 3  # of a sequence's frames into parts
N_PARTS = 4
PER_PARTITION = N_FILTERS // N_PARTITIONS  # filters whose shares are also taken part by part

_N_GROUPS = 32  # in each of which three filters compete for every frame
_TILE = 4  # frames that are worked on together, for one load of the taps and the sums
_MOST_STRETCH = 8.0
_QUIET = np.float32(0.05)  # the energy of a window below which its shape is mostly noise
_ZERO, _ONE, _NO_RESPONSE = np.float32(0), np.float32(1), np.float32(-1e30)


class Banks(NamedTuple):
    """Banks of filters. Those of a bank read the same few signals, at one dilation."""

    channels: Integers  # (n_banks, n_signals, n_terms): a signal is a sum of these channels,
    gains: Singles  # (n_banks, n_signals, n_terms): with these weights
    taps: Singles  # (n_banks, n_signals, N_TAPS, N_FILTERS)
    thresholds: Singles  # (n_banks, N_FILTERS)
    dilations: Integers  # (n_banks,): frames from tap to tap, over which the signal is averaged
    strides: Integers  # (n_banks,): frames from one response to the next
    is_differenced: Booleans  # (n_banks,): whether the filters read the signals' slopes
    is_normalized: Booleans  # (n_banks,): whether each window is scaled to unit energy
    is_elastic: Booleans  # (n_banks,): whether dilation and stride stretch with the sequence
    usual_length: int  # at which they are as given


@subroutine
def _spacing(banks: Banks, bank: int, length: int) -> tuple[int, int]:
    """Return a bank's dilation and stride for a sequence of this length."""
    stretch = min(length / banks.usual_length, _MOST_STRETCH) if banks.is_elastic[bank] else 1.0
    dilation, stride = banks.dilations[bank] * stretch, banks.strides[bank] * stretch
    return max(1, int(dilation + 0.5)), max(1, int(stride))


@subroutine
def _running_totals(frames: Floats) -> Floats:
    totals = np.zeros((frames.shape[1], len(frames) + 1))
    for frame in range(len(frames)):
        for channel in range(frames.shape[1]):
            totals[channel, frame + 1] = totals[channel, frame] + frames[frame, channel]
    return totals


@subroutine
def _signals(totals: Floats, banks: Banks, bank: int, dilation: int) -> Singles:
    """Return the bank's signals, with zeros on both sides as far as a filter reaches.

    Averaging over the distance between taps keeps noise from passing for a slow shape.
    """
    length, margin = totals.shape[1] - 1, N_TAPS // 2 * dilation
    channels, gains, is_differenced = banks.channels, banks.gains, banks.is_differenced[bank]
    signals = np.zeros((gains.shape[1], length + 2 * margin), np.float32)
    mixed = np.empty(length + 1)
    for signal in range(len(signals)):
        mixed[:] = 0
        for term in range(gains.shape[2]):
            gain, channel = gains[bank, signal, term], np.uint64(channels[bank, signal, term])
            for frame in range(length + 1 if gain else 0):
                mixed[frame] += gain * totals[channel, frame]
        previous = 0.0
        for frame in range(length):
            start, stop = frame - dilation // 2, frame - dilation // 2 + dilation
            start, stop = max(start, 0), min(stop, length)
            mean = (mixed[np.uint64(stop)] - mixed[np.uint64(start)]) / (stop - start)
            slope = mean - previous if frame else 0.0
            signals[signal, np.uint64(margin + frame)] = slope if is_differenced else mean
            previous = mean
    return signals


@subroutine
def _gather(signals: Singles, frame: int, dilation: int, windows: Singles, slot: int) -> None:
    for signal in range(len(signals)):
        for tap in range(N_TAPS):
            windows[signal, slot, tap] = signals[signal, np.uint64(frame + tap * dilation)]


@subroutine
def _normalize(windows: Singles) -> None:
    """Scale each window by its energy about its mean, so that only its shape counts."""
    for slot in range(_TILE):
        energy = _QUIET
        for signal in range(len(windows)):
            total = _ZERO
            for tap in range(N_TAPS):
                total += windows[signal, slot, tap]
            for tap in range(N_TAPS):
                energy += (windows[signal, slot, tap] - total / np.float32(N_TAPS)) ** 2
        for signal in range(len(windows)):
            for tap in range(N_TAPS):
                windows[signal, slot, tap] /= np.sqrt(energy)


@subroutine
def _respond(windows: Singles, taps: Singles, responses: Singles) -> None:
    for signal in range(len(windows)):
        for each in range(N_FILTERS):
            first = second = third = fourth = _ZERO
            if signal:
                first, second = responses[0, each], responses[1, each]
                third, fourth = responses[2, each], responses[3, each]
            for tap in range(N_TAPS):
                weight = taps[signal, tap, each]
                first += weight * windows[signal, 0, tap]
                second += weight * windows[signal, 1, tap]
                third += weight * windows[signal, 2, tap]
                fourth += weight * windows[signal, 3, tap]
            responses[0, each], responses[1, each] = first, second
            responses[2, each], responses[3, each] = third, fourth


@kernel
def responses_at(frames: Floats, offsets: Integers, banks: Banks, times: Integers) -> Singles:
    """Return (n_banks, n_sequences, n_times, N_FILTERS) responses, at each sequence's times."""
    n_banks, n_signals = banks.taps.shape[:2]
    responses = np.empty((n_banks, *times.shape, N_FILTERS), np.float32)
    windows = np.zeros((n_signals, _TILE, N_TAPS), np.float32)
    tile = np.empty((_TILE, N_FILTERS), np.float32)
    for sequence in range(len(times)):
        totals = _running_totals(frames[offsets[sequence] : offsets[sequence + 1]])
        for bank in range(n_banks):
            dilation, _ = _spacing(banks, bank, totals.shape[1] - 1)
            signals = _signals(totals, banks, bank, dilation)
            for place in range(times.shape[1]):
                _gather(signals, times[sequence, place], dilation, windows, 0)
                if banks.is_normalized[bank]:
                    _normalize(windows)
                _respond(windows, banks.taps[bank], tile)
                for each in range(N_FILTERS):
                    responses[bank, sequence, place, each] = tile[0, each]
    return responses


@subroutine
def _compete(responses: Singles, sums: Singles) -> None:
    """Credit the largest response of each group with its lead over the second.

    A lead, unlike a count, is nothing where the filters tie, so rounding can't decide it.
    """
    for group in range(_N_GROUPS):
        left, middle, right = group, group + _N_GROUPS, group + 2 * _N_GROUPS
        left_lead = middle_lead = right_lead = _ZERO
        for slot in range(_TILE):
            a, b, c = responses[slot, left], responses[slot, middle], responses[slot, right]
            left_lead += max(a - max(b, c), _ZERO)
            middle_lead += max(b - max(a, c), _ZERO)
            right_lead += max(c - max(a, b), _ZERO)
        sums[WINS, left] += left_lead
        sums[WINS, middle] += middle_lead
        sums[WINS, right] += right_lead


@subroutine
def _tally(responses: Singles, thresholds: Singles, runs: Singles, sums: Singles) -> None:
    """Add the responses to the sums, and replace each by whether it is over its threshold."""
    for each in range(N_FILTERS):
        peak, total, run = sums[PEAK, each], sums[EXCESS, each], runs[each]
        longest, onsets, threshold = sums[LONGEST, each], sums[ONSETS, each], thresholds[each]
        for slot in range(_TILE):
            excess = responses[slot, each] - threshold
            responses[slot, each] = is_over = _ONE if excess > 0 else _ZERO
            peak, total = max(peak, excess), total + is_over * excess
            onsets += is_over if run == 0 else _ZERO
            run = is_over * (run + _ONE)
            longest = max(longest, run)
        sums[PEAK, each], sums[EXCESS, each], runs[each] = peak, total, run
        sums[LONGEST, each], sums[ONSETS, each] = longest, onsets


@subroutine
def _average(sums: Singles, counts: Singles, part_sizes: Singles) -> None:
    """Turn sums into statistics that don't grow with the length. Roots even out their spread."""
    n_responses = _ZERO
    for part in range(N_PARTS):
        n_responses += part_sizes[0, part]
    for each in range(N_FILTERS):
        count = _ZERO
        for part in range(N_PARTS):
            count += counts[part, each]
        sums[SHARE, each] = count / n_responses
        sums[EXCESS, each] /= count + _ONE
        for pool in range(LONGEST, N_POOLS):
            sums[pool, each] = np.sqrt(sums[pool, each] / n_responses)
    for part in range(N_PARTS):
        for partition in range(N_PARTITIONS):
            size = part_sizes[partition, part] + _ONE  # a part with few frames leans on the whole
            for member in range(PER_PARTITION):
                each = partition * PER_PARTITION + member
                counts[part, each] = (counts[part, each] + sums[SHARE, each]) / size


@subroutine
def _store(sums: Singles, shares: Singles, bank: int, n_banks: int, pooled: Singles) -> None:
    for pool in range(N_POOLS):
        start = np.uint64((pool * n_banks + bank) * N_FILTERS)
        for each in range(N_FILTERS):
            pooled[start + np.uint64(each)] = sums[pool, each]
    for partition in range(N_PARTITIONS):
        first_row = (partition * n_banks + bank) * N_PARTS
        for part in range(N_PARTS):
            start = np.uint64(N_POOLS * n_banks * N_FILTERS + (first_row + part) * PER_PARTITION)
            for member in range(PER_PARTITION):
                pooled[start + np.uint64(member)] = shares[part, partition * PER_PARTITION + member]


@kernel
def pool_responses(
    frames: Floats, offsets: Integers, parts: Integers, banks: Banks, pooled: Singles
) -> None:
    """Fill the start of each sequence's row of ``pooled``.

    ``parts`` has shape (n_frames, N_PARTITIONS), and says which part each frame lies in. A row
    gets (N_POOLS, n_banks, N_FILTERS) statistics of the whole sequence, and then
    (N_PARTITIONS, n_banks, N_PARTS, PER_PARTITION) shares of its parts.
    """
    n_banks, n_signals = banks.taps.shape[:2]
    windows = np.zeros((n_signals, _TILE, N_TAPS), np.float32)
    responses, runs = np.empty((_TILE, N_FILTERS), np.float32), np.empty(N_FILTERS, np.float32)
    for sequence in range(len(offsets) - 1):
        start, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        totals = _running_totals(frames[start : start + length])
        for bank in range(n_banks):
            dilation, stride = _spacing(banks, bank, length)
            signals = _signals(totals, banks, bank, dilation)
            taps, thresholds = banks.taps[bank], banks.thresholds[bank]
            sums = np.zeros((N_POOLS, N_FILTERS), np.float32)
            counts = np.zeros((N_PARTS, N_FILTERS), np.float32)
            part_sizes = np.zeros((N_PARTITIONS, N_PARTS), np.float32)
            for each in range(N_FILTERS):
                sums[PEAK, each], runs[each] = _NO_RESPONSE, 0

            for first in range((length - 1) % stride // 2, length, _TILE * stride):
                n_slots = min(_TILE, (length - 1 - first) // stride + 1)
                for slot in range(n_slots):
                    _gather(signals, first + slot * stride, dilation, windows, slot)
                if banks.is_normalized[bank]:
                    _normalize(windows)
                _respond(windows, taps, responses)
                for slot in range(n_slots, _TILE):
                    for each in range(N_FILTERS):
                        responses[slot, each] = _NO_RESPONSE
                _compete(responses, sums)
                _tally(responses, thresholds, runs, sums)
                for slot in range(n_slots):
                    for partition in range(N_PARTITIONS):
                        part = np.uint64(parts[np.uint64(start + first + slot * stride), partition])
                        part_sizes[partition, part] += _ONE
                        for member in range(PER_PARTITION):
                            each = partition * PER_PARTITION + member
                            counts[part, each] += responses[slot, each]
            _average(sums, counts, part_sizes)
            _store(sums, counts, bank, n_banks, pooled[sequence])
