"""
Deciding while a sequence arrives
=================================

:func:`~sk_hidden.stream` takes a fitted pipeline and gives the class probabilities after each
frame. The utterances are Kudo, Toyama and Shimbo's Japanese Vowels, and the class is the speaker.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier, stream
from sk_hidden.datasets import load_japanese_vowels
from sk_hidden.preprocessing import SequenceScaler

model = make_pipeline(SequenceScaler(), PHMMClassifier())
model.fit(*load_japanese_vowels(split="train", return_X_y=True))
X, y = load_japanese_vowels(split="test", return_X_y=True)

live = stream(model)
histories, finals = [], []
for utterance in X:
    live.reset()
    histories.append(np.array([live.update(frame) for frame in utterance]))
    finals.append(live.finish())
print("The same as predict_proba at the end:", np.allclose(finals, model.predict_proba(X)))

# %%
# On the left is the utterance whose true speaker gains most between the first frame and the
# last. On the right, how often the leader is right after so many frames.

truths = live.classes_.searchsorted(y)
gains = [so_far[-1, true] - so_far[0, true] for so_far, true in zip(histories, truths, strict=True)]
shown = np.argmax(gains)
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for place in np.argsort(-histories[shown].max(axis=0))[:3]:
    curve = histories[shown][:, place]
    left.plot(np.arange(len(curve)) + 1, curve, ".-", label=f"Speaker {live.classes_[place]}")
left.set(xlabel="Frames heard", ylabel="Probability", title=f"An utterance by speaker {y[shown]}")
left.legend()

counts = np.arange(1, 21)
leaders = np.array([so_far.argmax(axis=1).take(counts - 1, mode="clip") for so_far in histories])
right.plot(counts, 100 * (leaders == truths[:, None]).mean(axis=0), ".-")
right.set(xlabel="Frames heard", ylabel="Accuracy, %", title="All test utterances")
for ax in (left, right):
    ax.locator_params(axis="x", integer=True)
plt.show()
