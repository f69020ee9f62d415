"""
Your own scores on the trellis
==============================

A classifier that sees one frame at a time flickers between labels. Its log probabilities are frame
scores like any others, and a graph in which states tend to last smooths them. Here, utterances of
the Japanese vowels are joined end to end, and the task is to say who is speaking.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LogisticRegression

from sk_hidden.datasets import load_japanese_vowels
from sk_hidden.trellis import Graph, forward_backward, viterbi


def joined(split, n_utterances):
    """Return the frames of some utterances in a random order, and each frame's speaker."""
    X, y = load_japanese_vowels(split=split, return_X_y=True)
    chosen = np.random.default_rng(0).permutation(len(X))[:n_utterances]
    return np.vstack([X[i] for i in chosen]), np.repeat(y[chosen] - 1, [len(X[i]) for i in chosen])


by_frame = LogisticRegression().fit(*joined("train", 270))
frames, speakers = joined("test", 80)
scores = by_frame.predict_log_proba(frames)

graph = Graph.from_matrix(0.91 * np.eye(9) + 0.01)
paths = {
    "Truth": speakers,
    "Frame by frame": scores.argmax(axis=1),
    "Viterbi": viterbi(scores, graph).nodes,
    "Most probable state": forward_backward(scores, graph).states.argmax(axis=1),
}

# %%
figure, ax = plt.subplots(figsize=(9, 2.5), layout="constrained")
ax.imshow(list(paths.values()), aspect="auto", interpolation="nearest", cmap="tab10")
ax.hlines([0.5, 1.5, 2.5], -0.5, len(scores) - 0.5, color="white", linewidth=4)
names = [f"{name}, {np.mean(path == speakers):.0%}" for name, path in paths.items()]
ax.set(yticks=range(4), yticklabels=names, xlabel="Frame", title="The speaker of each frame")
plt.show()
