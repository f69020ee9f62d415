"""
A motif in strings of DNA
=========================

Made-up strings of unequal length hold one of two motifs, somewhere among random bases. The strings
go in as they are, and the evidence shows where the motif lies.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split

from sk_hidden import PHMMClassifier
from sk_hidden.plotting import AlignmentDisplay, EvidenceDisplay

rng = np.random.default_rng(0)
motifs = {"promoter": "TTGACATATAAT", "enhancer": "GGGCGGCCAATC"}


def background():
    return "".join(rng.choice(list("ACGT"), rng.integers(8, 25)))


y = rng.choice(list(motifs), 400)
X = [background() + motifs[label] + background() for label in y]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

model = PHMMClassifier().fit(X_train, y_train)
print(f"Accuracy {model.score(X_test, y_test):.2f}")
print(f"The fit chose n_states={model.n_states_[0]} and lag={model.lag_[0]}")

figure, (top, bottom) = plt.subplots(2, figsize=(8, 4), height_ratios=[1, 2], layout="constrained")
AlignmentDisplay.from_estimator(model, X_test[0], ax=top)
EvidenceDisplay.from_estimator(model, X_test[0], ax=bottom)
plt.show()
