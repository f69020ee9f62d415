"""
Looking inside a model
======================

Two made-up gestures differ only in their middle: one swings out before it returns. The displays
show that the model has found this.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sk_hidden import HMMClassifier
from sk_hidden.plotting import (
    AlignmentDisplay,
    EvidenceDisplay,
    StateGraphDisplay,
    TrainingCurveDisplay,
)

rng = np.random.default_rng(0)
poses = {
    "lift": [(0, 0), (2, 0), (4, 0), (2, 0), (0, 0)],
    "swing": [(0, 0), (2, 0), (4, 1.5), (2, 0), (0, 0)],
}


def perform(gesture):
    path = np.repeat(poses[gesture], rng.integers(5, 20, size=5), axis=0)
    return pd.DataFrame(path + rng.normal(0, 0.4, path.shape), columns=["height", "reach"])


y = ["lift", "swing"] * 30
model = HMMClassifier(n_states=5, n_mix=1, topology="linear").fit(list(map(perform, y)), y)
new = perform("swing")

figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(8, 5.5), layout="constrained")
AlignmentDisplay.from_estimator(model, new, ax=top)
EvidenceDisplay.from_estimator(model, new, ax=bottom)

# %%
# Split by feature, the evidence lies in the reach.

EvidenceDisplay.from_estimator(model, new, by_feature=True)

# %%
# Each pose lasts 12 frames on average, so a state is left about one time in 12.

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 2.8), layout="constrained")
StateGraphDisplay.from_estimator(model, "swing", ax=left)
TrainingCurveDisplay.from_estimator(model, ax=right)
plt.show()
