"""
Which frames decided
====================

Each sequence holds one faint, slow bump at a random place, under noise. In one class the bump
rises slowly and falls quickly, and in the other it is the reverse. The hybrid finds the bump
without being told where it is, and can say which views and which frames it relied on.
"""

import matplotlib.pyplot as plt
import numpy as np

from sk_hidden import HybridClassifier
from sk_hidden.plotting import EvidenceDisplay

rng = np.random.default_rng(0)


def draw(label):
    x = rng.normal(size=rng.integers(200, 300))
    ramp = np.linspace(0, 2.5, 60)
    start = rng.integers(len(x) - len(ramp))
    x[start : start + len(ramp)] += ramp if label == "rising" else ramp[::-1]
    return x


y = np.array(["rising", "falling"] * 150)
X = [draw(label) for label in y]
model = HybridClassifier().fit(X[:100], y[:100])
print(f"The hybrid:     {model.score(X[100:], y[100:]):.0%}")
print(f"Its PHMM alone: {model.phmm_.score(X[100:], y[100:]):.0%}")

# %%
# The views that leave-one-out errors favoured:

weights = model.view_weights_
for source, statistic in sorted(weights, key=weights.get, reverse=True)[:5]:
    print(f"{weights[source, statistic]:4.0%}  {source}: {statistic}")

# %%
# The frames that decided one test sequence:

figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(8, 4), layout="constrained")
top.plot(X[100], linewidth=0.8)
EvidenceDisplay.from_estimator(model, X[100], ax=bottom)
plt.show()
