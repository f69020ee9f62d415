import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import sk_hidden
from sk_hidden import split_sequences

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_home():
    """The folder of real recordings, which are not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    home = Path(os.environ.get("SK_HIDDEN_DATA", default))
    if not home.is_dir():
        pytest.skip("set SK_HIDDEN_DATA to run the tests on real recordings")
    return home


@pytest.fixture(scope="session")
def load_split(data_home):
    """A function from a data set's name to ``X_train, y_train, X_test, y_test``."""

    def load(name):
        data = np.load(next(data_home.glob(f"*/{name}.npz")))
        X = np.fromiter(split_sequences(data["frames"], data["lengths"]), dtype=object)
        y, test = data["labels"], data["is_test"]
        return list(X[~test]), y[~test], list(X[test]), y[test]

    return load


CLASSIFIERS = [name for name in sk_hidden.__all__ if name.endswith("Classifier")]


@pytest.fixture(params=[name for name in CLASSIFIERS if name != "HybridClassifier"])
def StateClassifier(request):
    """Each classifier that is no more than a model of each class."""
    return getattr(sk_hidden, request.param)


@pytest.fixture(params=CLASSIFIERS)
def Classifier(request):
    """Each of the package's classifiers."""
    return getattr(sk_hidden, request.param)
