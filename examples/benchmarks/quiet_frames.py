"""The hidden-control paper's two cures for noisy cepstra in quiet frames (§4.4), on FSDD."""

from _common import data_home
from sklearn.pipeline import make_pipeline

from sk_hidden import HCLPClassifier, HCNNClassifier
from sk_hidden.datasets import load_fsdd
from sk_hidden.preprocessing import MFCC, Deltas

train, test = (load_fsdd(data_home() / "fsdd", split=part) for part in ("train", "test"))
paths, digits = train.data[::3], train.target[::3]
for output in ("cepstrum", "filterbank"):
    mfcc = MFCC(8, output=output, n_filters=16, frame_length=0.032, frame_step=0.016)
    front_end = make_pipeline(mfcc, Deltas())
    X_train, X_test = front_end.fit_transform(paths), front_end.transform(test.data)
    for name, model in [
        ("HCLP, paper", HCLPClassifier.paper()),
        ("HCLP, default", HCLPClassifier()),
        ("HCNN, paper", HCNNClassifier.paper(random_state=0)),
        ("HCNN, default", HCNNClassifier(random_state=0)),
    ]:
        plain, weighted = (
            model.set_params(energy_feature=column).fit(X_train, digits).score(X_test, test.target)
            for column in (None, 0)
        )
        print(
            f"{name:<14} {output:<11} {plain:6.1%}   weighted by energy {weighted:6.1%}", flush=True
        )
