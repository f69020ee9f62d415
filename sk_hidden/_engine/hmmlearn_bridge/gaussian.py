"""hmmlearn's ``GaussianHMM`` and ``GMMHMM``."""

from collections.abc import Mapping

import numpy as np

from ..._data.scaling import Scaling
from ..._tables.gaussian import GaussianEmissions, Prior
from ..._utils.typing import Estimator, Floats, Label
from ..class_models import ClassModels
from .chains import check_finite, common_size, with_chains, write_chain

_REACH = 1e100  # in standard deviations: no clipping but what keeps a square finite


def gaussian_parameters(models: Mapping[Label, Estimator]) -> dict[str, object]:
    """Check the models' Gaussians, and return the classifier parameters that describe them."""
    for label, model in models.items():
        weights, _, covariances = mixtures_of(model)
        check_finite(label, weights, covariances)
        if (np.linalg.eigvalsh(covariances[weights > 0]) <= 0).any():
            raise ValueError(f"The model for {label!r} has a singular covariance.")
    hmms = list(models.values())
    if len({np.shape(hmm.means_)[-1] for hmm in hmms}) > 1:
        raise ValueError("The models have different numbers of features.")
    n_mix = common_size([getattr(hmm, "n_mix", 1) for hmm in hmms])
    return {"n_mix": n_mix, "covariance_type": _covariance_type(hmms)}


def _covariance_type(hmms: list[Estimator]) -> str:
    """Name the narrowest of our types that holds them all."""
    kinds = {hmm.covariance_type for hmm in hmms}
    return kinds.pop() if len(kinds) == 1 else "diag" if kinds <= {"diag", "spherical"} else "full"


def mixtures_of(model: Estimator) -> tuple[Floats, Floats, Floats]:
    """Return weights, means and full covariances, each with axes (n_states, n_mix) first."""
    means = np.asarray(model.means_, dtype=float)
    is_mixture, n_features = means.ndim == 3, means.shape[-1]
    stored = np.asarray(model.covars_ if is_mixture else model._covars_, dtype=float)
    means = means if is_mixture else means[:, None]
    weights = np.asarray(model.weights_, dtype=float) if is_mixture else np.ones((len(means), 1))
    if model.covariance_type in ("diag", "spherical"):
        covariances = stored.reshape(*weights.shape, -1, 1) * np.eye(n_features)
    else:
        n_shared = 1 if model.covariance_type == "tied" else weights.shape[1]
        covariances = stored.reshape(-1, n_shared, n_features, n_features)
    return weights, means, np.broadcast_to(covariances, (*means.shape, n_features))


def read_gaussians(
    hmms: list[Estimator],
    end_state: str,
    strength: float,
    floor: float,
    scaling: Scaling | None = None,
) -> ClassModels[GaussianEmissions]:
    """Convert hmmlearn models. If a ``scaling`` is given, they model frames scaled by it."""
    kind = _covariance_type(hmms)
    mixtures = [mixtures_of(hmm) for hmm in hmms]
    weights, means, covariances = (
        np.concatenate([mixture[part][mixture[0] > 0] for mixture in mixtures]) for part in range(3)
    )
    if scaling is None:
        variances = means.var(axis=0) + covariances.diagonal(0, 1, 2).mean(axis=0)
        if kind == "spherical":
            variances[:] = variances.mean()
        center, scale = means.mean(axis=0), np.sqrt(variances)
        scaling = Scaling.linear(center, scale, _REACH)
        means, covariances = (means - center) / scale, covariances / np.outer(scale, scale)
    if kind in ("diag", "spherical"):
        means, covariances = means[..., None], covariances.diagonal(0, 1, 2)[..., None, None].copy()
    else:
        means, covariances = means[:, None], covariances[:, None]

    units = np.arange(len(hmms)).repeat([hmm.n_components for hmm in hmms])
    sizes = np.concatenate([(mixture[0] > 0).sum(axis=1) for mixture in mixtures])
    lags = np.zeros(len(units), dtype=np.intp)
    prior = Prior(lags[:1], covariances.mean(axis=0)[None], strength, floor)
    owners = np.arange(len(units)).repeat(sizes)
    emissions = GaussianEmissions(
        owners, np.log(weights), means, covariances, lags, units, kind, 0.0, prior
    )
    return with_chains(hmms, emissions, scaling, end_state)


def write_gaussians(
    models: ClassModels[GaussianEmissions], mixture_class: type | None = None, scaled: bool = False
) -> list[Estimator]:
    """Return an hmmlearn model for each class, of the user's frames or of ``scaled`` ones.

    Without a ``mixture_class``, each is the simpler of ``GaussianHMM`` and ``GMMHMM``.
    """
    labels = np.arange(len(models.topologies))
    return [_write(models.take(label), mixture_class, scaled) for label in labels[:, None]]


def _write(
    models: ClassModels[GaussianEmissions], mixture_class: type | None, scaled: bool
) -> Estimator:
    from hmmlearn.hmm import GMMHMM, GaussianHMM

    (topology,), emissions = models.topologies, models.model.emissions
    center, scale = models.scaling.center, models.scaling.scale
    if scaled:
        center, scale = np.zeros_like(center), np.ones_like(scale)
    # hmmlearn's states are all one size, so a smaller one repeats its components.
    sizes = np.diff(emissions.first_component)[:, None]
    slots = emissions.first_component[:-1, None] + np.arange(sizes.max()) % sizes
    weights = (np.exp(emissions.log_weights) / np.bincount(slots.ravel()))[slots]
    means = emissions.means.reshape(-1, len(center))[slots] * scale + center
    if emissions.covariance_type in ("diag", "spherical"):
        kind, covariances = "diag", emissions.covariances[slots][..., 0, 0] * scale**2
    else:
        kind, covariances = "full", emissions.covariances[slots, 0] * np.outer(scale, scale)
    if emissions.covariance_type == "spherical" and scaled:
        kind, covariances = "spherical", covariances[..., 0]
    elif emissions.covariance_type == "tied" and mixture_class:
        kind, covariances = "tied", covariances[:, 0]

    options = {"n_components": topology.n_states, "covariance_type": kind, "init_params": ""}
    if sizes.max() == 1 and not mixture_class:
        hmm, means, covariances = GaussianHMM(**options), means[:, 0], covariances[:, 0]
    else:
        hmm = (mixture_class or GMMHMM)(n_mix=int(sizes.max()), **options)
        hmm.weights_ = weights / weights.sum(axis=1, keepdims=True)
    hmm.n_features, hmm.means_, hmm.covars_ = len(center), means, covariances
    return write_chain(models, hmm)
