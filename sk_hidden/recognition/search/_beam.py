"""The kernels of the frame-synchronous beam search.

A token is the best path so far to one node of the tree under one language-model history. It
keeps its past as a row of the table that ``_traces`` describes.
"""

from typing import NamedTuple

import numpy as np

from ..._utils.jit import kernel, subroutine
from ..._utils.typing import Array, Booleans, Floats, Integers
from ..language._trie import Trie, look_up, shorten
from ..units._graph import NONE
from ._traces import add_step, add_trace, collect
from ._tree import Tree

TOKEN = np.dtype(
    [
        ("score", "f8"),
        ("sentence", "i8"),  # a hash of its words
        ("node", "i4"),
        ("history", "i4"),
        ("trace", "i4"),
        ("word", "i4"),  # the one that it has just completed, until its trace has that
    ]
)
_TRACES_PER_TOKEN = 3  # the most that recombining adds: a step, and for a loser, a join as well
# However far behind they are, this many tokens survive. They cost little, and they make a
# beam in nats safe for features of any sharpness.
MIN_ACTIVE = 64


class Settings(NamedTuple):
    lm_scale: float  # from the language model's base 10 to weighted nats
    word_penalty: float
    beam: float
    max_active: int
    rival_beam: float = 0.0  # how far behind a rival may be kept; zero keeps only the best words


class Frontier(NamedTuple):
    """All that the search carries from one frame to the next."""

    tokens: Array  # of TOKEN
    cutoff: float  # the score below which the last frame's tokens were dropped
    traces: Array  # of TRACE, with room to spare
    n_traces: int
    n_frames: int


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
    tokens, cutoff, traces, n_traces, n_before = frontier
    keeps_rivals = settings.rival_beam > 0
    for frame in range(len(emissions)):
        now, weights = n_before + frame, transitions[frame if len(transitions) > 1 else 0]
        inside, ended = _follow_arcs(tree, trie, settings, tokens, weights, cutoff)
        n_wanted = _TRACES_PER_TOKEN * len(ended)
        if n_traces + n_wanted > len(traces):
            traces, n_traces = collect(traces[:n_traces], n_wanted, inside, ended)
        ended, n_traces = _recombine(ended, settings, now, traces, n_traces)
        for token in ended:
            if keeps_rivals or token.word != NONE:
                n_traces = add_step(token, now, traces, n_traces)

        tokens = _join(inside, _follow_arcs(tree, trie, settings, ended, weights, cutoff)[0])
        n_wanted = _TRACES_PER_TOKEN * len(tokens) * keeps_rivals
        if n_traces + n_wanted > len(traces):
            traces, n_traces = collect(traces[:n_traces], n_wanted, tokens, tokens[:0])
        tokens, n_traces = _recombine(tokens, settings, now, traces, n_traces)
        for token in tokens:
            token.score += emissions[frame, columns[tree.states[token.node]]]
        cutoff = _find_cutoff(tokens, settings)
        tokens = _keep_above(tokens, cutoff)
        if keeps_rivals:
            for token in tokens:
                n_traces = add_step(token, now, traces, n_traces)
    return Frontier(tokens, cutoff, traces, n_traces, n_before + len(emissions))


@kernel
def end_sentence(
    tree: Tree, trie: Trie, settings: Settings, frontier: Frontier, weights: Floats, end: int
) -> tuple[Array, Array]:
    """Merge the tokens that can finish a word or a silence now, scored as whole sentences.

    Return the winner, if there is any, and its traces. Where none can finish, the frames stop in
    the middle of a word, and the best token wins as it stands.
    """
    tokens, _, traces, n_traces, now = frontier
    ended = _follow_arcs(tree, trie, settings, tokens, weights, -np.inf)[1]
    for token in ended:
        if end != NONE:
            token.score += settings.lm_scale * look_up(trie, token.history, end)[0]
        token.node = token.history = 0
    if len(ended) == 0 and len(tokens):
        ended = tokens[tokens["score"].argmax() :][:1].copy()
    traces, n_traces = collect(traces[:n_traces], len(ended), ended, ended[:0])
    ended, n_traces = _recombine(ended, settings, now, traces, n_traces)
    for token in ended:
        n_traces = add_step(token, now, traces, n_traces)
    traces, n_traces = collect(traces[:n_traces], 0, ended, ended[:0])
    return ended, traces[:n_traces]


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
            new.trace, new.word, new.sentence = token.trace, word, token.sentence
            if word != NONE:
                new.sentence = (token.sentence ^ (word + 1)) * 0x5851F42D4C957F2D + 1
    return moved[:n_inside], moved[first_ended:]


@kernel
def _recombine(
    tokens: Array, settings: Settings, now: int, traces: Array, n_traces: int
) -> tuple[Array, int]:
    """Keep, in place, the best token for each node and history, and join close rivals to it."""
    size = 4
    while size < 2 * len(tokens):
        size *= 2
    winners, slots = np.full(size, NONE, dtype=np.int32), np.empty(len(tokens), dtype=np.int32)
    for index, token in enumerate(tokens):
        slot = ((token.node * 0x9E3779B1 + token.history * 0x85EBCA77) >> 11) & (size - 1)
        while winners[slot] != NONE and not _are_rivals(tokens[winners[slot]], token):
            slot = (slot + 1) & (size - 1)
        if winners[slot] == NONE or token.score > tokens[winners[slot]].score:
            winners[slot] = index
        slots[index] = slot
    if settings.rival_beam > 0:
        for index, token in enumerate(tokens):
            winner = tokens[winners[slots[index]]]
            gap = winner.score - token.score
            if token.sentence != winner.sentence and gap < settings.rival_beam:
                n_traces = add_step(token, now, traces, n_traces)
                n_traces = add_step(winner, now, traces, n_traces)
                n_traces = add_trace(winner, now, token.trace, gap, traces, n_traces)
    n_kept = 0
    for index, token in enumerate(tokens):
        if winners[slots[index]] == index:
            tokens[n_kept] = token
            n_kept += 1
    return tokens[:n_kept], n_traces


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
