"""
Finding regimes in one series
=============================

A made-up pump idles, runs or surges, and its flow meter sometimes drops out. With no labels, a
model finds the three regimes, flags a stretch that fits none, and forecasts the flow.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sk_hidden import HiddenMarkovModel
from sk_hidden.plotting import AlignmentDisplay, ForecastDisplay, StateGraphDisplay

pump = HiddenMarkovModel.from_parameters(
    transition_matrix=[[0.97, 0.03, 0.0], [0.02, 0.96, 0.02], [0.0, 0.1, 0.9]],
    means=[2, 20, 32],
    covariances=[1, 4, 16],
)
flow = pd.DataFrame(pump.sample(3000, random_state=0)[0], columns=["flow"])
flow = flow.mask(np.random.default_rng(0).random(flow.shape) < 0.05)
history, today = flow[:2600], flow[2600:].copy()

model = HiddenMarkovModel().fit(history)
print(f"{model.n_states_} states, with mean flows of {model.means_.ravel().round(1)}")
StateGraphDisplay.from_estimator(model)

# %%
# For a dozen frames the valve sticks half open. The flow is within its usual range, but no regime
# explains it.

today.iloc[250:262] = 10.0
figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(8, 5), layout="constrained")
AlignmentDisplay.from_estimator(model, today, ax=top)
bottom.plot(model.frame_scores(today), linewidth=1)
bottom.set(xlabel="Frame", ylabel="Log density, given the past")

# %%
# The band widens as the regime becomes uncertain.

ForecastDisplay.from_estimator(model, today, 40)
plt.show()
