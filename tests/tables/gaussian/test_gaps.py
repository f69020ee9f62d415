"""Scores and statistics of frames with gaps, against SciPy and the textbook's conditionals."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from sk_hidden import Sequences
from sk_hidden._tables.gaussian import GaussianEmissions, Prior
from sk_hidden._tables.gaussian.gaps.marginals import marginals_of

N_FEATURES, CONDITIONING = 4, 0.7
N_MIX = np.array([1, 3, 14, 2])  # more Gaussians than a vector has lanes


def random_table(width, lag, rng):
    size, n_gaussians = width * (2 if lag else 1), N_MIX.sum()
    roots = rng.normal(size=(n_gaussians, N_FEATURES // width, size, size + 2))
    covariances, lags = roots @ roots.mT / size, np.full(len(N_MIX), lag)
    prior = Prior(lags[:1], covariances[:1], 0.0, 0.0)
    blank = GaussianEmissions.blank(lags, 0 * lags, "full", CONDITIONING, prior).repeated(N_MIX)
    log_weights = blank.log_weights + rng.normal(size=n_gaussians)
    means = rng.normal(size=covariances.shape[:-1])
    return replace(blank, log_weights=log_weights, means=means, covariances=covariances)


def gappy_chunk(rng):
    """Two sequences, whose frames miss from none of their values to all."""
    frames = rng.normal(size=(24, N_FEATURES))
    frames[rng.random(frames.shape) < rng.choice([0, 0.2, 0.6, 1], (24, 1))] = np.nan
    return Sequences.from_arrays([frames[:15], frames[15:]]).pack()


def log_density(values, mean, covariance):
    seen = ~np.isnan(values)
    marginal = mean[seen], covariance[np.ix_(seen, seen)]
    return multivariate_normal.logpdf(values[seen], *marginal) if seen.any() else 0.0


def log_densities(table, blocks, part):
    """Of each weighted Gaussian's marginal over a part of its blocks."""
    gaussians = zip(table.means[..., part], table.covariances[..., part, part], strict=True)
    return table.log_weights + [sum(map(log_density, blocks, *own)) for own in gaussians]


def expectations(values, mean, covariance):
    """Return the expected values, and their expected products."""
    seen = ~np.isnan(values)
    slopes = covariance[:, seen] @ np.linalg.inv(covariance[np.ix_(seen, seen)])
    expected = mean + slopes @ (values - mean)[seen]
    return expected, np.outer(expected, expected) + covariance - slopes @ covariance[seen]


def windows(table, chunk):
    """Yield each frame's blocks, with their past if they have one, and that part of a Gaussian."""
    lag, width = table.history, table.width
    for row, depth in zip(chunk.rows, chunk.depth, strict=True):
        rows = [row - lag, row] if 0 < lag <= depth else [row]
        blocks = np.hstack([chunk.buffer[own].reshape(-1, width) for own in rows])
        yield blocks, slice(-blocks.shape[1], None)


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize("width", [1, N_FEATURES])
def test_scores_are_marginal_densities(width, lag):
    rng = np.random.default_rng(0)
    table, chunk = random_table(width, lag, rng), gappy_chunk(rng)

    def by_state(blocks, part):
        own = np.split(log_densities(table, blocks, part), table.first_component[1:-1])
        return np.array([logsumexp(densities) for densities in own])

    expected = [
        by_state(blocks, part) - CONDITIONING * by_state(blocks[:, :width], slice(width))
        if blocks.shape[1] > width
        else table.frames_per_score * by_state(blocks, part)
        for blocks, part in windows(table, chunk)
    ]
    scorer = table.scorer(np.arange(len(N_MIX)))
    np.testing.assert_allclose(scorer.score(chunk), expected, atol=1e-9)
    np.testing.assert_allclose(scorer.approximated(1e9).score(chunk), expected, atol=1e-3)


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize("width", [1, N_FEATURES])
def test_statistics_are_expectations_given_the_observed_values(width, lag):
    rng = np.random.default_rng(1)
    table, chunk = random_table(width, lag, rng), gappy_chunk(rng)
    posteriors = rng.normal(size=(24, len(N_MIX))) * (rng.random((24, len(N_MIX))) < 0.6)
    expected = table.empty_statistics()
    totals = np.zeros((2, len(expected), 1 + bool(lag), *table.means.shape[1:]))
    for frame, (blocks, part) in enumerate(windows(table, chunk)):
        is_pair = int(blocks.shape[1] > width)
        layout, sums = (
            table.monomials(1 + is_pair),
            expected[:, is_pair * table.monomials(1).size :],
        )
        by_state = np.split(log_densities(table, blocks, part), table.first_component[1:-1])
        weights = posteriors[frame, table.owners] * np.concatenate([softmax(d) for d in by_state])
        for row, weight in enumerate(weights):
            gaussian = table.means[row, :, part], table.covariances[row, :, part, part]
            values, products = map(
                np.array, zip(*map(expectations, blocks, *gaussian), strict=True)
            )
            sums[row, 0] += weight
            sums[row, layout.values] += weight * values
            sums[row, layout.products] += weight * products
            totals[int(frame >= 15), row, is_pair, :, part] += weight * values

    scorer = table.scorer(np.arange(len(N_MIX)))
    np.testing.assert_allclose(scorer.gather(chunk, None, posteriors), expected, atol=1e-6)
    rounded = scorer.approximated(1e9).gather(chunk, None, posteriors)
    np.testing.assert_allclose(rounded, expected, atol=2e-3)
    by_sequence = scorer.sums_by_sequence(chunk, posteriors)[..., 1:]
    np.testing.assert_allclose(by_sequence, totals.reshape(by_sequence.shape), atol=1e-9)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_marginals_of_nearly_collinear_values(share):
    rng = np.random.default_rng(2)
    mixing = np.hstack([rng.normal(size=(20, 6)), 1e-3 * np.eye(20)])
    mean, covariance = rng.normal(size=20), mixing @ mixing.T
    frames = mean + rng.normal(size=(30, 26)) @ mixing.T
    frames[rng.random(frames.shape) < share] = np.nan
    marginals = marginals_of(mean[None, None], covariance[None, None], may_round=True)
    expected = [log_density(frame, mean, covariance) for frame in frames]
    np.testing.assert_allclose(marginals.log_densities(frames.T[:, None])[0], expected, atol=1e-5)
