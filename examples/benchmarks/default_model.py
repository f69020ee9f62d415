"""``PHMMClassifier()`` beside release 0.1.0 and aeon's MiniRocket, in processor time on one thread.

Each peer runs in an environment of its own, named by its Python. Work whose peer isn't named is
left out.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from _common import PANEL, data_home, report

from sk_hidden.datasets import make_sequences

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def measure(python, classifier, paths):
    """Return a row for each set."""
    script, warm_up = Path(__file__).with_name("_time_one.py"), data_home() / "archive/BME.npz"
    environment = os.environ | ONE_THREAD
    if python != sys.executable:  # a peer must import its own packages
        environment.pop("PYTHONPATH", None)
    command = [python, script, classifier, warm_up, *paths]
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return pd.DataFrame(json.loads(output), index=[path.stem for path in paths])


def compare(title, paths, python, classifier, peer):
    ours, theirs = measure(sys.executable, "phmm", paths), measure(python, classifier, paths)
    print(pd.concat({"ours": ours, peer: theirs}, axis=1).round(3).to_string())
    for calls in (["fit"], ["predict"], ["fit", "predict"]):
        own, other = ours[calls].sum(axis=1), theirs[calls].sum(axis=1)
        note = f"by set, {(other / own).min():.1f}x to {(other / own).max():.1f}x"
        report(f"{title}: {' + '.join(calls)}", own.sum(), other.sum(), peer, note)
    for name in ("accuracy", "log loss"):
        print(f"mean {name}: ours {ours[name].mean():.3f}, {peer} {theirs[name].mean():.3f}")


def write_400_classes(path):
    """Five training sequences of each class, and one more to predict."""
    shape = {"n_classes": 400, "n_features": 8, "length": 50, "n_states": 4}
    X, y = make_sequences(2400, **shape, random_state=0)
    is_test = np.zeros(len(y), dtype=bool)
    is_test[np.unique(y, return_index=True)[1]] = True
    np.savez(path, frames=np.concatenate(X), lengths=list(map(len, X)), labels=y, is_test=is_test)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--old", help="a Python that imports sk_hidden 0.1.0")
parser.add_argument("--aeon", help="a Python that imports aeon")
pythons = parser.parse_args()
if pythons.old:
    panel = [data_home() / f"sequences/{name}.npz" for name in PANEL]
    compare("panel", panel, pythons.old, "phmm", "0.1.0")
    with tempfile.TemporaryDirectory() as folder:
        write_400_classes(path := Path(folder, "400_classes.npz"))
        compare("400 classes", [path], pythons.old, "phmm", "0.1.0")
if pythons.aeon:
    archive = sorted(data_home().glob("archive/*.npz"))
    univariate = [path for path in archive if np.load(path)["frames"].shape[1] == 1]
    compare("univariate archive", univariate, pythons.aeon, "minirocket", "MiniRocket")
