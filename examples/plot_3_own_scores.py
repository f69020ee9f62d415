"""
Your own scores on the trellis
==============================

A classifier that sees one frame at a time flickers between labels. Its log probabilities are
frame scores like any others, and a graph in which states tend to last smooths them.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LogisticRegression

from sk_hidden.datasets import make_sequences
from sk_hidden.trellis import Graph, forward_backward, viterbi

data = make_sequences(
    2, n_classes=1, length=300, topology="ergodic", separation=1, return_X_y=False, random_state=3
)
(train, test), (train_states, test_states) = data.data, data.states
by_frame = LogisticRegression(class_weight="balanced").fit(train, train_states)
scores = by_frame.predict_log_proba(test)

graph = Graph.from_matrix(0.7 * np.eye(3) + 0.1)
paths = {
    "Truth": test_states,
    "Frame by frame": scores.argmax(axis=1),
    "Viterbi": viterbi(scores, graph).nodes,
    "Most probable state": forward_backward(scores, graph).states.argmax(axis=1),
}

# %%
figure, ax = plt.subplots(figsize=(9, 2.5), layout="constrained")
ax.imshow(list(paths.values()), aspect="auto", interpolation="nearest", cmap="viridis")
ax.hlines([0.5, 1.5, 2.5], -0.5, 299.5, color="white", linewidth=4)
names = [f"{name}, {np.mean(path == test_states):.0%}" for name, path in paths.items()]
ax.set(yticks=range(4), yticklabels=names, xlabel="Frame", title="The state of each frame")
plt.show()
