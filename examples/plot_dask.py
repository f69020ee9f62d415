"""
Training on a Dask cluster
==========================

Under joblib's Dask backend, ``fit`` sends each worker a share of the frames. In the passes of
training only models and statistics travel, so even two classes keep many workers busy, and the
result is exactly the serial one. For a real cluster, give ``Client`` its scheduler's address.
"""

import matplotlib.pyplot as plt
import numpy as np
from distributed import Client, LocalCluster, get_task_stream
from joblib import parallel_config
from sklearn.base import clone

from sk_hidden import HMMClassifier
from sk_hidden.datasets import make_sequences


def fit_on_cluster(model, X, y):
    """Return the fitted model, and Dask's record of the tasks that it took."""
    # These workers are threads, so that the page builds anywhere. Leave out processes=False
    # to get processes, and guard the script with ``if __name__ == "__main__":``.
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    cluster = LocalCluster(n_workers=3, threads_per_worker=1, processes=False, **loopback)
    with cluster, Client(cluster), get_task_stream() as tasks, parallel_config(backend="dask"):
        model.fit(X, y)
    return model, tasks.data


X, y = make_sequences(900, n_features=12, n_states=5, length=(200, 300), random_state=0)
model = HMMClassifier(n_states=5, n_mix=2, covariance_type="diag", max_iter=4, tol=0)
serial = clone(model).fit(X, y)
spread, tasks = fit_on_cluster(model, X, y)
print("Identical scores:", np.array_equal(spread.class_scores(X), serial.class_scores(X)))

# %%
# Each pass over the data is one task for each worker. Between passes, the client adds up the
# statistics and updates the model. The last tasks score the held-out folds, for calibration.

workers = sorted({task["worker"] for task in tasks})
rows, starts, stops = np.transpose(
    [
        (workers.index(task["worker"]), span["start"], span["stop"])
        for task in tasks
        for span in task["startstops"]
        if span["action"] == "compute"
    ]
)
figure, axes = plt.subplots(figsize=(8, 2.5), layout="constrained")
axes.barh(rows + 1, stops - starts, left=starts - starts.min(), edgecolor="white")
axes.set(xlabel="Seconds", ylabel="Worker", yticks=np.unique(rows + 1), title="Tasks of one fit")
plt.show()
