"""
Recognising connected gestures
==============================

Each recording holds several gestures, with or without a rest between them, and its transcript
says only which came in what order. The recogniser learns the gestures from that, and then finds
both the gestures and their times in a new recording.
"""

import matplotlib.pyplot as plt
import numpy as np

from sk_hidden import PHMMClassifier
from sk_hidden.recognition import ContinuousRecognizer

GESTURES = {
    "circle": lambda phase: [np.sin(2 * phase), 1 - np.cos(2 * phase)],
    "wave": lambda phase: [1.5 * np.sin(4 * phase), np.sin(phase)],
    "dip": lambda phase: [0 * phase, -2 * np.sin(phase)],
}
rng = np.random.default_rng(0)


def perform(names):
    parts = [np.zeros((15, 2))]
    for name in names:
        phase = np.linspace(0, np.pi, rng.integers(35, 60))
        parts += [np.column_stack(GESTURES[name](phase)), np.zeros((rng.choice([0, 20]), 2))]
    return rng.normal(np.concatenate([*parts, parts[0]]), 0.1)


transcripts = [rng.choice(list(GESTURES), rng.integers(1, 5)) for _ in range(80)]
X = [perform(names) for names in transcripts]
recognizer = ContinuousRecognizer(PHMMClassifier()).fit(X[:60], transcripts[:60])
print(f"Word accuracy on new recordings: {recognizer.score(X[60:], transcripts[60:]):.0%}")

# %%
# With no transcript, ``align`` gives the times of whatever it recognises.

recording = perform(["wave", "circle", "circle", "dip", "wave", "dip"])
_, ax = plt.subplots(figsize=(9, 3), layout="constrained")
for label, start, end in recognizer.align([recording])[0].words:
    color = f"C{list(GESTURES).index(label)}"
    ax.axvspan(start, end, facecolor=color, edgecolor="white", linewidth=2, alpha=0.25)
    ax.text((start + end) / 2, 2.45, label, ha="center")
for values, name, color in zip(recording.T, "xy", ["black", "gray"], strict=True):
    ax.plot(values, color=color, linewidth=1, label=name)
ax.set(xlabel="Frame", ylabel="Position", ylim=(-2.4, 2.9), title="Gestures found in a recording")
ax.legend(loc="lower left")
plt.show()
