"""Peak memory of fitting a memory-mapped file of 39 float32 features, and of 400 classes.

Usage: memory.py [N_FRAMES]. The default is 2 million; 20 million needs 3.1 GB of disk.
Linux only, since it reads from /proc how much of a process is not a mapped file.
"""

import multiprocessing
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from sk_hidden import HMMClassifier, PHMMClassifier
from sk_hidden.datasets import make_sequences

N_FEATURES, N_CLASSES, LENGTH = 39, 10, 200
SETTING = {"n_states": 5, "n_mix": 2, "covariance_type": "diag", "max_iter": 2, "tol": 0}


def write_frames(path, n_frames):
    """Write sequences that pass through five noisy levels, and return their labels."""
    rng = np.random.default_rng(0)
    courses = rng.normal(0, 0.2, (N_CLASSES, 5, N_FEATURES)).repeat(LENGTH // 5, axis=1)
    labels = np.arange(n_frames // LENGTH) % N_CLASSES
    with path.open("wb") as file:
        for block in np.array_split(labels, 1 + len(labels) // 500):
            noise = rng.standard_normal((len(block), LENGTH, N_FEATURES), dtype=np.float32)
            (noise + courses[block]).astype(np.float32).tofile(file)
    return labels


def fit_mapped(Classifier, path, y):
    frames = np.memmap(path, np.float32, "r").reshape(-1, N_FEATURES)
    X = np.split(frames, len(y))
    return f"accuracy {Classifier(**SETTING).fit(X, y).score(X, y):.3f}"


def predict_400_classes():
    X, y = make_sequences(2000, n_classes=400, n_features=N_FEATURES, length=25, random_state=0)
    model = HMMClassifier(**SETTING).fit(X, y)
    model.predict(X * 4)
    return f"frames x states would take {8 * 200_000 * model.n_states_.sum() / 1e6:.0f} MB"


def own_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1]) * 1024 / 1e6


def watch(work, function, *arguments):
    """Run a function in a fresh process, whose memory is read every 2 ms."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        pid = process.submit(os.getpid).result()
        start, result, peak = time.perf_counter(), process.submit(function, *arguments), 0.0
        while not result.done():
            peak = max(peak, own_megabytes(pid))
            time.sleep(0.002)
        elapsed = time.perf_counter() - start
    print(f"{work:<50} peak {peak:5.0f} MB {elapsed:6.1f} s   {result.result()}", flush=True)


if __name__ == "__main__":
    n_frames = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frames.f32")
        y = write_frames(path, n_frames)
        print(f"{n_frames:,} frames in a file of {path.stat().st_size / 1e6:.0f} MB")
        for Classifier in (HMMClassifier, PHMMClassifier):
            watch(f"{Classifier.__name__} fit and predict", fit_mapped, Classifier, path, y)
    watch("200,000 frames against 400 classes", predict_400_classes)
