"""The hidden layer's kernels, against the same statistics in plain NumPy."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import periodogram

from sk_hidden import Sequences
from sk_hidden._classifiers.hybrid.channels import Frames
from sk_hidden._classifiers.hybrid.filters import Filters
from sk_hidden._classifiers.hybrid.kernels import N_FILTERS, pool_responses
from sk_hidden._classifiers.hybrid.ngrams import ANYWHERE, NGrams
from sk_hidden._classifiers.hybrid.summaries import Correlations, Spectra, summarize
from sk_hidden._data.scaling import Scaling


def frames_of(arrays):
    width = arrays[0].shape[1]
    scaling = Scaling.linear(np.zeros(width), np.ones(width), reach=100)
    return Frames.of(Sequences.from_arrays(arrays), scaling)


def responses_of(x, banks, bank):
    """Return one bank's (n_steps, n_filters) responses, and the frames that they are at."""
    stretch = len(x) / banks.usual_length if banks.is_elastic[bank] else 1
    dilation = max(1, int(banks.dilations[bank] * stretch + 0.5))
    stride = max(1, int(banks.strides[bank] * stretch))
    mixed = (x[:, banks.channels[bank]] * banks.gains[bank]).sum(axis=-1)
    starts = np.arange(len(x)) - dilation // 2
    signals = np.array([mixed[max(0, start) : start + dilation].mean(axis=0) for start in starts])
    if banks.is_differenced[bank]:
        signals = np.diff(signals, axis=0, prepend=signals[:1])
    padded = np.pad(signals, ((4 * dilation, 4 * dilation), (0, 0)))
    times = np.arange((len(x) - 1) % stride // 2, len(x), stride)
    windows = padded[times[:, None] + dilation * np.arange(9)]
    responses = np.einsum("tks,skf->tf", windows, banks.taps[bank])
    if banks.is_normalized[bank]:
        responses /= np.sqrt(0.05 + 9 * windows.var(axis=1).sum(axis=1, keepdims=True))
    return responses, times


@pytest.mark.parametrize(("length", "width"), [(1, 1), (5, 3), (140, 1), (333, 7)])
def test_pooled_responses(length, width):
    rng = np.random.default_rng(length)
    sample = frames_of(list(rng.normal(size=(3, 200, width))))
    banks = Filters.fit(sample, 200, np.full(width, 1 / width), rng).banks
    x, parts = rng.normal(size=(length, width)), rng.integers(4, size=(length, 3))
    n_banks = len(banks.taps)
    pooled = np.empty((1, 10 * n_banks * N_FILTERS), np.float32)
    pool_responses(x, np.array([0, length]), parts, banks, pooled)
    whole, by_part = np.split(pooled[0], [6 * n_banks * N_FILTERS])

    for bank in range(n_banks):
        responses, times = responses_of(x, banks, bank)
        excess = responses - banks.thresholds[bank]
        is_over = excess > 0
        runs = [np.zeros(N_FILTERS)]
        for row in is_over:
            runs.append((runs[-1] + 1) * row)
        rivals = np.maximum(np.roll(responses, 32, axis=1), np.roll(responses, 64, axis=1))
        share = is_over.mean(axis=0)
        expected = [
            share,
            excess.max(axis=0),
            (excess * is_over).sum(axis=0) / (is_over.sum(axis=0) + 1),
            np.sqrt(np.max(runs, axis=0) / len(times)),
            np.sqrt(np.equal(runs, 1).sum(axis=0) / len(times)),
            np.sqrt(np.maximum(responses - rivals, 0).mean(axis=0)),
        ]
        is_clear = np.abs(excess).min(axis=0) > 1e-5  # of ties that single precision may break
        found = whole.reshape(6, n_banks, -1)[:, bank]
        assert_allclose(found[:, is_clear], np.array(expected)[:, is_clear], atol=1e-3)

        is_inside = parts[times].repeat(32, axis=1) == np.arange(4)[:, None, None]
        shares = ((is_inside & is_over).sum(axis=1) + share) / (is_inside.sum(axis=1) + 1)
        found = np.hstack(by_part.reshape(3, n_banks, 4, -1)[:, bank])
        assert_allclose(found[:, is_clear], shares[:, is_clear], atol=1e-5)


def test_gaps_and_wild_values_are_bridged():
    first = np.array([[np.nan, 1, np.nan, -9999, 4, np.nan], 6 * [np.nan]]).T
    frames = frames_of([first, np.array([[np.nan, 7.0]])])
    assert_allclose(frames.values.T, [[1, 1, 2, 3, 4, 4, 0], [0, 0, 0, 0, 0, 0, 7]])
    assert frames.is_missing[:, 0].tolist() == [1, 0, 1, 0, 0, 1, 1]


def test_summaries():
    X = [np.random.default_rng(length).normal(size=(length, 3)) for length in (12, 16)]
    frames = frames_of(X)
    x = X[1]
    roughness = np.abs(np.diff(x, axis=0)).sum(axis=0) / 16
    named = [x.mean(0), x.std(0), roughness, x.min(0), x.max(0), x[0], x[-1]]
    expected = [*named, *x.reshape(4, 4, 3).mean(axis=1)]
    assert_allclose(summarize(frames.values, frames.offsets)[1], expected)

    pairs = np.tril_indices(3, -1)
    steps = np.diff(x, axis=0, prepend=x[:1])
    expected = np.r_[np.corrcoef(x.T)[pairs], np.corrcoef(steps.T)[pairs]]
    assert_allclose(Correlations(np.arange(3)).transform(frames)[1], expected, atol=1e-5)

    _, powers = periodogram(x, nfft=32, axis=0, return_onesided=False)
    narrowest = Spectra(16, 3).transform(frames)[1].reshape(-1, 3)[:16]
    assert_allclose(np.exp(narrowest), powers[1:17] + 1e-6, rtol=1e-4)


def test_hashed_ngrams_keep_the_inner_products_of_their_frequencies():
    X = [np.random.default_rng(length).integers(3, size=length) for length in (1, 9, 40)]
    chunk = Sequences.from_arrays([x[:, None] for x in X]).pack()
    units = NGrams(np.array([2]), np.array([ANYWHERE]), np.array([2**16])).transform(chunk)
    counts = [Counter(zip(["end", *x], [*x, "end"], strict=True)) for x in X]
    expected = [
        [sum(np.sqrt(a[key] * b[key] / a.total() / b.total()) for key in a) for b in counts]
        for a in counts
    ]
    assert_allclose(units @ units.T, expected, atol=1e-5)
