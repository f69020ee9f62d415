"""
From a sensor log to labels
===========================

A made-up log holds six people's activities, one after another, with lost readings. It is cut
into windows, and each person is classified by a model of the others.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import from_dataframe
from sk_hidden.preprocessing import Deltas, Interpolate

rng = np.random.default_rng(0)
activity = np.repeat(["stand", "walk", "run"], 400)
seconds = np.arange(len(activity)) / 25


def record(person):
    hertz = np.repeat([0, 1.5, 2.5], 400) * rng.uniform(0.9, 1.1)
    swing = np.repeat([0, 1.0, 1.3], 400) * np.sin(2 * np.pi * hertz * seconds)
    reading = swing + rng.normal(0, 0.3, len(seconds))
    reading[rng.random(len(seconds)) < 0.05] = np.nan
    return pd.DataFrame({"person": person, "seconds": seconds, "activity": activity, "z": reading})


log = pd.concat(map(record, range(6)), ignore_index=True)
X, y, people = from_dataframe(log, "person", time="seconds", label="activity", window=50)
model = make_pipeline(Interpolate(), Deltas(), PHMMClassifier())
predicted = cross_val_predict(model, X, y, groups=people, cv=LeaveOneGroupOut())

figure, (left, right) = plt.subplots(
    1, 2, figsize=(10, 3.5), width_ratios=[2, 1], layout="constrained"
)
for name, rows in log[log["person"] == 0].groupby("activity", sort=False):
    left.plot(rows["seconds"], rows["z"], linewidth=0.7, label=name)
left.set(xlabel="Seconds", ylabel="z", title="One person's log")
left.legend()
ConfusionMatrixDisplay.from_predictions(y, predicted, cmap="Blues", colorbar=False, ax=right)
right.set_title("Windows of two seconds")
plt.show()
