"""The public Viterbi, checks included, against hmmlearn's bare C++ kernel."""

from functools import partial

import numpy as np
from _common import report, timed
from hmmlearn import _hmmc

from sk_hidden.trellis import Graph, forward, viterbi

rng = np.random.default_rng(0)
chain = (np.eye(64) + np.eye(64, k=1)) / 2
for name, matrix in [
    ("8 dense", rng.dirichlet(np.ones(8), size=8)),
    ("64 dense", rng.dirichlet(np.ones(64), size=64)),
    ("64 in a chain", chain),
]:
    start = np.eye(len(matrix))[0]
    scores = rng.normal(size=(10_000, len(matrix)))
    graph = Graph.from_matrix(matrix, start)
    ours, paths = timed(partial(viterbi, scores, graph), 9)
    theirs, (_, path) = timed(partial(_hmmc.viterbi, start, matrix, scores), 9)
    report(f"Viterbi, {name}", ours, theirs, "hmmlearn", f"same path: {all(paths.nodes == path)}")
    ours, _ = timed(partial(forward, scores, graph))
    theirs, _ = timed(partial(_hmmc.forward_log, start, matrix, scores))
    report(f"forward, {name}", ours, theirs, "hmmlearn")
