"""The recursions on any graph, on bare arrays.

Throughout, ``scores`` is (n_frames, n_columns), and sequence ``i`` is its rows
``offsets[i]:offsets[i + 1]``. ``arc_scores`` has no rows, one row for all frames, or a row
for each frame, which weighs the arcs that enter that frame.

The forward pass is Viterbi plus a count. A node's forward value is held as
``count * exp(best)``, where ``best`` is the score of the best path into it and ``count >= 1``
says how many such paths all of them are worth. Each node has its own scale, so nothing
underflows, and ``best`` never waits for an ``exp``, so those are taken many frames at once.
"""

import numpy as np

from .._utils.jit import inner_loop, kernel
from .._utils.typing import Floats, Integers
from .._utils.vectorized import exp, log
from ._dense import Index, viterbi_step
from ._graph import Graph

_NEGLIGIBLE = 1e-100


@inner_loop
def _weigh_arcs(graph: Graph, arc_scores: Floats, frame: Index, weights: Floats) -> None:
    for arc in range(len(weights)):
        weights[arc] = graph.log_weights[arc] + arc_scores[frame, graph.arc_columns[arc]]


@inner_loop
def _start(graph: Graph, scores: Floats, frame: int, values: Floats, row: int) -> None:
    for node in range(values.shape[1]):
        values[row, node] = graph.log_start[node] + scores[frame, graph.node_columns[node]]


@inner_loop
def _copy_row(source: Floats, source_row: int, target: Floats, target_row: int) -> None:
    for column in range(source.shape[1]):
        target[target_row, column] = source[source_row, column]


@inner_loop
def _best_end(graph: Graph, values: Floats, row: Index, lenient: bool) -> tuple[int, float, bool]:
    """Return the best node to end in, its score, and whether the end weights were waived."""
    best_node, best, free_node, free = 0, -np.inf, 0, -np.inf
    for node in range(len(graph.log_end)):
        if values[row, node] + graph.log_end[node] > best:
            best_node, best = node, values[row, node] + graph.log_end[node]
        if values[row, node] > free:
            free_node, free = node, values[row, node]
    if lenient and best == -np.inf:
        return free_node, free, True
    return best_node, best, False


@inner_loop
def _end_posteriors(graph: Graph, values: Floats, row: int, lenient: bool) -> float:
    """Turn a row of log forward values into posteriors, and return the log of their sum."""
    _, best, waived = _best_end(graph, values, row, lenient)
    total = 0.0
    for node in range(values.shape[1]):
        values[row, node] = exp(values[row, node] + (0.0 if waived else graph.log_end[node]) - best)
        total += values[row, node]
    for node in range(values.shape[1]):
        values[row, node] /= total if total else 1.0
    return best + log(total)


@kernel
def end_posteriors(graph: Graph, lenient: bool, state: Floats, totals: Floats) -> None:
    """Turn the ``state`` that a forward pass left into posteriors, and fill ``totals``."""
    for sequence in range(len(state)):
        totals[sequence] = _end_posteriors(graph, state, sequence, lenient)


@kernel
def _forward_block(
    graph: Graph,
    scores: Floats,
    arc_scores: Floats,
    weights: Floats,
    start: int,
    stop: int,
    work: Floats,
    shares: Floats,
    counts: Floats,
    row: Index,
) -> None:
    """Carry the log forward values in ``work[0]`` over frames ``start:stop``.

    From ``row`` on, this leaves what each arc brought to its target in ``shares``, and the
    total that each node received in ``counts``, one row later.
    """
    first_arc, sources = graph.first_arc, graph.sources
    n_nodes, n_steps = np.uint64(work.shape[1]), np.uint64(stop - start)
    first_row, one = np.uint64(row), np.uint64(1)
    for step in range(n_steps):
        frame, old = np.uint64(start) + step, step & one
        here: Index = first_row + step
        if len(arc_scores) > 1:
            _weigh_arcs(graph, arc_scores, frame, weights)
        for node in range(n_nodes):
            arc, end = np.uint64(first_arc[node]), np.uint64(first_arc[node + one])
            if end - arc == 2:  # nearly every node of a chain
                first = work[old, sources[arc]] + weights[arc]
                second = work[old, sources[arc + one]] + weights[arc + one]
                best = max(first, second)
                shares[here, arc], shares[here, arc + one] = first - best, second - best
            else:
                best = -np.inf
                for other in range(arc, end):
                    shares[here, other] = work[old, sources[other]] + weights[other]
                    best = max(best, shares[here, other])
                for other in range(arc, end):
                    shares[here, other] -= best
            work[old ^ one, node] = best + scores[frame, graph.node_columns[node]]

    flat, skip = shares.reshape(-1), np.uint64(row * len(weights))
    for index in range(n_steps * np.uint64(len(weights))):
        flat[skip + index] = exp(flat[skip + index])

    for node in range(n_nodes):
        counts[first_row, node] = 1.0
    for here in range(first_row, first_row + n_steps):
        for node in range(n_nodes):
            arc, end = np.uint64(first_arc[node]), np.uint64(first_arc[node + one])
            total = 0.0
            if end - arc == 2:
                first = shares[here, arc] * counts[here, sources[arc]]
                second = shares[here, arc + one] * counts[here, sources[arc + one]]
                shares[here, arc], shares[here, arc + one], total = first, second, first + second
            else:
                for other in range(arc, end):
                    shares[here, other] *= counts[here, sources[other]]
                    total += shares[here, other]
            counts[here + one, node] = total
    for node in range(n_nodes):
        work[0, node] = work[n_steps & one, node] + log(counts[first_row + n_steps, node])


@kernel
def forward(
    graph: Graph,
    scores: Floats,
    arc_scores: Floats,
    weights: Floats,
    offsets: Integers,
    resume: bool,
    state: Floats,
    work: Floats,
    shares: Floats,
    counts: Floats,
) -> None:
    """Leave each sequence's log forward values in its row of ``state``."""
    block = len(shares)
    for sequence in range(len(offsets) - 1):
        start, stop = offsets[sequence], offsets[sequence + 1]
        if resume:
            _copy_row(state, sequence, work, 0)
        else:
            _start(graph, scores, start, work, 0)
            start += 1
        for frame in range(start, stop, block):
            end, row = min(frame + block, stop), np.int64(0)
            _forward_block(
                graph, scores, arc_scores, weights, frame, end, work, shares, counts, row
            )
        _copy_row(work, 0, state, sequence)


@kernel
def forward_backward(
    graph: Graph,
    scores: Floats,
    arc_scores: Floats,
    weights: Floats,
    offsets: Integers,
    sequence_weights: Floats,
    lenient: bool,
    block: int,
    checkpoints: Floats,
    work: Floats,
    shares: Floats,
    counts: Floats,
    totals: Floats,
    node_posteriors: Floats,
    arc_posteriors: Floats,
    start_posteriors: Floats,
    end_posteriors: Floats,
) -> None:
    """Fill ``totals`` and add to the four posteriors.

    The way back needs no ``exp``: a node's posterior is handed to the arcs that entered it,
    in proportion to their shares. Blocks of shares that were overwritten for lack of room
    are computed again from their checkpoints.
    """
    first_arc, sources = graph.first_arc, graph.sources
    n_nodes, one = np.uint64(work.shape[1]), np.uint64(1)
    n_slots = len(shares) // (block + 1)
    later, earlier = np.uint64(2), np.uint64(3)  # the rows of work that hold posteriors
    for sequence in range(len(offsets) - 1):
        first, stop = offsets[sequence], offsets[sequence + 1]
        weight = sequence_weights[sequence]
        n_blocks = (stop - first - 1 + block - 1) // block
        _start(graph, scores, first, work, 0)
        for index in range(n_blocks):
            start, row = first + 1 + index * block, index % n_slots * (block + 1)
            end = min(start + block, stop)
            _copy_row(work, 0, checkpoints, index)
            _forward_block(
                graph, scores, arc_scores, weights, start, end, work, shares, counts, row
            )

        totals[sequence] = _end_posteriors(graph, work, 0, lenient)
        if totals[sequence] == -np.inf:
            continue
        for node in range(n_nodes):
            work[later, node], work[earlier, node] = work[0, node], 0.0
            end_posteriors[node] += weight * work[0, node]

        for index in range(n_blocks - 1, -1, -1):
            start, row = first + 1 + index * block, index % n_slots * (block + 1)
            end = min(start + block, stop)
            if index < n_blocks - n_slots:
                _copy_row(checkpoints, index, work, 0)
                _forward_block(
                    graph, scores, arc_scores, weights, start, end, work, shares, counts, row
                )
            for step in range(end - start - 1, -1, -1):
                frame, here = np.uint64(start + step), np.uint64(row + step)
                arc_row = frame if len(arc_posteriors) > 1 else np.uint64(0)
                for node in range(n_nodes):
                    posterior = work[later, node]
                    work[later, node] = 0.0
                    if posterior < _NEGLIGIBLE:
                        continue
                    node_posteriors[frame, graph.node_columns[node]] += weight * posterior
                    posterior /= counts[here + one, node]
                    arc, last = np.uint64(first_arc[node]), np.uint64(first_arc[node + one])
                    while arc < last:
                        flow = posterior * shares[here, arc]
                        work[earlier, sources[arc]] += flow
                        arc_posteriors[arc_row, graph.arc_columns[arc]] += weight * flow
                        arc += one
                later, earlier = earlier, later
        for node in range(n_nodes):
            node_posteriors[first, graph.node_columns[node]] += weight * work[later, node]
            start_posteriors[node] += weight * work[later, node]


@kernel
def viterbi(
    graph: Graph,
    scores: Floats,
    arc_scores: Floats,
    weights: Floats,
    tiles: Floats,
    offsets: Integers,
    resume: bool,
    lenient: bool,
    state: Floats,
    lattice: Floats,
    totals: Floats,
    path: Integers,
) -> None:
    """Leave each sequence's best scores in ``state``, or trace ``path`` if it has room.

    To trace, ``lattice`` has a row for each frame of a sequence; otherwise two do. ``tiles``
    is empty, or holds the weights of a dense graph, as ``viterbi_step`` wants them.
    """
    first_arc, sources = graph.first_arc, graph.sources
    n_nodes, one = np.uint64(len(graph.log_start)), np.uint64(1)
    tracing = len(path) > 0
    for sequence in range(len(offsets) - 1):
        first, stop = offsets[sequence], offsets[sequence + 1]
        old = np.uint64(0)
        for node in range(n_nodes):
            opening = graph.log_start[node] + scores[first, graph.node_columns[node]]
            lattice[0, node] = state[sequence, node] if resume else opening
        for frame in range(np.uint64(first if resume else first + 1), np.uint64(stop)):
            new = old + one if tracing else old ^ one
            if len(arc_scores) > 1:
                _weigh_arcs(graph, arc_scores, frame, weights)
            if len(tiles):
                viterbi_step(lattice, old, new, tiles)
                for node in range(n_nodes):
                    lattice[new, node] += scores[frame, graph.node_columns[node]]
            else:
                for node in range(n_nodes):
                    arc, end = np.uint64(first_arc[node]), np.uint64(first_arc[node + one])
                    best = -np.inf
                    if end - arc == 2:
                        best = max(
                            lattice[old, sources[arc]] + weights[arc],
                            lattice[old, sources[arc + one]] + weights[arc + one],
                        )
                    else:
                        for other in range(arc, end):
                            best = max(best, lattice[old, sources[other]] + weights[other])
                    lattice[new, node] = best + scores[frame, graph.node_columns[node]]
            old = new
        if not tracing:
            for node in range(n_nodes):
                state[sequence, node] = lattice[old, node]
            continue

        last, totals[sequence], _ = _best_end(graph, lattice, old, lenient)
        if totals[sequence] == -np.inf:
            continue
        current = np.uint64(last)
        for step in range(stop - first - 1, 0, -1):
            path[first + step] = current
            if len(tiles):
                origin = lattice[np.uint64(step), np.uint64(tiles.shape[1]) + current]
                current = np.uint64(np.int32(origin))
                continue
            best = -np.inf
            chosen: Index = np.uint64(0)
            for other in range(np.uint64(first_arc[current]), np.uint64(first_arc[current + one])):
                weight = weights[other]
                if len(arc_scores) > 1:
                    weight = graph.log_weights[other]
                    weight += arc_scores[first + step, graph.arc_columns[other]]
                value = lattice[np.uint64(step - 1), sources[other]] + weight
                chosen = other if value > best else chosen
                best = max(best, value)
            current = np.uint64(sources[chosen])
        path[first] = current
