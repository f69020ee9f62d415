import multiprocessing
import warnings

import joblib
import pytest

from sk_hidden._utils.threads import n_threads


def test_a_daemon_process_keeps_its_threads(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with warnings.catch_warnings(action="error"):
        assert n_threads(2) == 2


def test_n_jobs_is_read_as_joblib_reads_it():
    assert [n_threads(None), n_threads(3), n_threads(-1)] == [1, 3, joblib.cpu_count()]
    with joblib.parallel_config(n_jobs=4):
        assert [n_threads(None), n_threads(2)] == [4, 2]
    with pytest.raises(ValueError, match="n_jobs == 0"):
        n_threads(0)
