"""hmmlearn and pomegranate as classifiers, the way that people wrap them."""

import logging
import warnings

import numpy as np
from hmmlearn.hmm import GMMHMM, GaussianHMM

logging.getLogger("hmmlearn").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module="hmmlearn|sklearn")


def fit_hmmlearn(X, y, n_states, n_mix, covariance_type, n_iter=10, topology="linear"):
    """One model for each class, from hmmlearn's own start, for exactly ``n_iter`` passes."""
    models = {}
    for label in np.unique(y):
        options = {"covariance_type": covariance_type, "n_iter": n_iter, "tol": -np.inf}
        model = (
            GMMHMM(n_states, n_mix, **options) if n_mix > 1 else GaussianHMM(n_states, **options)
        )
        model.random_state = 0
        if topology == "linear":
            steps = np.eye(n_states) + np.eye(n_states, k=1)
            model.init_params = "mcw" if n_mix > 1 else "mc"
            model.startprob_ = np.eye(n_states)[0]
            model.transmat_ = steps / steps.sum(axis=1, keepdims=True)
        own = [np.asarray(x) for x, other in zip(X, y, strict=True) if other == label]
        models[label] = model.fit(np.concatenate(own), [len(x) for x in own])
    return models


def predict_hmmlearn(models, X):
    scores = [[model.score(x) for model in models.values()] for x in X]
    return np.array(list(models))[np.nanargmax(scores, axis=1)]


def as_pomegranate(hmm):
    """Copy a diagonal GMMHMM."""
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel
    from pomegranate.hmm import DenseHMM

    def tensor(values):
        return torch.tensor(values, dtype=torch.float32)

    torch.set_num_threads(1)
    states = [
        GeneralMixtureModel(
            [Normal(tensor(m), tensor(v), "diag") for m, v in zip(means, variances, strict=True)],
            priors=tensor(weights),
        )
        for weights, means, variances in zip(hmm.weights_, hmm.means_, hmm.covars_, strict=True)
    ]
    ends = tensor(np.full(len(states), 1 / len(states)))
    return DenseHMM(states, tensor(hmm.transmat_), tensor(hmm.startprob_), ends, check_data=False)


def predict_pomegranate(models, X):
    """Score all the sequences of one length in one call."""
    import torch

    lengths, scores = np.array([len(x) for x in X]), np.empty((len(X), len(models)))
    for length in np.unique(lengths):
        (rows,) = (lengths == length).nonzero()
        batch = torch.tensor(np.array([X[row] for row in rows]), dtype=torch.float32)
        scores[rows] = np.column_stack([model.log_probability(batch) for model in models.values()])
    return np.array(list(models))[scores.argmax(axis=1)]
