import numpy as np

from sk_hidden import HMMClassifier
from sk_hidden._engine import training


def test_passes_that_only_fit_noise_are_left_out(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(400, 12, 8)), np.arange(400) % 2

    def fit():
        model = HMMClassifier(3, n_mix=4, covariance_type="full", topology="linear")
        model.fit(X[:100], y[:100])
        return model.n_iter_, model.class_scores(X[100:]).mean()

    n_passes, unseen_score = fit()
    monkeypatch.setattr(training, "_FRAMES_PER_PARAMETER", 0.0)
    n_more_passes, later_score = fit()
    assert n_passes < n_more_passes / 2
    assert unseen_score > later_score
