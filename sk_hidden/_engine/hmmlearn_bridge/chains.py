"""The start and transition probabilities, which all of hmmlearn's models have."""

import numpy as np

from ..._data.scaling import Scaling
from ..._tables.protocol import EmissionsT
from ..._tables.transitions import Transitions
from ..._utils.typing import Estimator, Floats, Label
from ...trellis._topology import Topology
from ..building import GenerativeModels, transition_matrix
from ..class_models import ClassModels
from ..model import Model


def check_chain(label: Label, model: Estimator, main_parameter: str) -> None:
    names = ("startprob_", "transmat_", main_parameter)
    if not all(hasattr(model, name) for name in names):
        raise ValueError(f"The model for {label!r} is not fitted.")
    check_finite(label, *(getattr(model, name) for name in names))
    if not (np.asarray(model.transmat_).sum(axis=1) > 0).all():
        raise ValueError(f"The model for {label!r} has a state that no arc leaves.")


def check_finite(label: Label, *parameters: Floats) -> None:
    if not all(np.isfinite(values).all() for values in parameters):
        raise ValueError(f"The model for {label!r} has parameters that are NaN or infinite.")


def common_size(sizes: list[int]) -> int | str:
    """Return the size that a class added later should get."""
    return sizes[0] if len(set(sizes)) == 1 else "auto"


def with_chains(
    hmms: list[Estimator], emissions: EmissionsT, scaling: Scaling, end_state: str
) -> ClassModels[EmissionsT]:
    """Join a table of all the models' states by the models' own arcs."""
    units = np.arange(len(hmms)).repeat([hmm.n_components for hmm in hmms])
    pseudo_count = emissions.pseudo_count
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


def write_chain(models: GenerativeModels, hmm: Estimator) -> Estimator:
    """Give an hmmlearn model the arcs of a single class, and return it."""
    assert models.model.starts
    hmm.startprob_ = np.exp(models.model.starts.log_probabilities)
    hmm.transmat_ = transition_matrix(models)
    return hmm
