"""The tiled kernels, against the plain formulas on every frame and every Gaussian."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from sk_hidden import Sequences
from sk_hidden._tables.gaussian import Gaussians, monomials

LAG, SIZES = 2, np.array([1, 3, 2, 1, 1, 1, 1, 1, 4, 2])
EDGES = np.append(0, SIZES.cumsum())


class Case:
    def __init__(self, n_blocks, width, n_frames, spread=1.0):
        rng = np.random.default_rng([n_blocks, width, n_frames])
        self.layout, size = monomials(n_blocks, width, n_frames), width * n_frames
        self.log_weights = rng.normal(size=EDGES[-1])
        self.means = rng.normal(size=(EDGES[-1], n_blocks, size))
        roots = rng.normal(size=(EDGES[-1], n_blocks, size, size + 3))
        self.covariances = spread * roots @ roots.mT
        self.chunk = Sequences.from_arrays([rng.normal(size=(300, n_blocks * width))]).pack()
        self.frames, lags = np.arange(LAG, 300), [LAG, 0][-n_frames:]
        self.values = np.hstack([self.chunk.buffer[self.frames - lag] for lag in lags])
        self.posteriors = softmax(9 * rng.normal(size=(300, len(SIZES))), axis=1)
        self.posteriors *= rng.normal(size=(300, 1))
        gaussians = Gaussians.of(self.log_weights, self.means, self.covariances, width)
        self.mixtures = gaussians.mixtures(np.arange(EDGES[-1]), EDGES, lags)

    def densities(self, part=slice(None)):
        """Return each mixture's (n_frames, n_components) log densities of a part of each block."""
        values = self.values[:, self.layout.values[:, part].ravel() - 1]
        columns = [
            multivariate_normal(mean[:, part].ravel(), block_diag(*blocks[:, part, part])).logpdf(
                values
            )
            for mean, blocks in zip(self.means, self.covariances, strict=True)
        ]
        return np.split(np.column_stack(columns) + self.log_weights, EDGES[1:-1], axis=1)

    def scores(self, mixtures, frames, past_weight=0.0):
        scores = np.zeros(self.posteriors.shape)
        mixtures.write_scores(self.chunk, frames, scores, 1.0, past_weight)
        return scores[frames]


def pooled(densities):
    return np.column_stack([logsumexp(own, axis=1) for own in densities])


@pytest.mark.parametrize("is_rounded", [False, True])
@pytest.mark.parametrize("n_frames", [1, 2])
@pytest.mark.parametrize(("n_blocks", "width"), [(1, 1), (5, 1), (1, 2), (1, 7), (2, 5)])
def test_scores_and_sums_equal_the_plain_formulas(n_blocks, width, n_frames, is_rounded):
    case = Case(n_blocks, width, n_frames)
    mixtures = case.mixtures.rounded() if is_rounded else case.mixtures
    densities, past_weight = case.densities(), -0.7 * (n_frames - 1)
    expected = pooled(densities) + past_weight * pooled(case.densities(slice(width)))
    scores = case.scores(mixtures, case.frames, past_weight)
    tolerance = 2e-5 if is_rounded else 1e-12
    assert_allclose(scores, expected, rtol=tolerance, atol=tolerance)

    shares = np.hstack([softmax(own, axis=1) for own in densities])
    weights = case.posteriors[case.frames].repeat(SIZES, axis=1) * shares
    terms = np.column_stack([np.ones(len(case.values)), case.values])
    terms = np.hstack([terms, terms[:, case.layout.factors].prod(axis=2)])
    sums = mixtures.sums(case.chunk, case.frames, case.posteriors)
    assert_allclose(sums, weights.T @ terms, atol=5e-3 if is_rounded else 1e-11, rtol=0)

    halves = case.chunk._replace(offsets=np.array([0, 100, 300]))
    linear, cut = terms[:, : 1 + case.values.shape[1]], 100 - LAG
    expected = [weights[:cut].T @ linear[:cut], weights[cut:].T @ linear[cut:]]
    sums = mixtures.sums_by_sequence(halves, case.frames, case.posteriors)
    assert_allclose(sums, expected, atol=5e-3 if is_rounded else 1e-11, rtol=0)

    log_shares = np.zeros((300, EDGES[-1]))
    case.mixtures.write_log_shares(case.chunk, case.frames, log_shares)
    assert_allclose(np.exp(log_shares[case.frames]), shares, atol=1e-12)


def test_a_rounded_score_does_not_depend_on_the_frames_beside_it():
    case = Case(1, 3, 2)
    rounded = case.mixtures.rounded()
    together = case.scores(rounded, case.frames, -0.5)
    for part in [slice(7, 8), slice(5, None, 3)]:
        assert_array_equal(case.scores(rounded, case.frames[part].copy(), -0.5), together[part])


def test_only_much_work_on_broad_gaussians_is_rounded():
    assert Case(1, 3, 2).mixtures.gains_from_rounding(1e6)
    assert not Case(1, 3, 2).mixtures.gains_from_rounding(100)
    assert not Case(1, 3, 2, spread=1e-10).mixtures.gains_from_rounding(1e6)


def test_a_singular_covariance_is_refused():
    with pytest.raises(np.linalg.LinAlgError, match="positive definite"):
        Gaussians.of(np.zeros(1), np.zeros((1, 1, 2)), np.ones((1, 1, 2, 2)), width=2)
