"""
From WAV files to labels
========================

A stock pipeline reads the files of the Free Spoken Digit Dataset (Zohar Jackson and
contributors, CC BY-SA 4.0) and names the digit in each.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import load_fsdd
from sk_hidden.plotting import AlignmentDisplay, EvidenceDisplay
from sk_hidden.preprocessing import MFCC, Deltas

folder = Path(os.environ["SK_HIDDEN_DATA"], "fsdd")
train, test = load_fsdd(folder, split="train"), load_fsdd(folder, split="test")
model = make_pipeline(MFCC(), Deltas(), PHMMClassifier()).fit(train.data, train.target)
print(f"Test accuracy: {model.score(test.data, test.target):.1%}")

# %%
# "Nine" and "five" share their vowel, so most of what tells them apart lies at the start.

nine = test.data[test.target.tolist().index(9)]
figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(8, 6), layout="constrained")
AlignmentDisplay.from_estimator(model, nine, ax=top)
EvidenceDisplay.from_estimator(model, nine, labels=(9, 5), ax=bottom)
plt.show()
