"""FSDD with each speaker held out in turn."""

from _common import data_home
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import load_fsdd
from sk_hidden.preprocessing import MFCC, Deltas, TrimSilence, normalize_by_group

fsdd = load_fsdd(data_home() / "fsdd")
frames = make_pipeline(MFCC(10, fmin=100, fmax=3800), TrimSilence(), Deltas()).fit_transform(
    fsdd.data
)
model = PHMMClassifier(
    13,
    n_mix=1,
    covariance_type="full",
    lag=4,
    conditioning=0,
    reg_covar=0.05,
    criterion="likelihood",
    max_iter=3,
    tol=0,
)
for name, X in [("by speaker", normalize_by_group(frames, fsdd.groups)), ("not at all", frames)]:
    scores = cross_val_score(model, X, fsdd.target, groups=fsdd.groups, cv=LeaveOneGroupOut())
    print(f"Normalised {name}: {scores.mean():.1%}   each speaker: {(100 * scores).round(1)}")
