"""What held-out scores do for ``PHMMClassifier()``: probabilities, topology and the criterion."""

import numpy as np
from _common import MORE, PANEL, data_home, load_split
from sklearn.metrics import log_loss

from sk_hidden import PHMMClassifier

ARCHIVE = sorted(path.stem for path in (data_home() / "archive").glob("*.npz"))


def measure(split, **parameters):
    """Return the error in percent, the log loss, and the log loss of the prior alone."""
    model = PHMMClassifier(**parameters).fit(split.X_train, split.y_train)
    found = model.predict_proba(split.X_test)
    prior = np.tile(model.class_prior_, (len(found), 1))
    error = 100 * np.mean(model.classes_[found.argmax(axis=1)] != split.y_test)
    return error, *(log_loss(split.y_test, p, labels=model.classes_) for p in (found, prior))


for title, names, variants in [
    ("panel", PANEL, [{"criterion": "likelihood"}]),
    ("more", MORE, []),
    ("archive", ARCHIVE, [{"topology": "linear"}, {"topology": "ergodic"}]),
]:
    print(f"{title}: error, log loss, the prior's log loss, then the errors with {variants}")
    rows = []
    for name in names:
        split = load_split(name)
        rows.append([*measure(split), *(measure(split, **variant)[0] for variant in variants)])
        print(f"  {name:<30}", *(f"{value:7.3f}" for value in rows[-1]), flush=True)
    print(f"  {'mean':<30}", *(f"{value:7.3f}" for value in np.mean(rows, axis=0)))
    if len(variants) > 1:
        print(f"  mean of the better variant: {np.array(rows)[:, 3:].min(axis=1).mean():.3f}")
