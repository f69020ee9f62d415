"""
None of these
=============

``predict`` always names a class. To turn away sounds that belong to none, put a threshold on
``score_samples``, the best class's score per frame. Here the model learns the digits 0 to 6 of
the Free Spoken Digit Dataset (Zohar Jackson and contributors, CC BY-SA 4.0), and then also
hears 7, 8 and 9.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import RocCurveDisplay, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import load_fsdd
from sk_hidden.preprocessing import MFCC

fsdd = load_fsdd(Path(os.environ["SK_HIDDEN_DATA"], "fsdd"))
paths, is_known = np.array(fsdd.data), fsdd.target < 7
train, held_out = train_test_split(
    np.flatnonzero(is_known & ~fsdd.is_test), test_size=0.15, random_state=0
)

# %%
# Rejection needs models that fit their classes closely, hence the mixtures. With
# ``conditioning=0`` a frame is scored together with its past, not given it, so a sound earns
# nothing for merely being smooth.

classifier = PHMMClassifier(n_mix=4, covariance_type="full", conditioning=0, criterion="likelihood")
model = make_pipeline(MFCC(), classifier).fit(paths[train], fsdd.target[train])

# %%
# The threshold comes from known digits that training did not see. It is set to lose one in ten
# of them, and needs no example of an unknown sound.

threshold = np.quantile(model.score_samples(paths[held_out]), 0.1)
scores, known = model.score_samples(paths[fsdd.is_test]), is_known[fsdd.is_test]
print(f"Known digits accepted:    {np.mean(scores[known] >= threshold):.1%}")
print(f"Unknown digits rejected:  {np.mean(scores[~known] < threshold):.1%}")
print(f"Area under the ROC curve: {roc_auc_score(known, scores):.3f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
bins = np.histogram_bin_edges(scores, 30)
left.hist(scores[known], bins, alpha=0.7, label="Digits 0 to 6")
left.hist(scores[~known], bins, alpha=0.7, label="Digits 7 to 9, never heard")
left.axvline(threshold, color="black", linestyle="--", label="Threshold")
left.set(xlabel="score_samples", ylabel="Test recordings")
left.legend()
RocCurveDisplay.from_predictions(known, scores, name="score_samples", ax=right)
right.set(xlabel="Unknown digits accepted", ylabel="Known digits accepted")
plt.show()
