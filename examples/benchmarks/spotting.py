"""Detections against false alarms an hour: FSDD's test clips spliced into noise and speech.

The other speech is spelled letters from AN4. That in the stream and that given as background
come from different speakers.
"""

import numpy as np
from _common import data_home, timed
from _spotting_streams import RATE, noise, read, spelled_utterances, splice, tally
from sklearn.pipeline import make_pipeline

from sk_hidden import PHMMClassifier
from sk_hidden.datasets import load_an4, load_fsdd
from sk_hidden.preprocessing import MFCC, Deltas
from sk_hidden.recognition import Spotter

train, test = (load_fsdd(data_home() / "fsdd", split=part) for part in ("train", "test"))
model = make_pipeline(MFCC(sample_rate=RATE), Deltas(), PHMMClassifier())
model.fit(train.data, train.target)

an4 = load_an4(data_home() / "an4")
speaker = dict(zip(an4.data, an4.groups, strict=True))
spelled = spelled_utterances(an4)
known = [path for path in spelled if speaker[path] in set(an4.groups[~an4.is_test][-180:])]
rng = np.random.default_rng(1)
background = [*map(read, known), *(noise(rng, 2) for _ in range(40))]
samples, truth = splice(test.data, test.target, sorted(set(spelled) - set(known)), seed=2)
hours = len(samples) / RATE / 3600
print(
    f"{len(truth)} digits in {hours:.2f} h; {sum(map(len, background)) / RATE:.0f} s of background"
)


def listen(spotter):
    seconds = np.array_split(samples, len(samples) // RATE)
    return [event for second in seconds for event in spotter.update(second)] + spotter.finish()


for name, recordings in {"no recordings": None, "with background": background}.items():
    spotter = Spotter(model, recordings)
    default = spotter.threshold_
    seconds, events = timed(lambda spotter=spotter: listen(spotter), repeats=1)
    hits, false_alarms = tally(events, truth)
    print(f"{name}: {3600 * hours / seconds:.0f}x real time; default threshold {default:.0f}")
    for least in default * np.array([1, 1.5, 2]):
        print(
            f"  score >= {least:3.0f}: {(hits >= least).sum() / len(truth):6.1%} detected, "
            f"{(false_alarms >= least).sum() / hours:5.1f} false alarms an hour"
        )
