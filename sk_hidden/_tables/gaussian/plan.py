"""What ``"auto"`` means for Gaussian states. ``docs/defaults.rst`` gives the reasons."""

from dataclasses import replace

import numpy as np

from ..._data.survey import Survey, TrainingSet, is_unevenly_observed
from ..._utils.typing import Integers
from ..protocol import Family, Settings, Shapes
from ..sizes import check_size, or_auto
from .mixtures import GaussianEmissions, Prior
from .pooling import block_shape, class_means, pooled_prior

_MOST_FEATURES_FOR_FULL = 48


def plan_gaussians(
    data: TrainingSet, shapes: Shapes, settings: Settings, like: GaussianEmissions | None = None
) -> tuple[GaussianEmissions, Integers]:
    """Return untrained states of one Gaussian each, and the mixture size that each should reach.

    States that will join those of a fitted table, ``like``, must be scored on its terms.
    """
    survey, n_features, sizes = data.survey, data.sequences.n_features, shapes.n_states
    auto_lag = 0 if shapes.lags is None else _lag(survey, shapes.is_chain)
    lags = or_auto(shapes.lags or [0] * len(sizes), auto_lag)
    is_sparse = is_unevenly_observed(data)
    kind = like.covariance_type if like else settings.covariance_type
    if kind == "auto":
        # Columns that are rarely read are still more rarely read together.
        is_full = n_features <= _MOST_FEATURES_FOR_FULL and not is_sparse
        kind = "full" if is_full else "diag"
    n_blocks, size = block_shape(n_features, kind, has_past=auto_lag > 0)
    n_frames = np.bincount(data.labels, data.weights * data.sequences.lengths, len(sizes))
    auto_n_mix = [1 if is_sparse else _n_mix(frames, size) for frames in n_frames / sizes]
    n_mix = np.array(or_auto(shapes.n_mix, auto_n_mix))
    check_size(
        float(sizes @ n_mix) * n_blocks * size**2,
        'Lower n_states or n_mix, or use covariance_type="diag".',
    )

    strength = float(size if settings.shrinkage == "auto" else settings.shrinkage)
    floor = float(settings.reg_covar)
    prior = pooled_prior(data, np.array([*lags, auto_lag]), kind, strength, floor)
    if like:
        prior, conditioning = Prior.merge([like.prior, prior]), like.conditioning
    elif shapes.lags is None:
        conditioning = 0.0
    elif settings.conditioning == "auto":
        conditioning = _conditioning(prior, auto_lag)
    else:
        conditioning = float(settings.conditioning)
    units = np.arange(len(sizes)).repeat(sizes)
    blank = GaussianEmissions.blank(np.repeat(lags, sizes), units, kind, conditioning, prior)
    if is_sparse and data.n_classes == len(sizes):
        # EM fills a gap from the last estimate, so a rare column would be slow to leave zero.
        means = np.tile(class_means(data).reshape(len(sizes), n_blocks, -1), 2 if auto_lag else 1)
        blank = replace(blank, means=means[units])
    return blank, n_mix[units]


GAUSSIAN = Family(GaussianEmissions, reads="real", is_joint=True, plan=plan_gaussians)


def _n_mix(frames_per_state: float, block_size: int) -> int:
    return int(np.clip(round(frames_per_state**0.5 / max(block_size, 3) ** (2 / 3)), 1, 8))


def _lag(survey: Survey, is_chain: bool) -> int:
    return int(np.clip(round(survey.median_length**0.5 / 2), 1, 8 if is_chain else 3))


def _conditioning(prior: Prior, lag: int) -> float:
    """The more a frame repeats its past, the less that past may count a second time."""
    pair = prior.covariances[prior.lags.searchsorted(lag)]
    width = pair.shape[-1] // 2
    variances, covariances = pair.diagonal(0, 1, 2), pair.diagonal(width, 1, 2)
    correlations = covariances / np.sqrt(variances[:, :width] * variances[:, width:])
    # A column that is constant, or mostly noise to the model, says nothing of the signal's pace.
    counts = variances[:, width:] > prior.noise_covariance(1).diagonal(0, 1, 2)
    correlation = correlations[counts].mean() if counts.any() else 0.0
    return float(0.5 + 0.5 * max(correlation, 0.0) ** 4)
