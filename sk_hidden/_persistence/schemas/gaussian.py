"""The table of Gaussian mixtures."""

import numpy as np

from ..._tables.gaussian import GaussianEmissions, Prior
from ..._utils.schema import Schema, are_runs, choice, floats, integers, number, record

_BLOCKS = "n_blocks", "block_size"

Schema(
    "gaussian-prior",
    Prior,
    {
        "lags": integers("n_prior_lags"),
        "covariances": floats("n_prior_lags", *_BLOCKS, "block_size"),
        "strength": number,
        "floor": number,
        "noise": floats(2, "n_features").or_none().default(None),
    },
)
Schema(
    "gaussian-emissions",
    GaussianEmissions,
    {
        "owners": integers("n_components"),
        "log_weights": floats("n_components"),
        "means": floats("n_components", *_BLOCKS),
        "covariances": floats("n_components", *_BLOCKS, "block_size"),
        "lags": integers("n_states"),
        "units": integers("n_states"),
        "covariance_type": choice("diag", "full", "spherical", "tied"),
        "conditioning": number,
        "prior": record(Prior),
    },
    role="table",
    sizes=lambda table: {"n_features": table.means.shape[1] * table.width},
    checks={
        "the owners are in range and in order": lambda table: (
            are_runs(table.owners) and table.owners[-1] == len(table.lags) - 1
        ),
        "the units are in range and in order": lambda table: are_runs(table.units),
        "the lags are in range": lambda table: (
            np.all(table.lags > 0) if table.history else not table.lags.any()
        ),
    },
)
