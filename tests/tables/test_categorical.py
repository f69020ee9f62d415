"""Back-off counts, against a direct reading of the formula."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sk_hidden import Sequences
from sk_hidden._tables.categorical import CategoricalEmissions
from sk_hidden._tables.categorical.block import Block
from sk_hidden._tables.categorical.ngrams import NGrams

N_SYMBOLS, STATES = 4, np.arange(3)
BASE = np.array([0.4, 0.3, 0.15, 0.1, 0.05])
texts = st.lists(
    st.lists(st.sampled_from([0, 0, 1, 2, 3, np.nan]), min_size=1), min_size=1, max_size=4
)


def pack(sequences):
    return Sequences.from_arrays(np.array(x, dtype=float)[:, None] for x in sequences).pack()


def trained(sequences, lag, strength=2.0, listed=()):
    """Return a table trained under random posteriors, and those posteriors."""
    grams, chunk = NGrams.found_in(pack([*sequences, *listed]), lag, N_SYMBOLS), pack(sequences)
    blank = Block.estimate(grams, np.zeros((len(grams), len(STATES))), BASE, strength)
    table = CategoricalEmissions((blank,), np.log(BASE), strength)
    posteriors = np.random.default_rng(0).dirichlet(np.ones(len(STATES)), len(chunk.rows))
    scorer = table.scorer(STATES)
    return table.update(scorer.gather(chunk, scorer.evaluate(chunk)[1], posteriors)), posteriors


def grams_ending_at(x, time, lag):
    stretches = (tuple(x[start : time + 1]) for start in range(time, max(time - lag, 0) - 1, -1))
    return [gram for gram in stretches if not np.isnan(gram).any()]


def reference(sequences, posteriors, state, lag, strength):
    """Return a function from a context to the probabilities of all the symbols."""
    own, others, rows = Counter(), Counter(), iter(posteriors)
    for x in sequences:
        for time, row in zip(range(len(x)), rows, strict=False):
            for gram in grams_ending_at(x, time, lag):
                own[gram] += row[state]
                others[gram] += 1 - row[state]

    def after(context, counts):
        return np.array([counts[(*context, symbol)] for symbol in range(len(BASE))], dtype=float)

    @cache
    def both(context):
        shorter, others_shorter = both(context[1:]) if context else (BASE, BASE)
        n, m = after(context, own), after(context, others)
        caution = 4 * max(np.minimum(m, 1).sum(), 1)
        of_others = (m + caution * others_shorter) / (m.sum() + caution)
        guess, taken = shorter * of_others / others_shorter, 0.75 * np.minimum(n, 1)
        spare = (strength + taken.sum()) * guess / guess.sum()
        return (n - taken + spare) / (n.sum() + strength), of_others

    return lambda context: both(context)[0]


@settings(max_examples=40)
@given(texts, texts, st.integers(0, 4))
def test_scores_and_draws_follow_the_formula(training, new, lag):
    table, posteriors = trained(training, lag)
    new = [[*x, N_SYMBOLS, *x] for x in new]  # with an unseen symbol
    scores = iter(table.scorer(STATES).score(pack(new))[:, 1])
    probabilities = reference(training, posteriors, 1, lag, table.strength)
    for x in new:
        for time, symbol in enumerate(x):
            if np.isnan(symbol):
                assert next(scores) == 0
                continue
            expected = probabilities(grams_ending_at(x, time, lag)[-1][:-1])
            assert_allclose(next(scores), np.log(expected[symbol]))
            drawn_from = np.exp(table.next_symbol(1, np.array(x[:time], dtype=float)))
            assert_allclose(drawn_from, expected[:-1] / expected[:-1].sum())


@settings(max_examples=30)
@given(texts, texts, st.integers(0, 4))
def test_what_only_a_held_out_fold_has_backs_off_as_if_unseen(training, held_out, lag):
    listed, unlisted = trained(training, lag, listed=held_out)[0], trained(training, lag)[0]
    chunk = pack(held_out)
    assert_allclose(listed.scorer(STATES).score(chunk), unlisted.scorer(STATES).score(chunk))


@settings(max_examples=30)
@given(texts, texts, st.integers(0, 4))
def test_listing_other_grams_leaves_their_scores_as_they_were(training, new, lag):
    table, chunk = trained(training, lag)[0], pack(new)
    block = table.blocks[0].listing(NGrams.found_in(chunk, lag, N_SYMBOLS), table.log_base)
    relisted = CategoricalEmissions((block,), table.log_base, table.strength)
    assert_allclose(relisted.scorer(STATES).score(chunk), table.scorer(STATES).score(chunk))


@settings(max_examples=30)
@given(texts, texts, st.integers(0, 4))
def test_a_union_lists_the_grams_of_both(some, others, lag):
    first, second, both = (
        NGrams.found_in(pack(x), lag, N_SYMBOLS) for x in (some, others, some + others)
    )
    assert first.union(second).keys.tolist() == both.keys.tolist()


@settings(max_examples=30)
@given(texts, st.integers(0, 3))
def test_recalled_counts_keep_the_odds_of_the_listed_symbols(training, lag):
    table = trained(training, lag)[0]
    again = table.update(table.implied_statistics(np.full(len(STATES), 1e18)))
    grams = table.blocks[0].grams
    longest = grams.of_length(lag + 1)
    before, after = (np.exp(own.blocks[0].log_probabilities[longest, 0]) for own in (table, again))
    contexts = grams.parents[longest]
    assert_allclose(after, before / np.bincount(contexts, before)[contexts], rtol=1e-4)


@pytest.mark.parametrize("lag", [0, 1, 6])
def test_with_no_prior_nothing_is_impossible(lag):
    table, _ = trained([[0, 1] * 10], lag, strength=0.0)
    scores = table.scorer(STATES).score(pack([[0, 1, 0, 1, 0, 1, 3, N_SYMBOLS, 1, 1]]))
    assert np.isfinite(scores).all()
    assert (scores[6:8] < -50).all()
