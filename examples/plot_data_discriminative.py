"""
Discriminative training on spoken letters
=========================================

Maximum likelihood fits each letter by itself. ``criterion="wlrm"`` then moves the models apart
where they compete, which for letters is mostly among those that rhyme.

The recordings are CMU's AN4 database, cut at model-labelled letter boundaries. The test speakers
are not among the training speakers.
"""

import os
from collections import Counter
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from sk_hidden import PHMMClassifier, split_sequences
from sk_hidden.metrics import accuracy_interval, mcnemar_test

data = np.load(Path(os.environ["SK_HIDDEN_DATA"]) / "sequences" / "an4_letters.npz")
X = np.fromiter(split_sequences(data["frames"], data["lengths"]), dtype=object)
y, test = data["labels"], data["is_test"]

predictions = {
    criterion: PHMMClassifier(criterion=criterion).fit(X[~test], y[~test]).predict(X[test])
    for criterion in ("likelihood", "wlrm")
}
for criterion, predicted in predictions.items():
    print(
        "{:>10}: {:.1%} ({:.1%} to {:.1%})".format(
            criterion, *accuracy_interval(y[test], predicted)
        )
    )
print(mcnemar_test(y[test], *predictions.values()))

# %%
# The pairs of letters that are confused most
# -------------------------------------------

errors = {
    criterion: Counter(
        "–".join(sorted(pair))
        for pair in zip(y[test], predicted, strict=True)
        if pair[0] != pair[1]
    )
    for criterion, predicted in predictions.items()
}
pairs = [pair for pair, _ in (errors["likelihood"] + errors["wlrm"]).most_common(12)]
figure, axes = plt.subplots(figsize=(8, 3.5), layout="constrained")
for side, (criterion, counts) in zip((-0.2, 0.2), errors.items(), strict=True):
    label = f"{criterion}: {counts.total()} errors in all"
    axes.bar(np.arange(len(pairs)) + side, [counts[pair] for pair in pairs], 0.4, label=label)
axes.set_xticks(range(len(pairs)), pairs)
axes.set(ylabel="Test errors")
axes.locator_params(axis="y", integer=True)
axes.legend(frameon=False)
plt.show()
