"""From counts of grams to probabilities that back off.

After a context ``h``, a state with the counts ``n`` gives the symbol ``w`` the probability ::

    (n(h w) - discount * min(n(h w), 1) + spare * guess(w)) / (n(h) + strength)

where ``spare`` is the strength plus all that was discounted: a Pitman-Yor process with one table
for each symbol (Teh, 2006), extended to fractional counts. The guess joins what the state does
after a shorter context with what ``h`` changes in the other states of its class::

    guess(w) ∝ p(w | shorter h, state) * p(w | h, others) / p(w | shorter h, others)

So a state with little data still knows both where it is and what tends to follow what. A gram with
no count gets just what it would get if it weren't listed, which is what held-out scores rely on.
"""

import numpy as np

from ..._utils.jit import kernel
from ..._utils.typing import Floats
from .ngrams import ROOT, NGrams, Trie

# Both chosen by cross-validation on the training parts of five sets of symbols, where accuracy was
# flat around them. The discount is also the usual one of language models.
_DISCOUNT = 0.75
_CAUTION_WITH_OTHERS = 4.0  # Witten-Bell smoothing, this many times as strong as usual
_LEAST_STRENGTH = 1e-100  # so that no symbol is impossible


def smooth(grams: NGrams, counts: Floats, base: Floats, strength: float) -> tuple[Floats, Floats]:
    """Return the log probability of each gram and the log back-off weight of each context.

    ``counts``, (n_grams, n_states), has each frame under the longest gram that ends with it.
    """
    counts = np.maximum(counts, 0.0)
    probabilities, of_others = np.ones(counts.shape), np.empty(counts.shape)
    backoffs = np.empty((grams.n_contexts, counts.shape[1]))
    discount, strength = _DISCOUNT * min(strength, 1.0), max(strength, _LEAST_STRENGTH)
    _add_to_suffixes(grams.trie, counts)
    totals = counts.sum(axis=1)
    _smooth(
        grams.trie, counts, totals, base, strength, discount, of_others, probabilities, backoffs
    )
    # Over many lengths, what is never seen could still underflow.
    tiny = np.finfo(float).tiny
    return np.log(np.maximum(probabilities, tiny)), np.log(np.maximum(backoffs, tiny))


@kernel
def _add_to_suffixes(trie: Trie, counts: Floats) -> None:
    for gram in range(len(counts) - 1, ROOT, -1):
        suffix = trie.suffixes[gram]
        for state in range(counts.shape[1]):
            counts[suffix, state] += counts[gram, state]


@kernel
def _smooth(
    trie: Trie,
    counts: Floats,
    totals: Floats,
    base: Floats,
    strength: float,
    discount: float,
    of_others: Floats,
    probabilities: Floats,
    backoffs: Floats,
) -> None:
    """Fill the last three. Contexts go by length, so a suffix is always ready before its gram."""
    symbols, suffixes, first_child = trie
    for context in range(len(backoffs)):
        first, last = first_child[context], first_child[context + 1]
        for state in range(counts.shape[1]):
            n_own = n_own_types = n_others = n_other_types = 0.0
            for gram in range(first, last):
                own = counts[gram, state]
                n_own += own
                n_own_types += min(own, 1.0)
                n_others += max(totals[gram] - own, 0.0)
                n_other_types += min(max(totals[gram] - own, 0.0), 1.0)

            caution = _CAUTION_WITH_OTHERS * max(n_other_types, 1.0)
            others_backoff = norm = caution / (n_others + caution)
            for gram in range(first, last):
                shorter = others_shorter = base[symbols[gram]]
                if context != ROOT:
                    shorter = probabilities[suffixes[gram], state]
                    others_shorter = of_others[suffixes[gram], state]
                share = max(totals[gram] - counts[gram, state], 0.0) / (n_others + caution)
                of_others[gram, state] = share + others_backoff * others_shorter
                boost = share / others_shorter if share else 0.0
                probabilities[gram, state] = shorter * (others_backoff + boost)
                norm += shorter * boost

            spare = (strength + discount * n_own_types) / (n_own + strength) / norm
            backoffs[context, state] = spare * others_backoff
            for gram in range(first, last):
                own = counts[gram, state]
                kept = (own - discount * min(own, 1.0)) / (n_own + strength)
                probabilities[gram, state] = kept + spare * probabilities[gram, state]
