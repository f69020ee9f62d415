"""Translation between hmmlearn's models and ours. hmmlearn is imported only when it is needed."""

from collections.abc import Mapping

import numpy as np

from ..._data.columns import Columns
from ..._tables.categorical import CategoricalEmissions
from ..._tables.gaussian import GaussianEmissions
from ..._tables.poisson import PoissonEmissions
from ..._utils.typing import Estimator, Label
from ..building import GenerativeModels, as_gaussian
from .chains import check_chain, common_size
from .discrete import (
    categorical_columns,
    check_discrete,
    poisson_columns,
    read_categorical,
    read_poisson,
    write_categorical,
    write_poisson,
)
from .gaussian import gaussian_parameters, read_gaussians, write_gaussians

__all__ = ["columns_of", "parameters_of", "read", "read_gaussians", "write", "write_gaussians"]

_MAIN_PARAMETER = {"gaussian": "means_", "categorical": "emissionprob_", "poisson": "lambdas_"}


def parameters_of(models: Mapping[Label, Estimator]) -> dict[str, object]:
    """Check the models, and return the classifier parameters that describe them."""
    family = _family_of(models)
    for label, model in models.items():
        check_chain(label, model, _MAIN_PARAMETER[family])
    shared: dict[str, object] = {
        "n_states": common_size([model.n_components for model in models.values()]),
        "end_state": "any",
        "priors": "uniform",
    }
    if family == "gaussian":
        return shared | gaussian_parameters(models)
    check_discrete(models, _MAIN_PARAMETER[family])
    return shared | {"emissions": family}


def columns_of(models: Mapping[Label, Estimator]) -> Columns | None:
    """Return the columns that the models read, unless they are Gaussian."""
    family, hmms = _family_of(models), list(models.values())
    if family == "gaussian":
        return None
    return categorical_columns(hmms) if family == "categorical" else poisson_columns(hmms)


def read(
    models: Mapping[Label, Estimator], end_state: str, strength: float, floor: float
) -> GenerativeModels:
    """Convert models that ``parameters_of`` has checked. The numbers are for further training."""
    family, hmms = _family_of(models), list(models.values())
    if family == "gaussian":
        return read_gaussians(hmms, end_state, strength, floor)
    read_family = read_categorical if family == "categorical" else read_poisson
    return read_family(hmms, end_state, strength)


def write(models: GenerativeModels, columns: Columns | None = None) -> list[Estimator]:
    """Return an hmmlearn model for each class."""
    emissions = models.model.emissions
    if isinstance(emissions, GaussianEmissions):
        return write_gaussians(as_gaussian(models))
    alone = [models.take(label) for label in np.arange(len(models.topologies))[:, None]]
    if isinstance(emissions, PoissonEmissions):
        return list(map(write_poisson, alone))
    if isinstance(emissions, CategoricalEmissions) and not emissions.history:
        return [write_categorical(own, columns[0].symbols if columns else None) for own in alone]
    raise ValueError(
        "hmmlearn has no such model. It takes Gaussian features, or counts, or one feature of "
        "symbols that don't depend on those before them."
    )


def _family_of(models: Mapping[Label, Estimator]) -> str:
    from hmmlearn.hmm import GMMHMM, CategoricalHMM, GaussianHMM, PoissonHMM

    classes = {
        "gaussian": (GaussianHMM, GMMHMM),
        "categorical": (CategoricalHMM,),
        "poisson": (PoissonHMM,),
    }
    families = set()
    for label, model in models.items():
        if not (own := {name for name, types in classes.items() if isinstance(model, types)}):
            raise ValueError(
                f"The model for {label!r} is not a GaussianHMM, GMMHMM, CategoricalHMM or "
                "PoissonHMM."
            )
        families |= own
    if len(families) > 1:
        raise ValueError(f"The models must be of one family, but they are {sorted(families)}.")
    return families.pop()
