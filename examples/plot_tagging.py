"""
Labelling every frame
=====================

A made-up wrist sensor records resting, walking and running. The activities differ in how the signal
swings, which no single frame shows, and only half of each training recording has labels.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sk_hidden import SequenceTagger
from sk_hidden.metrics import permutation_importance
from sk_hidden.plotting import TaggingDisplay

rng = np.random.default_rng(0)
ACTIVITIES = np.array(["rest", "walk", "run"], dtype=object)


def record():
    activity = rng.integers(3, size=16).repeat(rng.integers(40, 160, size=16))
    swing = np.array([0.0, 1.0, 1.3])[activity] * np.sin((0.4 * activity).cumsum())
    drift = rng.normal(0, 0.05, len(activity)).cumsum()
    frames = pd.DataFrame({"swing": rng.normal(swing, 0.7), "temperature": 31 + drift})
    return frames, ACTIVITIES[activity]


X, y = map(list, zip(*(record() for _ in range(10)), strict=True))
for labels in y[:7]:
    labels[len(labels) // 2 :] = None

tagger = SequenceTagger().fit(X[:7], y[:7])
print(f"Context of {tagger.context_} frames; accuracy {tagger.score(X[7:], y[7:]):.3f}")
TaggingDisplay.from_estimator(tagger, X[7], y[7])
plt.show()

# %%
# Accuracy falls only when the swing is taken from another recording.

found = permutation_importance(tagger, X[7:], y[7:], random_state=0)
print(pd.Series(found.importances_mean, found.feature_names).round(3))
