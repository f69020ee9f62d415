"""
The models compared
===================

Nine people each say a Japanese vowel, and the task is to name the speaker (Kudo, Toyama and
Shimbo). Every model is at its defaults. With 370 test sequences, the 95 % limits overlap: the
clear difference here is the time.
"""

from time import perf_counter

import matplotlib.pyplot as plt

import sk_hidden
from sk_hidden.datasets import load_japanese_vowels
from sk_hidden.metrics import accuracy_interval

X, y = load_japanese_vowels(split="train", return_X_y=True)
X_test, y_test = load_japanese_vowels(split="test", return_X_y=True)

results = {}
for name in ["PHMM", "HMM", "HCDM", "HCNN", "HCLP", "GMMHMM"]:
    model = getattr(sk_hidden, f"{name}Classifier")(random_state=0)
    model.fit(X[::15], y[::15])  # the first fit compiles, which shouldn't be timed
    start = perf_counter()
    predicted = model.fit(X, y).predict(X_test)
    seconds = perf_counter() - start
    accuracy, low, high = (100 * value for value in accuracy_interval(y_test, predicted))
    results[name] = accuracy, low, high, seconds
    print(f"{name:7} {accuracy:5.1f} % ({low:.1f} to {high:.1f}) in {seconds:.2f} s")

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3), sharey=True, layout="constrained")
for name, (accuracy, low, high, seconds) in results.items():
    left.errorbar(accuracy, name, xerr=[[accuracy - low], [high - accuracy]], fmt="o", color="C0")
    right.barh(name, seconds, color="C0")
left.set(xlabel="Test accuracy, %")
right.set(xlabel="Time to fit and predict, s")
left.invert_yaxis()
plt.show()
