"""A calibrated classifier answers the same under every version of scikit-learn."""

import pytest
from numpy.testing import assert_allclose
from sklearn import calibration as sklearn_calibration
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from sk_hidden import load, save
from sk_hidden._persistence import calibration

METHODS = ["sigmoid", "isotonic"]
if hasattr(sklearn_calibration, "_TemperatureScaling"):
    METHODS.append("temperature")


@pytest.mark.parametrize("classifier", [LogisticRegression(), GaussianNB()], ids=str)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("method", METHODS)
def test_another_version_gives_the_calibrator_its_own_scores(
    method, n_classes, classifier, tmp_path, monkeypatch
):
    X, y = make_blobs(90, centers=n_classes, cluster_std=4, random_state=0)
    model = CalibratedClassifierCV(classifier, method=method, cv=2).fit(X, y)
    save(model, tmp_path / "first.skh")
    monkeypatch.setattr(calibration, "READS_LOGITS", not calibration.READS_LOGITS)
    save(load(tmp_path / "first.skh"), tmp_path / "again.skh")
    loaded = load(tmp_path / "again.skh")
    assert isinstance(loaded.calibrated_classifiers_[0].estimator, calibration.CalibratorInput)
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X), atol=1e-9)
