"""The kernels of the frame-synchronous beam search.

A token is the best path so far to one node of the tree under one language-model history. It
keeps its words as a trace: an index into a table in which each word points to the one before.
"""

from typing import NamedTuple

import numpy as np

from ..._utils.jit import kernel, subroutine
from ..._utils.typing import Array, Booleans, Floats, Integers
from ..language._trie import Trie, look_up, shorten
from ..units._graph import NONE
from ._tree import Tree

TOKEN = np.dtype(
    [("score", "f8"), ("node", "i4"), ("history", "i4"), ("trace", "i4"), ("word", "i4")]
)
# However far behind they are, this many tokens survive. They cost little, and they make a
# beam in nats safe for features of any sharpness.
MIN_ACTIVE = 64


class Settings(NamedTuple):
    lm_scale: float  # from the language model's base 10 to weighted nats
    word_penalty: float
    beam: float
    max_active: int


class Frontier(NamedTuple):
    """All that the search carries from one frame to the next."""

    tokens: Array  # of TOKEN
    cutoff: float  # the score below which the last frame's tokens were dropped
    traces: Integers  # (capacity, 2): a word, and the trace before it
    n_traces: int


@kernel
def advance(
    tree: Tree,
    trie: Trie,
    settings: Settings,
    frontier: Frontier,
    emissions: Floats,
    columns: Integers,
    transitions: Floats,
) -> Frontier:
    """Take the search through some frames.

    State ``s`` is scored in ``emissions[:, columns[s]]``. ``transitions`` has a single row, or
    one for the arcs that enter each frame.
    """
    tokens, cutoff, traces, n_traces = frontier
    for frame in range(len(emissions)):
        weights = transitions[frame if len(transitions) > 1 else 0]
        inside, ended = _follow_arcs(tree, trie, settings, tokens, weights, cutoff)
        ended = _merge(ended)
        if n_traces + len(ended) > len(traces):
            traces, n_traces = _collect_traces(traces[:n_traces], inside, ended)
        for token in ended:
            if token.word != NONE:
                traces[n_traces, 0], traces[n_traces, 1] = token.word, token.trace
                token.trace = n_traces
                n_traces += 1
        begun = _follow_arcs(tree, trie, settings, ended, weights, cutoff)[0]
        tokens = _merge(_join(inside, begun))
        for token in tokens:
            token.score += emissions[frame, columns[tree.states[token.node]]]
        cutoff = _find_cutoff(tokens, settings)
        tokens = _keep_above(tokens, cutoff)
    return Frontier(tokens, cutoff, traces, n_traces)


@kernel
def end_sentence(
    tree: Tree, trie: Trie, settings: Settings, tokens: Array, weights: Floats, end: int
) -> Array:
    """Return the tokens that can finish a word or a silence now, scored as whole sentences."""
    ended = _follow_arcs(tree, trie, settings, tokens, weights, -np.inf)[1]
    if end != NONE:
        for token in ended:
            token.score += settings.lm_scale * look_up(trie, token.history, end)[0]
    return ended


@kernel
def mark_reachable(tree: Tree, tokens: Array, n_frames: int, is_alive: Booleans) -> None:
    """Mark the states in which some token could be within ``n_frames``."""
    distances = np.full(len(tree.states), n_frames + 1, dtype=np.int32)
    pending = [(token.node, 0) for token in tokens]
    for node, distance in pending:  # the list grows as it is read
        if distance >= distances[node]:
            continue
        distances[node] = distance
        if tree.states[node] != NONE:
            is_alive[tree.states[node]] = True
        for target in tree.targets[tree.first_arcs[node] : tree.first_arcs[node + 1]]:
            further = distance + (tree.states[target] != NONE)
            if further < distances[target]:
                pending.append((target, further))


@kernel
def _follow_arcs(
    tree: Tree, trie: Trie, settings: Settings, tokens: Array, weights: Floats, cutoff: float
) -> tuple[Array, Array]:
    """Move each token along every arc. Return those that reach states, then junctions."""
    n_arcs = 0
    for token in tokens:
        n_arcs += tree.first_arcs[token.node + 1] - tree.first_arcs[token.node]
    moved = np.empty(n_arcs, dtype=TOKEN)
    n_inside, first_ended = 0, n_arcs  # the two kinds fill the array from either end
    for token in tokens:
        for arc in range(tree.first_arcs[token.node], tree.first_arcs[token.node + 1]):
            target, word, history = tree.targets[arc], tree.words[arc], token.history
            score = token.score + settings.lm_scale * tree.look_ahead[arc]
            if tree.transitions[arc] != NONE:
                score += weights[tree.transitions[arc]]
            if word != NONE:
                log_prob, history = look_up(trie, history, word)
                backoff, history = shorten(trie, history)
                score += settings.lm_scale * (log_prob + backoff) - settings.word_penalty
            # A token may always stay, so that the search never runs out of them.
            if score < cutoff and target != token.node:
                continue
            if tree.states[target] == NONE:
                first_ended -= 1
                new = moved[first_ended]
            else:
                new = moved[n_inside]
                n_inside += 1
            new.score, new.node, new.history = score, target, history
            new.trace, new.word = token.trace, word
    return moved[:n_inside], moved[first_ended:]


@kernel
def _merge(tokens: Array) -> Array:
    """Keep, in place, the best token for each node and history."""
    size = 4
    while size < 2 * len(tokens):
        size *= 2
    slots = np.full(size, NONE, dtype=np.int32)
    n_kept = 0
    for token in tokens:
        slot = ((token.node * 0x9E3779B1 + token.history * 0x85EBCA77) >> 11) & (size - 1)
        while slots[slot] != NONE and not _are_rivals(tokens[slots[slot]], token):
            slot = (slot + 1) & (size - 1)
        if slots[slot] == NONE:
            slots[slot] = n_kept
            tokens[n_kept] = token
            n_kept += 1
        elif token.score > tokens[slots[slot]].score:
            tokens[slots[slot]] = token
    return tokens[:n_kept]


@subroutine
def _are_rivals(token: Array, other: Array) -> bool:
    return token["node"] == other["node"] and token["history"] == other["history"]


@subroutine
def _join(first: Array, second: Array) -> Array:
    joined = np.empty(len(first) + len(second), dtype=TOKEN)
    for index in range(len(joined)):
        joined[index] = first[index] if index < len(first) else second[index - len(first)]
    return joined


@subroutine
def _find_cutoff(tokens: Array, settings: Settings) -> float:
    """The best score less the beam, moved so that neither too few nor too many tokens pass."""
    best = -np.inf
    for token in tokens:
        best = max(best, token.score)
    cutoff = best - settings.beam
    n_passing = _count_above(tokens, cutoff)
    n_wanted = min(max(n_passing, MIN_ACTIVE), settings.max_active)
    if n_wanted == n_passing:
        return cutoff
    if n_wanted > len(tokens):
        return -np.inf
    return np.partition(tokens["score"], len(tokens) - n_wanted)[len(tokens) - n_wanted]


@subroutine
def _count_above(tokens: Array, cutoff: float) -> int:
    count = 0
    for token in tokens:
        count += token.score >= cutoff
    return count


@subroutine
def _keep_above(tokens: Array, cutoff: float) -> Array:
    n_kept = 0
    for token in tokens:
        if token.score >= cutoff:
            tokens[n_kept] = token
            n_kept += 1
    return tokens[:n_kept]


@kernel
def _collect_traces(traces: Integers, inside: Array, ended: Array) -> tuple[Integers, int]:
    """Move the traces that tokens still use to a table with room to spare."""
    is_used = np.zeros(len(traces) + 1, dtype=np.bool_)  # index NONE is the extra last entry
    for tokens in (inside, ended):
        for token in tokens:
            is_used[token.trace] = True
    n_used = 0
    for trace in range(len(traces) - 1, -1, -1):
        if is_used[trace]:
            is_used[traces[trace, 1]] = True
            n_used += 1
    kept = np.empty((4 * (n_used + len(ended)), 2), dtype=np.int32)
    moved_to = np.full(len(traces) + 1, NONE, dtype=np.int32)
    n_kept = 0
    for trace in range(len(traces)):
        if is_used[trace]:
            kept[n_kept, 0], kept[n_kept, 1] = traces[trace, 0], moved_to[traces[trace, 1]]
            moved_to[trace] = n_kept
            n_kept += 1
    for tokens in (inside, ended):
        for token in tokens:
            token.trace = moved_to[token.trace]
    return kept, n_kept
