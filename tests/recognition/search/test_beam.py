from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sk_hidden.recognition import NGramModel
from sk_hidden.recognition.search._beam import Settings
from sk_hidden.recognition.search._search import BeamSearch
from sk_hidden.recognition.search._tree import build_tree
from sk_hidden.recognition.units._inventory import Inventory
from sk_hidden.trellis._topology import Layout

# A word that begins another, alternatives, and two words that sound alike.
WORDS = {"a": [("x",)], "b": [("x", "y"), ("y",)], "c": [("y", "x")], "d": [("y",)]}
PHONES = Inventory(("x", "y", "<sil>"))
INVENTORIES = {
    "phones": PHONES,
    "no-silence": Inventory(("x", "y")),
    "demisyllables": PHONES.with_shared_glides().with_own_glides([("y", "x"), ("<sil>", "y")], 1),
}


class Problem:
    """Random units, scores and language model."""

    def __init__(self, seed, inventory, order, n_frames, observed=True, words=WORDS):
        rng = np.random.default_rng(seed)
        self.inventory, self.words = inventory, words
        edges = np.cumsum([0, *rng.integers(1, 3, len(inventory.names))])
        self.units = {name: range(*edges[i : i + 2]) for i, name in enumerate(inventory.names)}
        # State s stays by transition 2s and moves on by 2s + 1.
        states = np.arange(edges[-1]).repeat(2)
        layout = Layout(edges, 2 * edges, states, states + np.arange(len(states)) % 2)
        self.emissions = rng.normal(0, 3, (n_frames, edges[-1]))
        self.transitions = -rng.random((n_frames if observed else 1, len(states)))
        text = [rng.choice(list(words), rng.integers(1, 5)) for _ in range(8)]
        self.model = NGramModel.from_text(text, order, vocabulary=words)
        self.weight, self.penalty = rng.uniform(0, 2), rng.normal()
        self.tree = build_tree(words, self.model, inventory, layout)

    def search(self, beam=np.inf, max_active=2**31, block=3, rival_beam=0.0):
        settings = Settings(self.weight, self.penalty, beam, max_active, rival_beam)
        search = BeamSearch(self.tree, self.model, settings)
        n_frames, n_states = self.emissions.shape
        for start in range(0, n_frames, block):
            rows = slice(start, start + block)
            alive = search.reachable_states(block, n_states)
            emissions = np.full_like(self.emissions[rows], np.nan)
            emissions[:, alive] = self.emissions[rows, alive]
            transitions = self.transitions[rows] if len(self.transitions) > 1 else self.transitions
            search.advance(emissions, np.arange(n_states), transitions)
        return search

    def chains(self, sentence=(), chain=(), before="<sil>"):
        """Yield every sentence that fits the frames, with each chain of states that spells it."""
        if len(chain) > len(self.emissions):
            return
        if chain:
            yield sentence, chain
        if "<sil>" in self.units:
            yield from self.chains(sentence, (*chain, *self.units["<sil>"]))
        for word, alternatives in self.words.items():
            for phones in alternatives:
                longer = list(chain)
                for previous, phone in zip((before, *phones), phones, strict=False):
                    shared = self.units.get(f"*-{phone}", ())
                    longer += [*self.units.get(f"{previous}-{phone}", shared), *self.units[phone]]
                yield from self.chains((*sentence, word), tuple(longer), phones[-1])

    def enumerate(self):
        """The best score of every sentence."""

        @cache
        def path(chain, frame):
            if not chain or len(chain) > frame + 1:
                return -np.inf
            if frame == 0:
                return self.emissions[0, chain[0]]
            weights = self.transitions[frame % len(self.transitions)]
            best = path(chain, frame - 1) + weights[2 * chain[-1]]
            if len(chain) > 1:
                best = max(best, path(chain[:-1], frame - 1) + weights[2 * chain[-2] + 1])
            return best + self.emissions[frame, chain[-1]]

        scores = {}
        for sentence, chain in self.chains():
            score = path(chain, len(self.emissions) - 1)
            scores[sentence] = max(score, scores.get(sentence, -np.inf))
        return {
            sentence: score
            + self.weight * self.model.score(sentence)
            - self.penalty * len(sentence)
            for sentence, score in scores.items()
        }


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", INVENTORIES)
def test_without_a_beam_it_equals_exhaustive_search(kind, order):
    n_frames = 11 if kind == "demisyllables" else 6
    for seed in range(10 * order, 10 * order + 4):
        problem = Problem(seed, INVENTORIES[kind], order, n_frames, observed=seed % 2)
        scores = problem.enumerate()
        lattice = problem.search().finish()
        words, score = lattice.best_words(), lattice.score
        assert_allclose([score, scores[tuple(words)]], max(scores.values()))


def test_pruning_bounds_the_tokens_and_a_wide_beam_loses_nothing():
    rng = np.random.default_rng(0)
    words = {f"w{i}": [tuple(rng.choice(["x", "y"], 6))] for i in range(40)}
    problem = Problem(0, PHONES, 3, 200, words=words)
    full, wide = problem.search(), problem.search(beam=25.0)
    assert wide.finish().best_words() == full.finish().best_words()
    assert wide.finish().score == full.finish().score
    assert len(wide.frontier.tokens) < len(full.frontier.tokens)
    assert len(problem.search(max_active=10).frontier.tokens) <= 10


def test_a_long_stream_keeps_its_words_but_not_its_dead_ends():
    problem = Problem(1, PHONES, 3, 1, observed=False, words={"a": [("x",)], "b": [("y",)]})
    said = list(np.random.default_rng(0).choice(["a", "b"], 1000))
    units = [unit for word in said for unit in ("x" if word == "a" else "y", "<sil>")]
    states = [state for unit in units for state in problem.units[unit]]
    problem.emissions = 50.0 * np.eye(problem.emissions.shape[1])[states]
    search = problem.search(block=500)
    assert search.finish().best_words() == said
    assert len(search.frontier.traces) < 5 * len(said)


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize("kind", INVENTORIES)
def test_rivals_are_real_paths_and_the_runner_up_is_exact(kind, order):
    for seed in range(4):
        problem = Problem(
            seed, INVENTORIES[kind], order, 11 if kind == "demisyllables" else 6, False
        )
        scores = problem.enumerate()
        lattice = problem.search(rival_beam=1e9).finish()
        found = list(lattice.n_best(5))
        totals = [lattice.score + hypothesis.score for hypothesis, _ in found]
        assert_allclose(totals[:2], sorted(scores.values())[:-3:-1], atol=1e-4)
        assert totals == sorted(totals, reverse=True)
        assert len({tuple(hypothesis.words) for hypothesis, _ in found}) == 5
        for total, (hypothesis, rows) in zip(totals, found, strict=True):
            _, positions, edges, states = lattice.segments(rows)
            moves = states[1:] != states[:-1]
            moves[edges[1:-1] - 1] = True
            again = problem.emissions[np.arange(len(states)), states].sum()
            again += problem.transitions[0, 2 * states[:-1] + moves].sum()
            again += problem.weight * problem.model.score(hypothesis.words)
            assert_allclose(total, again - problem.penalty * len(hypothesis.words), atol=1e-4)
            assert positions.max() + 1 == len(hypothesis.words)


def test_the_confidence_between_two_words_is_their_posterior():
    words = {"a": [("x",)], "b": [("y",)]}
    problem = Problem(3, INVENTORIES["no-silence"], 1, 2, observed=False, words=words)
    problem.penalty = 100.0  # so that only sentences of one word compete
    first, second = sorted(problem.enumerate().values())[:-3:-1]
    confidences = problem.search(rival_beam=50.0).finish().confidences(temperature=4.0)
    assert_allclose(confidences, [1 / (1 + np.exp((second - first) / 4))], rtol=1e-5)
