"""The bytes that a fit sends to a Dask cluster at first, and both ways in each further pass."""

import numpy as np
from _common import data_home, load_split
from distributed import Client, LocalCluster
from distributed.comm.tcp import TCP
from joblib import parallel_config
from sklearn.pipeline import make_pipeline

from sk_hidden import HMMClassifier
from sk_hidden.datasets import load_an4
from sk_hidden.preprocessing import MFCC, Deltas
from sk_hidden.recognition import ContinuousRecognizer, Lexicon

SETTING = {"n_mix": 4, "covariance_type": "diag", "tol": 0}


def start_counting():
    """Count what this process writes to Dask's sockets."""
    write = TCP.write

    async def counting_write(*arguments, **options):
        size = await write(*arguments, **options)
        TCP.n_written += size
        return size

    TCP.write, TCP.n_written = counting_write, 0


def megabytes_written():
    return TCP.n_written / 1e6


def traffic(client, model, X, y):
    """Return the megabytes that the client and the scheduler write, and that the workers do."""

    def totals():
        return np.array([megabytes_written(), sum(client.run(megabytes_written).values())])

    before = totals()
    with parallel_config(backend="dask"):
        model.fit(X, y)
    return totals() - before


def report(client, work, make_model, X, y):
    short, long = (traffic(client, make_model(max_iter), X, y) for max_iter in (1, 4))
    out, back = (long - short) / 3
    print(
        f"{work:<28} frames {sum(x.nbytes for x in X) / 1e6:6.1f} MB   sent by a fit of one pass "
        f"{short[0]:6.1f} MB   a further pass {out:5.2f} MB out, {back:5.2f} MB back",
        flush=True,
    )


if __name__ == "__main__":
    digits, an4 = load_split("arabic_digits"), load_an4(data_home() / "an4", split="train")
    utterances = make_pipeline(MFCC(), Deltas(order=2)).fit_transform(an4.data)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster, direct_to_workers=True) as client,
    ):
        start_counting()
        client.run(start_counting)
        report(
            client,
            "Arabic digits, 8 x 4",
            lambda max_iter: HMMClassifier(8, **SETTING, max_iter=max_iter),
            digits.X_train,
            digits.y_train,
        )
        report(
            client,
            "AN4 recogniser, phones",
            lambda max_iter: ContinuousRecognizer(
                HMMClassifier(3, **SETTING, max_iter=max_iter),
                Lexicon.from_file(an4.lexicon),
                units="phone",
            ),
            utterances,
            an4.target,
        )
