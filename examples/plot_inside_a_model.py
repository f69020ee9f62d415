"""
Looking inside a model
======================

Nine people each say the vowels /ae/, and a model of each names the speaker. The displays show how
it cuts one utterance into states, and which frames and which cepstral coefficients gave it away.
"""

import matplotlib.pyplot as plt

from sk_hidden import HMMClassifier
from sk_hidden.datasets import load_japanese_vowels
from sk_hidden.plotting import (
    AlignmentDisplay,
    EvidenceDisplay,
    StateGraphDisplay,
    TrainingCurveDisplay,
)

model = HMMClassifier(n_states=4).fit(*load_japanese_vowels(split="train", return_X_y=True))
X, y = load_japanese_vowels(split="test", return_X_y=True)
utterance, speaker = X[0], y[0]

figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(8, 5.5), layout="constrained")
AlignmentDisplay.from_estimator(model, utterance, ax=top)
EvidenceDisplay.from_estimator(model, utterance, ax=bottom)

# %%
# The same evidence, split by feature:

EvidenceDisplay.from_estimator(model, utterance, by_feature=True)

# %%
# The speaker's chain of states, and how training went:

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 2.8), layout="constrained")
StateGraphDisplay.from_estimator(model, speaker, ax=left)
TrainingCurveDisplay.from_estimator(model, ax=right)
plt.show()
