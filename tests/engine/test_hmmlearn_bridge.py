"""Symbols and counts, against hmmlearn."""

import copy

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM, GaussianHMM, PoissonHMM
from numpy.testing import assert_allclose

from sk_hidden import HMMClassifier

both_families = pytest.mark.parametrize("cls", [CategoricalHMM, PoissonHMM])
MAIN = {CategoricalHMM: "emissionprob_", PoissonHMM: "lambdas_"}


def known(cls, n_states, seed):
    rng, hmm = np.random.default_rng(seed), cls(n_states, init_params="", n_iter=1)
    hmm.startprob_ = rng.dirichlet(np.ones(n_states))
    hmm.transmat_ = rng.dirichlet(np.ones(n_states), n_states)
    if cls is CategoricalHMM:
        hmm.emissionprob_ = rng.dirichlet(np.ones(5), n_states)
    else:
        hmm.lambdas_ = rng.gamma(2, 3, (n_states, 2))
    return hmm


def problem(cls):
    hmms, y = {"a": known(cls, 3, 0), "b": known(cls, 2, 1)}, ["a", "b"] * 8
    return hmms, [hmms[label].sample(20 + seed, seed)[0] for seed, label in enumerate(y)], y


def scores_of(hmms, X):
    return [[hmm.score(x) for hmm in hmms.values()] for x in X]


@both_families
def test_imported_models_score_and_align_as_hmmlearn_does(cls):
    hmms, X, y = problem(cls)
    model = HMMClassifier.from_hmmlearn(hmms)
    assert_allclose(model.class_scores(X), scores_of(hmms, X), rtol=1e-10)
    assert_allclose(model.align(X, y)[1], hmms["b"].predict(X[1]))
    for label, hmm in model.to_hmmlearn().items():
        assert_allclose(getattr(hmm, MAIN[cls]), getattr(hmms[label], MAIN[cls]))


@both_families
def test_a_pass_is_one_of_hmmlearns_em_steps(cls):
    hmms, X, y = problem(cls)
    model = HMMClassifier.from_hmmlearn(hmms, warm_start=True, shrinkage=0, max_iter=1, tol=0)
    ours = model.fit(X, y).to_hmmlearn()
    for place, (label, hmm) in enumerate(copy.deepcopy(hmms).items()):
        hmm.fit(np.vstack(X[place::2]), list(map(len, X[place::2])))
        for name in ("startprob_", "transmat_", MAIN[cls]):
            assert_allclose(getattr(ours[label], name), getattr(hmm, name), atol=1e-8)


@pytest.mark.parametrize(
    ("emissions", "step"), [("categorical", 1), ("categorical", 3), ("poisson", 1)]
)
def test_exported_models_take_whole_numbers_as_they_are(emissions, step):
    _, X, y = problem(CategoricalHMM)
    X = [x * step for x in X]
    model = HMMClassifier(2, emissions=emissions, end_state="any").fit(X, y)
    assert_allclose(scores_of(model.to_hmmlearn(), X), model.class_scores(X), rtol=1e-10)


def test_exported_models_take_text_by_its_place_in_the_vocabulary():
    model = HMMClassifier(2, end_state="any").fit(["tact", "catcat", "att", "ccc"], [0, 1, 0, 1])
    assert model.symbols_[0].tolist() == ["a", "c", "t"]
    assert_allclose(scores_of(model.to_hmmlearn(), [[[1], [3], [2]]]), model.class_scores(["c?t"]))


def test_a_symbol_that_hmmlearn_forbids_is_only_unlikely():
    hmms, _, _ = problem(CategoricalHMM)
    hmms["a"].emissionprob_ = np.tile([0.5, 0.5, 0], (3, 1))
    model = HMMClassifier.from_hmmlearn(hmms)
    X = [np.array([0, 2]), np.array([4, 0, 1]), np.array([99, 3])]
    assert np.isfinite(model.class_scores(X)).all()
    assert model.predict(X).tolist() == ["b"] * 3


def test_what_cannot_be_converted_is_refused():
    with pytest.raises(ValueError, match="of one family"):
        HMMClassifier.from_hmmlearn({0: known(PoissonHMM, 2, 0), 1: GaussianHMM()})
    with pytest.raises(ValueError, match="is not fitted"):
        HMMClassifier.from_hmmlearn({0: PoissonHMM()})
    _, X, y = problem(PoissonHMM)
    with pytest.raises(ValueError, match="hmmlearn has no such model"):
        HMMClassifier(2, emissions=["poisson", "gaussian"]).fit(X, y).to_hmmlearn()
