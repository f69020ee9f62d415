"""
The hidden-control paper, repeated
==================================

Tattersall, Lee and Smyth compared an HMM with three :doc:`hidden-control models
</hidden_control>` on spoken letters. Their corpus is not public, so this uses letters cut from
CMU's AN4, with the paper's 17 features and no speaker in both parts. The letters' boundaries are
model-labelled. Limits are two standard deviations, as in the paper.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from sk_hidden import HCDMClassifier, HCLPClassifier, HCNNClassifier, HMMClassifier, split_sequences
from sk_hidden.metrics import accuracy_interval, mcnemar_test

letters = np.load(Path(os.environ["SK_HIDDEN_DATA"], "sequences", "an4_letters.npz"))
X = np.fromiter(split_sequences(letters["frames"], letters["lengths"]), dtype=object)
y, is_test = letters["labels"], letters["is_test"]


def run(model, used):
    """Fit to the training part of these letters; return the predictions for all of them."""
    model.set_params(random_state=0).fit(X[used & ~is_test], y[used & ~is_test])
    return model.predict(X[used])


def accuracies(predicted, used):
    """Return the training and the test accuracy in per cent, each with its limits."""
    parts = ~is_test[used], is_test[used]
    return [
        100 * np.array(accuracy_interval(y[used][part], predicted[part], method="two-sigma"))
        for part in parts
    ]


def as_text(accuracy, low, high):
    return f"{accuracy:5.1f} ± {max(accuracy - low, high - accuracy):3.1f}"


# %%
# The paper's two comparisons
# ---------------------------
# Each row has a model at the paper's setting, and the paper's training and test accuracy. The
# last column is the same model at its defaults.

everything, abc = np.ones(len(y), dtype=bool), np.isin(y, np.unique(y)[:3])
comparisons = {
    "All 26 letters": (
        everything,
        {
            "HMM": (HMMClassifier.paper(), 94.0, 84.5),
            "HCNN": (HCNNClassifier.paper(), 38.2, 34.7),
            "HCLP": (HCLPClassifier.paper(), 14.7, 14.3),
            "HCLP, order 4": (HCLPClassifier.paper(order=4), np.nan, 9.4),
        },
    ),
    "A, B and C": (
        abc,
        {
            "HMM": (HMMClassifier.paper(), 94.4, 93.3),
            "HCDM": (HCDMClassifier.paper(), 87.6, 85.5),
            "HCNN": (HCNNClassifier.paper(), 66.2, 63.8),
        },
    ),
}

predictions, bars = {}, {title: {} for title in comparisons}
for title, (used, rows) in comparisons.items():
    print(f"\n{title:<16}{'the paper':^14}{'its setting here':^26}{'our defaults':^26}")
    print(f"{'':<16}{'train':>7}{'test':>7}" + f"{'train':>13}{'test':>13}" * 2)
    for name, (model, *published) in rows.items():
        settings = {"paper": model} if "order" in name else {"paper": model, "ours": type(model)()}
        found = []
        for setting, candidate in settings.items():
            predictions[title, name, setting] = run(candidate, used)
            found += accuracies(predictions[title, name, setting], used)
        bars[title][name] = published[1], found[1::2]
        quoted = "".join(f"{figure:7.1f}" for figure in published).replace("nan", "  -")
        print(f"{name:<16}{quoted}" + "".join(f"{as_text(*limits):>13}" for limits in found))

# %%
# The paper ran its HCDM on three letters only. Here are all 26, at our defaults.

training, test = accuracies(run(HCDMClassifier(), everything), everything)
print(f"HCDM   train {as_text(*training)}   test {as_text(*test)}")

# %%
# Does the HCNN use its past?
# ---------------------------
# The paper suspects that the network ignores the past frames, and only looks up a mean for each
# state. If so, it would do as well with the past blanked, which is ``order=0``. McNemar's test
# says whether the difference is more than luck.

for setting, blanked in {
    "paper": HCNNClassifier.paper(order=0),
    "ours": HCNNClassifier(order=0),
}.items():
    with_past, without = predictions["All 26 letters", "HCNN", setting], run(blanked, everything)
    test = mcnemar_test(y[is_test], with_past[is_test], without[is_test])
    seeing, blind = (as_text(*accuracies(p, everything)[1]) for p in (with_past, without))
    print(f"{setting:<6} with its past {seeing}   blanked {blind}   p = {test.pvalue:.2g}")

# %%
# The test figures side by side
# -----------------------------

figure, axes = plt.subplots(
    1, 2, figsize=(9, 4), sharey=True, width_ratios=[4, 3], layout="constrained"
)
for ax, (title, rows) in zip(axes, bars.items(), strict=True):
    for place, (published, found) in enumerate(rows.values()):
        ax.bar(place - 0.27, published, 0.27, color="0.7")
        for step, (accuracy, low, high) in enumerate(found):
            limits = [[accuracy - low], [high - accuracy]]
            ax.bar(place + 0.27 * step, accuracy, 0.27, yerr=limits, color=f"C{step}")
    ax.set(title=title, xticks=range(len(rows)), xticklabels=list(rows))
axes[0].set(ylabel="Test accuracy, %", ylim=(0, 102))
names = ["The paper, on its corpus", "The paper's setting, on AN4", "Our defaults, on AN4"]
figure.legend(axes[0].patches[:3], names, loc="outside lower center", ncols=3)
plt.show()
