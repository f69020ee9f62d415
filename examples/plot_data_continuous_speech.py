"""
Recognising continuous speech
=============================

Demisyllable models are trained on half of Carnegie Mellon University's AN4 corpus, from its audio
and transcripts alone. They then recognise new speakers, and say when each word and phone began.
"""

import os
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import load_an4
from sk_hidden.preprocessing import MFCC, Deltas, normalize_by_group
from sk_hidden.recognition import ContinuousRecognizer, Lexicon

folder = Path(os.environ["SK_HIDDEN_DATA"]) / "an4"
train, test = load_an4(folder, split="train"), load_an4(folder, split="test")
front_end = make_pipeline(MFCC(), Deltas(order=2))
X_train = normalize_by_group(front_end.fit_transform(train.data[::2]), train.groups[::2])
X_test = normalize_by_group(front_end.transform(test.data), test.groups)

recognizer = ContinuousRecognizer(
    PHMMClassifier(),
    Lexicon.from_file(train.lexicon),
    language_model=3,
).fit(X_train, train.target[::2])
print(f"Word accuracy: {recognizer.score(X_test, test.target):.1%}")

# %%
# The search keeps the sentences that came close, and from them, a confidence for each word.

for heard, score in recognizer.predict_n_best(X_test[1:2], n_best=3)[0]:
    print(f"{score:7.1f}", *heard)
print(recognizer.predict_confidence(X_test[1:2])[0].round(2))

# %%
# A phone begins with its on-glide, whose name ends in the phone's: ``"R-AH"`` leads into ``"AH"``.

words, units = recognizer.align(X_test[:1], test.target[:1])[0]
spectrum = MFCC(output="filterbank", energy=False, n_filters=40).fit_transform(test.data[:1])[0]
_, ax = plt.subplots(figsize=(10, 3.5), layout="constrained")
ax.imshow(spectrum.T, origin="lower", aspect="auto", cmap="Greys")
for label, start, end in words:
    ax.axvspan(start, end, 0.92, 1, facecolor="lightblue", edgecolor="white")
    ax.text((start + end) / 2, 45, label, ha="center", va="center")
for label, start, _ in units:
    if "-" in label:
        ax.vlines(start, 0, 43, color="C1", linewidth=0.6)
        ax.text(start + 1, 41, label.split("-")[1], fontsize=7, va="center")
ax.set(xlabel="Frame (10 ms)", ylabel="Mel filter", ylim=(0, 47))
ax.set_title("A transcript aligned with its recording")
plt.show()
