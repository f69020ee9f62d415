"""HiddenMarkovModel against published fits, and beside hmmlearn."""

import logging
import time
import tracemalloc

import numpy as np
import pandas as pd
from _common import data_home, report
from _regimes import draw_series, draw_states
from hmmlearn.hmm import GaussianHMM
from threadpoolctl import threadpool_limits

from sk_hidden import HiddenMarkovModel

IMPLEMENTATIONS = ("log", "scaling")  # hmmlearn's default, and its faster one


def timed(call, *arguments):
    start = time.process_time()
    result = call(*arguments)
    return time.process_time() - start, result


def published():
    quakes = pd.read_csv(data_home() / "regimes/earthquakes.csv")["count"]
    speed = pd.read_csv(data_home() / "regimes/speed.csv")["rt"]
    for name, x, n_states, emissions, expected in [
        ("earthquakes", quakes, 2, "poisson", -341.8787),
        ("earthquakes", quakes, 3, "poisson", -328.5275),
        ("speed", speed, 2, "gaussian", -88.73),
    ]:
        found = HiddenMarkovModel(n_states, emissions=emissions).fit(x).log_likelihood(x)
        print(f"{name}, {n_states} states: {found:.4f}, published {expected}")


def best_of_ten(x, n_states, implementation):
    scores = []
    for seed in range(10):
        peer = GaussianHMM(
            n_states, "full", n_iter=200, random_state=seed, implementation=implementation
        )
        try:
            scores.append(peer.fit(x).score(x))
        except ValueError:  # a covariance collapsed
            continue
    return max(scores)


def varied_series():
    series = [draw_series(seed) for seed in range(20)]
    HiddenMarkovModel(series[0][1]).fit(series[0][0])  # loads the kernels
    fits = [timed(HiddenMarkovModel(n_states).fit, x) for x, n_states in series]
    ours = np.array([seconds for seconds, _ in fits])
    scores = [model.log_likelihood(x) for (_, model), (x, _) in zip(fits, series, strict=True)]
    for implementation in IMPLEMENTATIONS:
        theirs, best = np.transpose([timed(best_of_ten, *one, implementation) for one in series])
        leads, ratios = scores - best, theirs / ours
        note = (
            f"{ratios.min():.0f}x at least; leads of {leads.min():.2f} to {leads.max():.0f} nats, "
            f"{(leads > 1).sum()} over one"
        )
        report("20 series, against ten seeds", ours.sum(), theirs.sum(), implementation, note)


def million_frames():
    rng = np.random.default_rng(0)
    x = rng.normal(rng.normal(0, 2, (4, 3))[draw_states(rng, 4, 10**6, stay=0.98)])
    model = HiddenMarkovModel(4, n_init=1)
    model.fit(x[:100_000])
    tracemalloc.start()
    model.fit(x)
    print(f"A million frames: peak of {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()
    ours, _ = timed(model.fit, x)
    for implementation in IMPLEMENTATIONS:
        peer = GaussianHMM(4, "full", n_iter=10, random_state=0, implementation=implementation)
        theirs, _ = timed(peer.fit, x)
        note = f"lead of {model.log_likelihood(x) - peer.score(x):.1f} nats"
        report("A million frames, one start", ours, theirs, implementation, note)


if __name__ == "__main__":
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    with threadpool_limits(1):
        published()
        varied_series()
        million_frames()
