"""Drawing frames from a Gaussian mixture."""

import numpy as np

from ..._utils.random import choose
from ..._utils.typing import Floats


def draw_frames(
    log_weights: Floats,
    means: Floats,
    covariances: Floats,
    width: int,
    pasts: Floats,
    rng: np.random.RandomState,
) -> Floats:
    """Draw from a state's mixture once for each past frame, where those of no features are none."""
    n_draws, has_past = len(pasts), pasts.shape[1] > 0
    size = 2 * width if has_past else width
    means, roots = means[..., -size:, None], np.linalg.cholesky(covariances[..., -size:, -size:])
    # The draws lie along the last axis, and all the components share their noise.
    frames = means[..., -width:, :] + roots[..., -width:, -width:] @ rng.standard_normal(
        (means.shape[1], width, n_draws)
    )
    log_shares = np.tile(log_weights, (n_draws, 1))
    if has_past:
        # The factor is lower triangular, so the past fixes the first half of the noise.
        past_roots = roots[..., :width, :width]
        errors = pasts.T.reshape(-1, width, n_draws) - means[..., :width, :]
        noise = np.linalg.solve(past_roots, errors)
        frames += roots[..., width:, :width] @ noise
        log_shares -= np.log(past_roots.diagonal(0, -2, -1)).sum(axis=(1, 2))
        log_shares -= np.square(noise).sum(axis=(1, 2)).T / 2
    return frames[choose(log_shares, rng), :, :, np.arange(n_draws)].reshape(n_draws, -1)
