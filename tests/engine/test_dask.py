"""Fits on a real cluster of worker processes, against the same fits in this process."""

import os
import time
from functools import partial
from threading import get_ident

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict

from sk_hidden import GMMHMMClassifier, HCDMClassifier, HMMClassifier, PHMMClassifier, Sequences
from sk_hidden._classifiers.gaussian.guarded_hmmlearn import GuardedGMMHMM
from sk_hidden._data.scaling import Scaling
from sk_hidden._engine import accumulator
from sk_hidden._engine.model import Model
from sk_hidden._engine.workers import Batch, worker_pool
from sk_hidden._utils.jobs import run_jobs
from sk_hidden._utils.threads import ordered_map
from sk_hidden.datasets import make_sequences
from sk_hidden.model_selection import GeneticStructureSearchCV
from sk_hidden.recognition import ContinuousRecognizer

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("dask")

N_WORKERS = 3
SMALL = {"n_states": 3, "n_mix": 2, "covariance_type": "diag", "tol": 0, "criterion": "likelihood"}


@pytest.fixture(scope="module")
def cluster():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=N_WORKERS, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster, direct_to_workers=True) as client:
        client.wait_for_workers(N_WORKERS, timeout=60)
        yield client


@pytest.fixture(scope="module")
def data():
    """Two classes, each of three batches."""
    return make_sequences(120, n_features=12, length=(300, 400), random_state=0)


@pytest.fixture
def written(monkeypatch):
    """The size of each message that the client or the scheduler writes to a socket."""
    sizes, write = [], distributed.comm.tcp.TCP.write

    async def counting_write(*arguments, **options):
        sizes.append(size := await write(*arguments, **options))
        return size

    monkeypatch.setattr(distributed.comm.tcp.TCP, "write", counting_write)
    return sizes


@pytest.fixture
def sent(client, monkeypatch):
    """The workers that each piece of scattered data went to."""
    addresses, scatter = [], client.scatter

    def recording_scatter(*arguments, **options):
        future = scatter(*arguments, **options)
        addresses.extend(client.who_has([future]).values())
        return future

    monkeypatch.setattr(client, "scatter", recording_scatter)
    return addresses


def fit_on_cluster(model, *data):
    with parallel_config(backend="dask"):
        return clone(model).fit(*data)


def busy_workers(client, call):
    """Return a call's result, and the workers that ran a task for it."""

    def count(dask_worker):
        return dask_worker.state.executed_count

    before, result, after = client.run(count), call(), client.run(count)
    return result, [address for address in after if after[address] > before[address]]


def test_every_classifier_gives_the_serial_result(client, Classifier):
    X, y = make_sequences(18, n_classes=3, random_state=0)
    model = Classifier(n_states=2, max_iter=2, tol=0, random_state=0)
    spread, busy = busy_workers(client, lambda: fit_on_cluster(model, X, y))
    assert_array_equal(spread.predict_log_proba(X), model.fit(X, y).predict_log_proba(X))
    assert bool(busy) == (Classifier is not HCDMClassifier)  # whose steps follow one another


def test_symbols_and_counts_give_the_serial_result(client):
    X, y = make_sequences(18, n_classes=3, n_features=3, random_state=0)
    X = [np.abs(2 * x).round() for x in X]
    model = PHMMClassifier(2, emissions=["categorical", "poisson", "gaussian"], max_iter=2, tol=0)
    spread, busy = busy_workers(client, lambda: fit_on_cluster(model, X, y))
    assert_array_equal(spread.predict_log_proba(X), model.fit(X, y).predict_log_proba(X))
    assert busy


def test_two_classes_are_cut_into_a_shard_for_each_worker(client, data, sent):
    model = PHMMClassifier(**SMALL, max_iter=2)
    spread = fit_on_cluster(model, *data)
    assert len({address for addresses in sent[:N_WORKERS] for address in addresses}) == N_WORKERS
    assert spread.loss_curve_ == model.fit(*data).loss_curve_


@pytest.mark.parametrize("method", ["predict_proba", "class_scores", "align"])
def test_prediction_spreads(client, data, method):
    predict = getattr(PHMMClassifier(**SMALL, lag=2, max_iter=1).fit(*data), method)
    segments = Sequences.from_arrays(data[0]).cut(np.arange(120), [1] * 120, [290] * 120)
    with parallel_config(backend="dask"):
        spread, busy = busy_workers(client, lambda: predict(segments))
    assert busy
    assert_array_equal(spread, predict(segments))


def test_the_discriminative_stage_gives_the_serial_result(client, data):
    model = PHMMClassifier(**SMALL | {"criterion": "wlrm"}, max_iter=1)
    X, y = data[0], np.arange(120) % 2  # labels that leave many sequences in doubt
    assert_array_equal(fit_on_cluster(model, X, y).class_scores(X), model.fit(X, y).class_scores(X))


def test_only_the_chosen_workers_get_frames_and_tasks(client, data, sent):
    chosen = sorted(client.nthreads())[:1]
    model = HMMClassifier(**SMALL, max_iter=1)
    with parallel_config(backend="dask", workers=chosen):
        busy = busy_workers(client, lambda: model.fit(*data).predict(data[0]))[1]
    assert busy == chosen
    assert {address for addresses in sent for address in addresses} == set(chosen)


def test_the_recognizer_spreads_and_sends_less_each_pass_than_its_frames(client, written):
    rng = np.random.default_rng(0)
    shapes = {word: rng.normal(0, 3, (2, 12)).repeat(6, axis=0) for word in "abcd"}
    y = rng.choice(list(shapes), (300, 3)).tolist()
    X = [rng.normal(np.concatenate([shapes[word] for word in words])) for words in y]
    totals = []
    for max_iter in (1, 3):
        model = ContinuousRecognizer(HMMClassifier(**SMALL, max_iter=max_iter), silence=False)
        written.clear()
        spread, busy = busy_workers(client, partial(fit_on_cluster, model, X, y))
        totals.append(sum(written))
    assert busy
    assert totals[1] - totals[0] < 0.2 * sum(x.nbytes for x in X)
    assert spread.loss_curve_ == model.fit(X, y).loss_curve_


def test_prediction_does_not_start_a_thread_for_each_worker(client):
    with parallel_config(backend="dask"):
        assert set(ordered_map(lambda _: get_ident(), range(9), None)) == {get_ident()}


def test_one_job_stays_at_home(client, data):
    model = HMMClassifier(**SMALL, max_iter=1, n_jobs=1)
    assert not busy_workers(client, lambda: fit_on_cluster(model, *data))[1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_frames_are_not_sent_again_for_each_pass(client, data, written, dtype):
    X, y = [x.astype(dtype) for x in data[0]], data[1]
    n_bytes, totals = sum(x.nbytes for x in X), []
    for max_iter in (1, 6):
        written.clear()
        fit_on_cluster(HMMClassifier(**SMALL, max_iter=max_iter), X, y)
        totals.append(sum(written))
    n_stages = 3  # training, the statistics of the folds, and their scores
    assert n_bytes < totals[0] < 1.1 * n_stages * n_bytes
    assert totals[1] - totals[0] < 0.3 * n_bytes


def test_segments_take_their_past_and_no_more(client, data, written):
    recordings = Sequences.from_arrays(data[0])
    segments = recordings.cut(np.arange(120), np.full(120, 100), np.full(120, 120))
    model = PHMMClassifier(**SMALL, lag=3, max_iter=1)
    trimmed = Sequences.from_arrays(x[97:120].copy() for x in data[0])
    fit_on_cluster(model, trimmed.cut(np.arange(120), np.full(120, 3), np.full(120, 23)), data[1])
    least = sum(written)
    written.clear()
    spread = fit_on_cluster(model, segments, data[1])
    assert sum(written) < 1.2 * least
    assert spread.loss_curve_ == model.fit(segments, data[1]).loss_curve_


def test_frames_changed_in_place_are_sent_afresh(client, data):
    X, y = [x.copy() for x in data[0]], data[1]
    model = HMMClassifier(**SMALL, max_iter=1)
    fit_on_cluster(model, X, y)
    X[0][:] = X[1][0]
    assert fit_on_cluster(model, X, y).loss_curve_ == model.fit(X, y).loss_curve_


def test_a_fit_leaves_nothing_on_the_cluster(client, data):
    model = fit_on_cluster(HMMClassifier(**SMALL, max_iter=1), *data)
    deadline = time.monotonic() + 30
    while any(client.has_what().values()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(client.has_what().values())
    assert model.n_iter_ == 1


def test_an_error_on_a_worker_reaches_the_caller(client, data):
    batch = Batch(Sequences.from_arrays(data[0][:2]), np.ones(2), [], None, None, 0)
    scaling = Scaling.linear(np.zeros(12), np.ones(12), reach=9.0)
    with parallel_config(backend="dask"), worker_pool([batch, batch], scaling, 0, None) as workers:
        assert os.getpid() not in workers.map(lambda *_: os.getpid(), [(0, ()), (1, ())])
        with pytest.raises(ZeroDivisionError):
            list(workers.map(lambda chunk, batch, n: 1 / n, [(0, (1,)), (1, (0,))]))


def test_the_search_sends_its_data_once_and_fits_on_the_workers(client, data, sent):
    model = PHMMClassifier(**SMALL, max_iter=1)
    search = GeneticStructureSearchCV(
        model, {"lag": [1, 2, 3, 4]}, cv=3, n_generations=3, refit=False, random_state=0
    )
    spread, busy = busy_workers(client, lambda: fit_on_cluster(search, *data))
    assert busy
    assert len(sent) == 1
    search.fit(*data)
    assert spread.best_params_ == search.best_params_
    assert_array_equal(spread.cv_results_["fitness"], search.cv_results_["fitness"])


def test_fits_that_fill_every_worker_do_not_wait_for_each_other(client):
    X, y = make_sequences(24, random_state=0)
    model, options = HMMClassifier(**SMALL, max_iter=2), {"cv": 6, "method": "predict_proba"}
    with parallel_config(backend="dask"):
        spread = cross_val_predict(model, X, y, **options)
    assert_array_equal(spread, cross_val_predict(model, X, y, **options))


@pytest.mark.parametrize("is_working", [False, True], ids=["between passes", "in a pass"])
def test_a_killed_worker_changes_nothing(client, data, monkeypatch, tmp_path, is_working):
    model = HMMClassifier(**SMALL, max_iter=4).fit(*data)
    pids = set(client.run(os.getpid).values())
    victim, accumulate, update, passes = (
        min(pids),
        accumulator._accumulate_share,
        Model.update,
        [],
    )

    def die_or_accumulate(*arguments):
        if os.getpid() == victim:
            os.kill(victim, 9)
        return accumulate(*arguments)

    def update_and_strike(*arguments):
        passes.append(None)
        if len(passes) == 5 and is_working:
            monkeypatch.setattr(accumulator, "_accumulate_share", die_or_accumulate)
        elif len(passes) == 5:
            os.kill(victim, 9)
        return update(*arguments)

    monkeypatch.setattr(Model, "update", update_and_strike)
    spread = fit_on_cluster(model, *data)
    assert victim not in client.run(os.getpid).values()
    assert spread.loss_curve_ == model.loss_curve_
    assert_array_equal(spread.class_scores(data[0]), model.class_scores(data[0]))


def test_jobs_outlive_the_only_worker_that_has_their_data(client, tmp_path):
    def die_once_and_sum(values):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), 9)
        return values.sum()

    with parallel_config(backend="dask"):
        assert list(run_jobs([(die_once_and_sum, np.ones(10_000))], None)) == [10_000]


@pytest.fixture
def small_client():
    """A cluster of one thread, which joblib would take for no cluster at all."""
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.LocalCluster(n_workers=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_job_that_kills_its_worker_ends_in_an_error_and_never_runs_here(
    small_client, monkeypatch
):
    here = os.getpid()

    def die(*_, **__):
        assert os.getpid() != here
        os.kill(os.getpid(), 9)

    monkeypatch.setattr("sk_hidden._utils.dask._MOST_LOSSES", 2)
    monkeypatch.setattr(GuardedGMMHMM, "train", staticmethod(die))
    with pytest.raises(RuntimeError, match="workers keep dying"):
        fit_on_cluster(GMMHMMClassifier(n_states=1), *make_sequences(8, random_state=0))
