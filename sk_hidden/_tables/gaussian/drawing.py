"""Drawing a frame from a Gaussian mixture."""

import numpy as np

from ..._utils.random import choose
from ..._utils.typing import Floats


def draw_frame(
    log_weights: Floats,
    means: Floats,
    covariances: Floats,
    width: int,
    past: Floats | None,
    rng: np.random.RandomState,
) -> Floats:
    """Draw from a state's mixture, given the past frame if there is one."""
    means = means[..., None]
    if past is None:
        means = means[..., -width:, :]
    size = means.shape[-2]
    roots = np.linalg.cholesky(covariances[..., -size:, -size:])
    noise = np.broadcast_to(rng.standard_normal(means.shape[1:]), means.shape).copy()
    if past is not None:
        # The factor is lower triangular, so the past fixes the first half of the noise.
        past_roots, errors = (
            roots[..., :width, :width],
            past.reshape(-1, width, 1) - means[..., :width, :],
        )
        noise[..., :width, :] = np.linalg.solve(past_roots, errors)
        log_weights = log_weights - np.log(past_roots.diagonal(0, -2, -1)).sum(axis=(1, 2))
        log_weights -= np.square(noise[..., :width, 0]).sum(axis=(1, 2)) / 2
    return (means + roots @ noise)[choose(log_weights, rng), :, -width:, 0].ravel()
