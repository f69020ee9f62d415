"""Translation between hmmlearn's models and ours."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._data.scaling import Scaling
from .._tables.gaussian import GaussianEmissions, Prior
from .._tables.transitions import Transitions
from .._utils.typing import Floats
from ..trellis._topology import Topology
from .class_models import ClassModels
from .model import Model

_REACH = 1e100  # in standard deviations: no clipping but what keeps a square finite


def parameters_of(models: Mapping[Any, Any]) -> dict[str, Any]:
    """Check the models, and return the classifier parameters that describe them."""
    from hmmlearn.hmm import GMMHMM, GaussianHMM

    for label, model in models.items():
        if not isinstance(model, GaussianHMM | GMMHMM):
            raise ValueError(f"The model for {label!r} is not a GaussianHMM or a GMMHMM.")
        if not all(hasattr(model, name) for name in ("startprob_", "transmat_", "means_")):
            raise ValueError(f"The model for {label!r} is not fitted.")
        weights, means, covariances = mixtures_of(model)
        values = (model.startprob_, model.transmat_, weights, means, covariances)
        if not all(np.isfinite(value).all() for value in values):
            raise ValueError(f"The model for {label!r} has parameters that are NaN or infinite.")
        if not (np.asarray(model.transmat_).sum(axis=1) > 0).all():
            raise ValueError(f"The model for {label!r} has a state that no arc leaves.")
        if (np.linalg.eigvalsh(covariances[weights > 0]) <= 0).any():
            raise ValueError(f"The model for {label!r} has a singular covariance.")
    if len({np.shape(model.means_)[-1] for model in models.values()}) > 1:
        raise ValueError("The models have different numbers of features.")
    return {
        "n_states": _common([model.n_components for model in models.values()]),
        "n_mix": _common([getattr(model, "n_mix", 1) for model in models.values()]),
        "end_state": "any",
        "priors": "uniform",
        "covariance_type": _covariance_type(models),
    }


def _common(sizes: list[int]) -> int | str:
    """Return the size that a class added later should get."""
    return sizes[0] if len(set(sizes)) == 1 else "auto"


def _covariance_type(models: Mapping[Any, Any]) -> str:
    """Name the narrowest of our types that holds them all."""
    kinds = {model.covariance_type for model in models.values()}
    return kinds.pop() if len(kinds) == 1 else "diag" if kinds <= {"diag", "spherical"} else "full"


def mixtures_of(model: Any) -> tuple[Floats, Floats, Floats]:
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


def read(
    models: Mapping[Any, Any],
    end_state: str,
    strength: float,
    floor: float,
    scaling: Scaling | None = None,
) -> ClassModels[GaussianEmissions]:
    """Convert hmmlearn models. If a ``scaling`` is given, they model frames scaled by it."""
    hmms, kind = list(models.values()), _covariance_type(models)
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

    pseudo_count = prior.pseudo_count
    matrices = [np.asarray(hmm.transmat_) for hmm in hmms]
    topologies = [
        Topology.from_mask(matrix > 0, np.asarray(hmm.startprob_) > 0)
        for matrix, hmm in zip(matrices, hmms, strict=True)
    ]
    arcs = [
        Transitions(topology.sources, np.log(matrix[matrix > 0]), pseudo_count)
        for topology, matrix in zip(topologies, matrices, strict=True)
    ]
    with np.errstate(divide="ignore"):
        log_starts = np.log(np.concatenate([hmm.startprob_ for hmm in hmms]))
    starts = Transitions(units, log_starts, pseudo_count)
    model = Model("forward", emissions, Transitions.concatenate(arcs), starts)
    return ClassModels(scaling, topologies, end_state, model)


def write(
    models: ClassModels[GaussianEmissions], mixture_class: Any = None, scaled: bool = False
) -> list[Any]:
    """Return an hmmlearn model for each class, of the user's frames or of ``scaled`` ones.

    Without a ``mixture_class``, each is the simpler of ``GaussianHMM`` and ``GMMHMM``.
    """
    labels = np.arange(len(models.topologies))
    return [_write(models.take(label), mixture_class, scaled) for label in labels[:, None]]


def _write(models: ClassModels[GaussianEmissions], mixture_class: Any, scaled: bool) -> Any:
    from hmmlearn.hmm import GMMHMM, GaussianHMM

    (topology,), model = models.topologies, models.model
    emissions, transitions, starts = model.emissions, model.transitions, model.starts
    assert transitions
    assert starts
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
    hmm.startprob_ = np.exp(starts.log_probabilities)
    hmm.transmat_ = np.zeros((topology.n_states, topology.n_states))
    hmm.transmat_[topology.sources, topology.targets] = np.exp(transitions.log_probabilities)
    return hmm
