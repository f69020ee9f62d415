"""Sliding banks of filters along sequences, and pooling their responses as they come.

A vector's lanes are filters, not frames. So a short sequence costs little more for each frame than
a long one, and pooling by state is only a choice of the row to add to.
"""

from typing import NamedTuple, cast

import numpy as np

from ..._utils.jit import inner_loop, kernel, subroutine
from ..._utils.simd import BLOCK, load_block, maximum, scratch, spread_block, store, where
from ..._utils.typing import Booleans, Floats, Integers, Singles

N_TAPS = 9
N_POOLS = 6  # statistics of a filter over the whole sequence
SHARE, PEAK, EXCESS, LONGEST, ONSETS, WINS = range(N_POOLS)
N_PARTITIONS, N_PARTS = 3, 4  # ways to divide a sequence's frames, and the parts of each
# A bank is a vector of filters for each partition. The three in a lane compete for every frame.
N_FILTERS = N_PARTITIONS * BLOCK

_RUN = N_POOLS  # a further row of the sums: how long each filter has been over its threshold
_STEPS_AT_ONCE = 48  # whose responses stay in the fastest cache
_MOST_STRETCH = 8.0
_QUIET = np.float32(0.05)  # the energy of a window below which its shape is mostly noise
_ZERO, _ONE, _LOWEST = cast(list[float], list(np.array([0, 1, -np.inf], np.float32)))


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


@inner_loop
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


@inner_loop
def _smooth(totals: Floats, width: int, means: Singles) -> None:
    """Take a moving average from running totals, over fewer frames near the ends."""
    length, behind = len(totals) - 1, width // 2
    n_whole = max(0, length - width + 1)
    for start in range(n_whole):
        total = totals[np.uint64(start + width)] - totals[start]
        means[np.uint64(start + behind)] = total / width
    for edge in range(length - n_whole):
        frame = edge if edge < behind else edge + n_whole
        start, stop = max(frame - behind, 0), min(frame - behind + width, length)
        means[frame] = (totals[stop] - totals[start]) / (stop - start)


@subroutine
def _signals(totals: Floats, banks: Banks, bank: int, dilation: int) -> Singles:
    """Return the bank's signals, with zeros on both sides as far as a filter reaches.

    Averaging over the distance between taps keeps noise from passing for a slow shape.
    """
    length, margin = totals.shape[1] - 1, N_TAPS // 2 * dilation
    channels, gains, is_differenced = banks.channels, banks.gains, banks.is_differenced[bank]
    signals = np.zeros((gains.shape[1], length + 2 * margin), np.float32)
    mixed, means = np.empty(length + 1), np.empty(length, np.float32)
    for signal in range(len(signals)):
        for frame in range(length + 1):
            mixed[frame] = 0
        for term in range(gains.shape[2]):
            gain, channel = gains[bank, signal, term], np.uint64(channels[bank, signal, term])
            for frame in range(length + 1 if gain else 0):
                mixed[frame] += gain * totals[channel, frame]
        _smooth(mixed, dilation, means)
        if is_differenced:
            for frame in range(length - 1):
                signals[signal, np.uint64(margin + frame + 1)] = means[frame + 1] - means[frame]
        else:
            for frame in range(length):
                signals[signal, np.uint64(margin + frame)] = means[frame]
    return signals


@subroutine
def _scales(signals: Singles, dilation: int, is_normalized: bool) -> Singles:
    """Return a factor for each frame's responses, with which only a window's shape counts."""
    length = signals.shape[1] - (N_TAPS - 1) * dilation
    if not is_normalized:
        return np.ones(length, np.float32)
    energies = np.full(length, _QUIET)
    for signal in range(len(signals)):
        for frame in range(length):
            total = squares = _ZERO
            for tap in range(N_TAPS):
                value = signals[signal, np.uint64(frame + tap * dilation)]
                value -= signals[signal, np.uint64(frame + N_TAPS // 2 * dilation)]
                total, squares = total + value, squares + value * value
            energies[frame] += squares - total * total / N_TAPS
    for frame in range(length):
        energies[frame] = _ONE / np.sqrt(energies[frame])
    return energies


@inner_loop
def _respond(
    signals: Singles, taps: Singles, dilation: int, first: int, stride: int, responses: Singles
) -> None:
    """Fill a row of ``responses`` for every ``stride``-th frame from the ``first``."""
    for signal in range(len(signals)):
        own = taps[signal]
        for lane in range(0, N_FILTERS, BLOCK):
            # Spelt out, so that they stay in registers.
            weights = (
                load_block(own, 0, lane), load_block(own, 1, lane), load_block(own, 2, lane),
                load_block(own, 3, lane), load_block(own, 4, lane), load_block(own, 5, lane),
                load_block(own, 6, lane), load_block(own, 7, lane), load_block(own, 8, lane),
            )  # fmt: skip
            for step in range(len(responses)):
                response = load_block(responses, step, lane) if signal else spread_block(_ZERO)
                for tap in range(N_TAPS):
                    frame = np.uint64(first + step * stride + tap * dilation)
                    response += weights[tap] * signals[signal, frame]
                store(responses, step, lane, response)


@kernel
def responses_at(frames: Floats, offsets: Integers, banks: Banks, times: Integers) -> Singles:
    """Return (n_banks, n_sequences, n_times, N_FILTERS) responses, at each sequence's times."""
    responses = np.empty((len(banks.taps), *times.shape, N_FILTERS), np.float32)
    for sequence in range(len(times)):
        totals = _running_totals(frames[offsets[sequence] : offsets[sequence + 1]])
        for bank in range(len(banks.taps)):
            dilation, _ = _spacing(banks, bank, totals.shape[1] - 1)
            signals = _signals(totals, banks, bank, dilation)
            scales = _scales(signals, dilation, banks.is_normalized[bank])
            for place in range(times.shape[1]):
                frame, row = times[sequence, place], responses[bank, sequence, place : place + 1]
                _respond(signals, banks.taps[bank], dilation, frame, 1, row)
                for each in range(N_FILTERS):
                    row[0, each] *= scales[frame]
    return responses


@inner_loop
def _tally(
    responses: Singles,
    scales: Singles,
    parts: Integers,
    thresholds: Singles,
    sums: Singles,
    counts: Singles,
) -> None:
    """Add some frames' responses to the sums, and to the counts of the parts that they lie in."""
    zero, one = spread_block(_ZERO), spread_block(_ONE)
    for partition in range(N_PARTITIONS):
        lane = partition * BLOCK
        threshold, run = load_block(thresholds, 0, lane), load_block(sums, _RUN, lane)
        peak, excesses = load_block(sums, PEAK, lane), load_block(sums, EXCESS, lane)
        longest, onsets = load_block(sums, LONGEST, lane), load_block(sums, ONSETS, lane)
        wins = load_block(sums, WINS, lane)
        for step in range(len(responses)):
            response, scale = load_block(responses, step, lane), scales[step]
            excess = response * scale - threshold
            is_over = where(excess > zero, one, zero)
            peak, excesses = maximum(peak, excess), excesses + is_over * excess
            onsets += where(run > zero, zero, is_over)
            run = is_over * run + is_over
            longest = maximum(longest, run)
            # A lead, unlike a count of wins, is nothing at a tie, so rounding can't decide it.
            rival = maximum(
                load_block(responses, step, (lane + BLOCK) % N_FILTERS),
                load_block(responses, step, (lane + 2 * BLOCK) % N_FILTERS),
            )
            wins += maximum(response - rival, zero) * scale
            part = parts[step, partition]
            store(counts, part, lane, load_block(counts, part, lane) + is_over)
        store(sums, _RUN, lane, run)
        store(sums, PEAK, lane, peak)
        store(sums, EXCESS, lane, excesses)
        store(sums, LONGEST, lane, longest)
        store(sums, ONSETS, lane, onsets)
        store(sums, WINS, lane, wins)


@inner_loop
def _average(
    sums: Singles, counts: Singles, parts: Integers, whole: Singles, by_part: Singles, bank: int
) -> None:
    """Turn a bank's sums into statistics that don't grow with the length."""
    n_steps = len(parts)
    for partition in range(N_PARTITIONS):
        lane, count = partition * BLOCK, spread_block(_ZERO)
        for part in range(N_PARTS):
            count += load_block(counts, part, lane)
        share, column = count / n_steps, bank * N_FILTERS + lane
        store(whole, SHARE, column, share)
        store(whole, PEAK, column, load_block(sums, PEAK, lane))
        store(whole, EXCESS, column, load_block(sums, EXCESS, lane) / (count + _ONE))
        for pool in range(LONGEST, N_POOLS):
            store(whole, pool, column, load_block(sums, pool, lane) / n_steps)
        for part in range(N_PARTS):
            size = 1  # one frame's worth of the whole, for a part that has few
            for step in range(len(parts)):
                size += parts[step, partition] == part
            in_part = (load_block(counts, part, lane) + share) / size
            store(by_part, partition, (bank * N_PARTS + part) * BLOCK, in_part)


@kernel
def pool_responses(
    frames: Floats, offsets: Integers, parts: Integers, banks: Banks, pooled: Singles
) -> None:
    """Fill each sequence's row of ``pooled``.

    ``parts`` has shape (n_frames, N_PARTITIONS), and says which part each frame lies in. A row
    gets (N_POOLS, n_banks, N_FILTERS) statistics of the whole sequence, and then
    (N_PARTITIONS, n_banks, N_PARTS, BLOCK) shares of its parts.
    """
    n_banks = len(banks.taps)
    room = scratch(_STEPS_AT_ONCE, N_FILTERS, pooled)
    sums, counts = scratch(N_POOLS + 1, N_FILTERS, pooled), scratch(N_PARTS, N_FILTERS, pooled)
    n_whole = N_POOLS * n_banks * N_FILTERS
    for sequence in range(len(offsets) - 1):
        start, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        totals = _running_totals(frames[start : start + length])
        whole = pooled[sequence, :n_whole].reshape(N_POOLS, -1)
        by_part = pooled[sequence, n_whole:].reshape(N_PARTITIONS, -1)
        for bank in range(n_banks):
            dilation, stride = _spacing(banks, bank, length)
            signals, first = _signals(totals, banks, bank, dilation), (length - 1) % stride // 2
            scales = _scales(signals, dilation, banks.is_normalized[bank])[first::stride]
            own_parts = parts[start + first : start + length : stride]
            taps, thresholds = banks.taps[bank], banks.thresholds[bank : bank + 1]
            _clear(sums, counts)
            for done in range(0, len(scales), _STEPS_AT_ONCE):
                responses = room[: min(_STEPS_AT_ONCE, len(scales) - done)]
                _respond(signals, taps, dilation, first + done * stride, stride, responses)
                _tally(responses, scales[done:], own_parts[done:], thresholds, sums, counts)
            _average(sums, counts, own_parts, whole, by_part, bank)
        for pool in range(LONGEST, N_POOLS):  # roots even out the spread of rates
            for column in range(whole.shape[1]):
                whole[pool, column] = np.sqrt(whole[pool, column])


@inner_loop
def _clear(sums: Singles, counts: Singles) -> None:
    for lane in range(0, N_FILTERS, BLOCK):
        for pool in range(len(sums)):
            store(sums, pool, lane, spread_block(_LOWEST if pool == PEAK else _ZERO))
        for part in range(N_PARTS):
            store(counts, part, lane, spread_block(_ZERO))
