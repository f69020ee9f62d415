"""
A structure for each class
==========================

Ten classes each echo themselves after their own lag. No common lag suits them all, so a
genetic search picks one for each class, by the weighted likelihood ratio.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, train_test_split

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import make_sequences
from sk_hidden.model_selection import GeneticStructureSearchCV, wlrm_score

LAGS = list(range(1, 11))
planted = np.random.default_rng(0).permutation(LAGS)
X, y = make_sequences(
    600, n_classes=10, n_states=1, separation=0.2, lag=planted, correlation=0.4, random_state=0
)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
model = PHMMClassifier(n_states=1, n_mix=1, conditioning=1.0, criterion="likelihood")

search = GeneticStructureSearchCV(model, {"lag": LAGS}, cv=2, random_state=0).fit(X_train, y_train)
common = GridSearchCV(model, {"lag": LAGS}, cv=2).fit(X_train, y_train)
print(f"Test accuracy with a common lag: {common.score(X_test, y_test):.1%}")
print(f"Test accuracy with a lag each:   {search.score(X_test, y_test):.1%}")

# %%
# The structure that each class chose
# -----------------------------------

figure, axes = plt.subplots(figsize=(7, 3), layout="constrained")
axes.plot(planted, "o", markersize=13, fillstyle="none", label="Planted")
axes.plot(list(search.best_params_["lag"].values()), "o", label="Chosen")
axes.axhline(common.best_params_["lag"], color="0.4", linestyle="--", label="GridSearchCV")
axes.set(xlabel="Class", ylabel="Lag", xticks=search.classes_, ylim=(0.3, 10.7))
figure.legend(loc="outside right upper", frameon=False)

# %%
# The weighting curve
# -------------------
# A sequence adds its margin over the best rival, levelled off at ``a`` above and ``b`` below.

print("The automatic limits: a = {:.1f}, b = {:.1f}".format(*search.saturation_))
saturations = [(1, 1), (2, 8), (70, 70)]
margins = np.linspace(-12, 12, 101)
figure, axes = plt.subplots(figsize=(7, 3.5), layout="constrained")
for (a, b), style in zip(saturations, ["-", "--", ":"], strict=True):
    values = [wlrm_score([0], [[d, 0]], labels=[0, 1], saturation=(a, b)) for d in margins]
    axes.plot(margins, values, style, label=f"a = {a}, b = {b}")
axes.set(xlabel="Margin of the true class, in nats", ylabel="Weighted likelihood ratio")
axes.legend(frameon=False)

# %%
# Fitness and accuracy by generation
# ----------------------------------
# Each curve is the mean of five seeds. Fitness has other units under each weighting, so it is
# shown as the share of the whole climb. The accuracy is that on the held-out folds.

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for (a, b), style in zip(saturations, ["-", "--", ":"], strict=True):
    trial = clone(search).set_params(saturation=(a, b), n_generations=40, refit=False)
    runs = [trial.set_params(random_state=seed).fit(X_train, y_train).history_ for seed in range(5)]
    fitness = np.mean([run["best_fitness"] for run in runs], axis=0)
    left.plot((fitness - fitness[0]) / np.ptp(fitness), style, label=f"a = {a}, b = {b}")
    right.plot(100 * np.mean([run["accuracy"] for run in runs], axis=0), style)
right.axhline(100 * search.cv_results_["accuracy"].max(), color="0.4", linewidth=1)
right.text(
    40, 100 * search.cv_results_["accuracy"].max(), "Best common lag", ha="right", va="bottom"
)
left.set(xlabel="Generation", ylabel="Best fitness, as a share of its rise")
right.set(xlabel="Generation", ylabel="Accuracy, %")
left.legend(frameon=False)
plt.show()
