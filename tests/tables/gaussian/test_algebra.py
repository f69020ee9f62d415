"""Gaussian algebra against SciPy, on covariances up to the worst that the floor allows."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import Covariance, multivariate_normal, ortho_group

from sk_hidden import Sequences
from sk_hidden._tables.gaussian import GaussianEmissions, Prior, invert


def ill_conditioned(size, condition, rng):
    """Return a Gaussian that SciPy knows by its exact axes, half of them nearly flat."""
    variances = np.where(np.arange(size) % 2, 1 / condition, 1.0) * rng.uniform(1, 2, size)
    axes = ortho_group.rvs(size, random_state=rng)
    return Covariance.from_eigendecomposition((variances, axes)), variances


@pytest.mark.parametrize("condition", [1e2, 1e6, 1e9])
@pytest.mark.parametrize("size", [2, 3, 8, 30])
def test_scores_match_scipy(size, condition):
    rng = np.random.default_rng(size)
    exact, variances = ill_conditioned(size, condition, rng)
    covariance, mean = exact.covariance, rng.normal(size=size)
    density = multivariate_normal(mean, exact, seed=0)
    frames = density.rvs(50)

    precision, log_determinant = invert(covariance)
    np.testing.assert_allclose(precision, precision.T, rtol=1e-12)
    assert log_determinant == pytest.approx(np.log(variances).sum(), abs=1e-5)
    zero = np.zeros(1, dtype=np.intp)
    prior = Prior(zero, covariance[None, None], 0.0, 0.0)
    blank = GaussianEmissions.blank(zero, zero, "full", 0.0, prior)
    table = replace(blank, means=mean[None, None], covariances=covariance[None, None])
    scores = table.scorer(zero).score(Sequences.from_arrays([frames]).pack())
    np.testing.assert_allclose(scores[:, 0], density.logpdf(frames), atol=1e-4)
