"""FSDD with each speaker held out in turn."""

from _common import data_home
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import load_fsdd
from sk_hidden.preprocessing import MFCC, Deltas, normalize_by_group

fsdd = load_fsdd(data_home() / "fsdd")
frames = Deltas().fit_transform(MFCC(9).fit_transform(fsdd.data))
model = PHMMClassifier(
    13, n_mix=1, covariance_type="full", lag=4, conditioning=0, max_iter=4, tol=0
)
for name, X in [("By speaker", normalize_by_group(frames, fsdd.groups)), ("None", frames)]:
    scores = cross_val_score(model, X, fsdd.target, groups=fsdd.groups, cv=LeaveOneGroupOut())
    print(
        f"Normalisation: {name:<10} {scores.mean():.1%}   each speaker: {(100 * scores).round(1)}"
    )
