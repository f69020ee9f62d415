"""What the benchmarks share: the data sets and the stopwatch."""

import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sk_hidden import split_sequences

PANEL = (
    "an4_letters",
    "arabic_digits",
    "japanese_vowels",
    "character_trajectories",
    "mid_air_gestures",
    "libras",
    "racket_sports",
    "pebble_gestures",
)
MORE = ("basic_motions", "appliances", "wiimote_gestures")


class Split(NamedTuple):
    X_train: list
    y_train: np.ndarray
    X_test: list
    y_test: np.ndarray
    groups_train: np.ndarray | None


def data_home():
    if "SK_HIDDEN_DATA" not in os.environ:
        sys.exit("Set SK_HIDDEN_DATA to the data folder that docs/benchmarks.rst describes.")
    return Path(os.environ["SK_HIDDEN_DATA"])


def load_split(name):
    data = np.load(next(data_home().glob(f"*/{name}.npz")))
    frames = data["frames"] if data["frames"].dtype.kind == "U" else data["frames"].astype(float)
    X = np.fromiter(split_sequences(frames, data["lengths"]), dtype=object)
    y, test = data["labels"], data["is_test"]
    groups = data["groups"][~test] if "groups" in data else None
    return Split(list(X[~test]), y[~test], list(X[test]), y[test], groups)


def timed(call, repeats=3, clock=time.process_time):
    """Return the shortest processor time of a call on one BLAS thread, and its last result."""
    best = np.inf
    with threadpool_limits(1):
        for _ in range(repeats):
            start = clock()
            result = call()
            best = min(best, clock() - start)
    return best, result


def report(work, ours, theirs, peer, note=""):
    print(
        f"{work:<44} ours {ours:9.4f} s   {peer} {theirs:9.4f} s   {theirs / ours:7.1f}x   {note}",
        flush=True,
    )
