"""hmmlearn's ``CategoricalHMM`` and ``PoissonHMM``."""

from collections.abc import Mapping

import numpy as np

from ..._data.columns import Column, Columns
from ..._data.scaling import Scaling
from ..._tables.categorical import CategoricalEmissions
from ..._tables.poisson import PoissonEmissions
from ..._utils.schema import are_within
from ..._utils.typing import Array, Estimator, Label
from ..building import GenerativeModels
from .chains import with_chains, write_chain

_LARGEST_CODE = 2**16  # of a whole number that is exported as its own code
_NEGLIGIBLE = 1e-12


def check_discrete(models: Mapping[Label, Estimator], main_parameter: str) -> None:
    for label, model in models.items():
        values = np.asarray(getattr(model, main_parameter))
        if values.ndim != 2 or len(values) != model.n_components or (values < 0).any():
            raise ValueError(
                f"In the model for {label!r}, {main_parameter} must have a row of non-negative "
                "numbers for each state."
            )
    if len({np.shape(getattr(model, "lambdas_", ()))[1:] for model in models.values()}) > 1:
        raise ValueError("The models have different numbers of features.")


def categorical_columns(hmms: list[Estimator]) -> Columns:
    n_symbols = max(np.shape(hmm.emissionprob_)[1] for hmm in hmms)
    return (Column("categorical", "symbol", np.arange(n_symbols)),)


def poisson_columns(hmms: list[Estimator]) -> Columns:
    return (Column("poisson", "count"),) * np.shape(hmms[0].lambdas_)[1]


def read_categorical(hmms: list[Estimator], end_state: str, strength: float) -> GenerativeModels:
    probabilities = [np.asarray(hmm.emissionprob_, dtype=float) for hmm in hmms]
    emissions = CategoricalEmissions.from_probabilities(probabilities, strength)
    return with_chains(hmms, emissions, Scaling.identity(1), end_state)


def read_poisson(hmms: list[Estimator], end_state: str, strength: float) -> GenerativeModels:
    rates = np.concatenate([hmm.lambdas_ for hmm in hmms], dtype=float)
    emissions = PoissonEmissions.from_rates(rates, strength)
    return with_chains(hmms, emissions, Scaling.identity(rates.shape[1]), end_state)


def write_categorical(models: GenerativeModels, symbols: Array | None) -> Estimator:
    """Whole numbers are their own codes, and any other symbol's is its place among ``symbols``."""
    from hmmlearn.hmm import CategoricalHMM

    emissions = models.model.emissions
    assert isinstance(emissions, CategoricalEmissions)
    known, unseen = np.split(emissions.symbol_probabilities(), [-1], axis=1)
    codes = np.arange(known.shape[1])
    if symbols is not None and symbols.dtype.kind in "iu" and are_within(symbols, 0, _LARGEST_CODE):
        codes = symbols.astype(np.intp)
    # hmmlearn's rows must add up to one, so the codes with no symbol share an unseen one's chance.
    n_codes = codes.max() + 1 + int(unseen.max() > _NEGLIGIBLE)
    hmm = CategoricalHMM(len(known), n_features=n_codes, init_params="")
    hmm.emissionprob_ = np.tile(unseen / max(n_codes - len(codes), 1), n_codes)
    hmm.emissionprob_[:, codes] = known
    return write_chain(models, hmm)


def write_poisson(models: GenerativeModels) -> Estimator:
    from hmmlearn.hmm import PoissonHMM

    emissions = models.model.emissions
    assert isinstance(emissions, PoissonEmissions)
    hmm = PoissonHMM(len(emissions.rates), init_params="")
    hmm.n_features, hmm.lambdas_ = emissions.rates.shape[1], emissions.rates.copy()
    return write_chain(models, hmm)
