"""The hidden-control models at their defaults: test accuracy and time on every data set."""

from functools import partial

from _common import MORE, PANEL, load_split, timed

from sk_hidden import HCDMClassifier, HCLPClassifier, HCNNClassifier
from sk_hidden.datasets import make_sequences

MODELS = [Model(random_state=0) for Model in (HCLPClassifier, HCNNClassifier, HCDMClassifier)]
for model in MODELS:
    model.fit(*make_sequences(10, random_state=0))  # loads the kernels

print(" " * 24 + "".join(f"{type(m).__name__[:4] + ' %':>10}   fit s  predict s" for m in MODELS))
for name in (*PANEL, *MORE):
    split, row = load_split(name), f"{name:<24}"
    for model in MODELS:
        fit, _ = timed(partial(model.fit, split.X_train, split.y_train), repeats=1)
        predict, accuracy = timed(partial(model.score, split.X_test, split.y_test), repeats=1)
        row += f"{100 * accuracy:10.1f}{fit:8.2f}{predict:11.3f}"
    print(row, flush=True)
