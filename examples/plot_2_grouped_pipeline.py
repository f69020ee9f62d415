"""
A pipeline under grouped cross-validation
=========================================

Each of six simulated people makes the same gestures, through a sensor that adds an offset of their
own. Shuffled folds let a model learn the offsets, and promise too much. Folds that hold a person
out show it, and show that centring each sequence mends it.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from sk_hidden import HMMClassifier
from sk_hidden.datasets import make_sequences
from sk_hidden.preprocessing import SequenceScaler

X, y = make_sequences(480, n_classes=4, n_features=6, separation=0.8, random_state=0)
people = np.arange(480) // 80
offsets = np.random.default_rng(0).normal(scale=2.5, size=(6, 6))
X = [x + offsets[person] for x, person in zip(X, people, strict=True)]

plain = HMMClassifier(n_states=3, n_mix=6, covariance_type="diag")
centred = make_pipeline(SequenceScaler(per_sequence=True, with_std=False), plain)
shuffled = KFold(6, shuffle=True, random_state=0)
scores = {
    "Shuffled folds": cross_val_score(plain, X, y, cv=shuffled),
    "A new person": cross_val_score(plain, X, y, groups=people, cv=GroupKFold(6)),
    "A new person, centred": cross_val_score(centred, X, y, groups=people, cv=GroupKFold(6)),
}

# %%
figure, ax = plt.subplots(figsize=(7, 2.5), layout="constrained")
for name, folds in scores.items():
    ax.plot(100 * folds, [name] * len(folds), "o", color="C0", alpha=0.5)
ax.set(xlabel="Accuracy of each fold, %", ylim=(2.5, -0.5))
plt.show()
