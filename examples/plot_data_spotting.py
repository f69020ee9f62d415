"""
Spotting spoken digits in a stream
==================================

A classifier trained on clips of the digits 0 to 4 listens to a stream of noise in which those
digits and the other five are spoken. Recordings of the other five are its background. The
recordings are from the Free Spoken Digit Dataset (Zohar Jackson and contributors, CC BY-SA 4.0).
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import soundfile
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import load_fsdd
from sk_hidden.preprocessing import MFCC, Deltas
from sk_hidden.recognition import Spotter

RATE = 8000
folder = Path(os.environ["SK_HIDDEN_DATA"]) / "fsdd"
train, test = load_fsdd(folder, split="train"), load_fsdd(folder, split="test")
paths, digits = np.array(train.data[::2]), train.target[::2]
model = make_pipeline(MFCC(), Deltas(), PHMMClassifier())
model.fit(list(paths[digits < 5]), digits[digits < 5])
spotter = Spotter(model, background=list(paths[digits >= 5]))

# %%
# The stream arrives a tenth of a second at a time.

rng = np.random.default_rng(0)
parts, said = [rng.normal(0, 0.002, RATE)], []
for index in rng.choice(len(test.data), 12, replace=False):
    clip = soundfile.read(test.data[index])[0]
    said.append((test.target[index], (sum(map(len, parts)) + len(clip) / 2) / RATE))
    parts += [clip, rng.normal(0, 0.002, rng.integers(RATE // 2, RATE))]
samples = np.concatenate(parts)
chunks = np.array_split(samples, 10 * len(samples) // RATE)
events = [event for chunk in chunks for event in spotter.update(chunk)] + spotter.finish()

_, ax = plt.subplots(figsize=(9, 3), layout="constrained")
ax.plot(np.arange(len(samples)) / RATE, samples / np.abs(samples).max(), "gray", linewidth=0.5)
for digit, time in said:
    ax.text(time, 1.15, digit, ha="center", va="center", color="black" if digit < 5 else "gray")
for label, start, end, _ in events:
    ax.axvspan(start / 100, end / 100, color="C0", alpha=0.25)
    ax.text((start + end) / 200, -1.15, label, ha="center", va="center", color="C0")
ax.set_yticks([-1.15, 1.15], ["spotted", "said"])
ax.set(xlabel="Seconds", ylim=(-1.35, 1.35), title="Listening for the digits 0 to 4")
plt.show()
