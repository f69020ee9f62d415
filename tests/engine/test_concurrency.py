"""Threads, processes and forks give the serial result, and BLAS stays on one thread."""

import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier, Event

import pytest
from joblib import Parallel, delayed, parallel_config
from numpy.testing import assert_array_equal
from sklearn.model_selection import cross_val_predict
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

from sk_hidden import HMMClassifier
from sk_hidden._engine import accumulator
from sk_hidden._utils.threads import serial_blas
from sk_hidden.datasets import make_sequences
from sk_hidden.trellis import _passes

QUICK = {"n_states": 3, "max_iter": 2, "tol": 0, "random_state": 0}
X, y = make_sequences(24, n_classes=3, random_state=0)
MANY = make_sequences(40, length=500, random_state=1)[0]  # more than one chunk


@cache
def fitted(Classifier):
    """Return a pickled model that hasn't predicted yet, and what it will say."""
    model = Classifier(**QUICK, n_jobs=2).fit(X, y)
    return pickle.dumps(model), model.set_params(n_jobs=1).predict_log_proba(MANY)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    """As on a machine with two cores, where no thread has claimed the setting."""
    with threadpool_limits(2):
        getattr(OpenBLASController, "clear_controlling_thread", lambda: None)()
        yield


def test_predicting_from_several_threads(Classifier):
    pickled, expected = fitted(Classifier)
    model, together = pickle.loads(pickled), Barrier(4)

    def predict(_):
        together.wait()
        return model.predict_log_proba(MANY)

    with ThreadPoolExecutor(4) as threads:
        for found in threads.map(predict, range(4)):
            assert_array_equal(found, expected)


def test_fitting_from_several_threads(Classifier):
    with ThreadPoolExecutor(2) as threads:
        for model in threads.map(lambda _: Classifier(**QUICK).fit(X, y), range(2)):
            assert_array_equal(model.predict_log_proba(MANY), fitted(Classifier)[1])


def test_predicting_under_loky(Classifier):
    pickled, expected = fitted(Classifier)
    task = delayed(pickle.loads(pickled).predict_log_proba)(MANY)
    # With no threshold, the workers get the model's arrays as read-only maps.
    (found,) = Parallel(2, backend="loky", max_nbytes=0)([task])
    assert_array_equal(found, expected)


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_predicting_after_a_fork(Classifier):
    pickled, expected = fitted(Classifier)
    model = pickle.loads(pickled)
    model.predict(MANY)  # the parent has used its threads
    with serial_blas._lock:  # as another thread may hold it at that moment
        pool = multiprocessing.get_context("fork").Pool(1)
    with pool:
        found = pool.apply_async(model.predict_log_proba, [MANY]).get(timeout=120)
    assert_array_equal(found, expected)


def test_nested_jobs_hold_blas_to_one_thread_and_then_let_go(monkeypatch, two_blas_threads):
    seen = set()

    def spy_on(module, name):
        function = getattr(module, name)

        def spy(*arguments):
            seen.update((name, count) for count in blas_threads())
            return function(*arguments)

        monkeypatch.setattr(module, name, spy)

    spy_on(accumulator, "accumulate")
    spy_on(_passes, "advance")
    model = HMMClassifier(**QUICK, n_mix=1, n_jobs=2)
    with parallel_config(backend="threading"):
        cross_val_predict(model, X, y, cv=2, n_jobs=2)
        assert blas_threads() == {2}
    assert seen == {("accumulate", 1), ("advance", 1)}


def test_only_the_last_thread_to_leave_lifts_the_limit(two_blas_threads):
    entered, may_leave = Event(), Event()

    def stay():
        with serial_blas:
            entered.set()
            may_leave.wait(60)
            return blas_threads()

    with ThreadPoolExecutor(1) as thread:
        with serial_blas:
            inside = thread.submit(stay)
            entered.wait(60)
        may_leave.set()
        assert inside.result() == {1}
        assert blas_threads() == {2}
