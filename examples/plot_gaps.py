"""
Classifying through gaps
========================

One model is trained on complete recordings of the Japanese vowels. More and more of the test
values are then lost at random. Leaving them out is compared with two ways of filling them in.
"""

import matplotlib.pyplot as plt
import numpy as np

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import load_japanese_vowels
from sk_hidden.preprocessing import Interpolate

X, y = load_japanese_vowels(split="train", return_X_y=True)
X_test, y_test = load_japanese_vowels(split="test", return_X_y=True)
model, means = PHMMClassifier().fit(X, y), np.vstack(X).mean(axis=0)


def filled_with_means(sequences):
    return [np.where(np.isnan(x), means, x) for x in sequences]


treatments = {
    "left as NaN": lambda sequences: sequences,
    "interpolated": lambda sequences: filled_with_means(Interpolate().fit_transform(sequences)),
    "filled with the mean": filled_with_means,
}
rng, shares = np.random.default_rng(0), [0, 0.2, 0.4, 0.6, 0.8]
damaged = [[np.where(rng.random(x.shape) < s, np.nan, x) for x in X_test] for s in shares]
for name, treat in treatments.items():
    plt.plot(shares, [model.score(treat(gappy), y_test) for gappy in damaged], "o-", label=name)
plt.xlabel("Share of the values that are missing")
plt.ylabel("Accuracy")
plt.legend()
plt.show()
