"""Choosing the shape of models whose frames are all symbols.

What tells classes of symbols apart may be how often symbols occur, the order they come in, or where
they stand. Each needs a different model, and no statistic of the data says which, so several are
trained and held-out scores decide. ``docs/symbols.rst`` has the figures.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..._data.survey import Survey, TrainingSet
from ..._engine.held_out import evenly_thinned
from ..._engine.structure import auto_n_states
from ..._tables.categorical.plan import frequencies, longest_lag
from ..._tables.protocol import EmissionTable
from ..._utils.ragged import by_class
from ..._utils.typing import Booleans, Integers
from ..base import Tried

_FEW_STATES = 3  # a beginning, a middle and an end
_MOST_POSITIONS = 512
_ALWAYS_AFFORDABLE = 2**15  # states times symbols
_FRAMES_FOR_TRIALS = 2**17
_FEWEST_FOR_TRIALS = 10  # sequences of each class: two in each fold
_HANDICAP = 1.0  # the standard errors by which more states must win


class Shape(NamedTuple):
    n_states: int
    is_chain: bool
    lag: int


class ShapeSearch(NamedTuple):
    """First finds the lag that suits a single state, and then asks whether more states help."""

    train: Callable[[TrainingSet, Shape, Integers], Tried[EmissionTable]]  # scores those rows
    orders: list[bool]  # whether the states may form a chain, and whether they may not
    chooses_lag: bool

    def best(self, data: TrainingSet, wanted: Integers) -> Tried[EmissionTable]:
        wanted = np.union1d(wanted, evenly_thinned(data))
        single, best = self._best_single_state(data, wanted)
        if best.assessment.losses.sum() <= _HANDICAP:  # too little is left for a rival to win by
            return best
        is_kept = _trial_set(data)
        few, rows, winner = data, wanted, single
        if not is_kept.all():
            rows = np.arange(is_kept.sum())
            few = data.subset(is_kept)._replace(sample=rows)
        leader = best if few is data else self.train(few, single, rows)
        for shape in self._several_states(data, single.lag):
            tried = self.train(few, shape, rows)
            if tried.assessment.beats(leader.assessment, _HANDICAP if winner is single else 0.0):
                winner, leader = shape, tried
        if few is data:
            return leader
        return best if winner is single else self.train(data, winner, wanted)

    def _best_single_state(
        self, data: TrainingSet, wanted: Integers
    ) -> tuple[Shape, Tried[EmissionTable]]:
        """Halve the lag, until that clearly does harm."""
        shape = Shape(1, self.orders[0], self._longest_lag(data, 1))
        winner, best = shape, self.train(data, shape, wanted)
        while shape.lag > 0:
            shape = shape._replace(lag=shape.lag // 2)
            tried = self.train(data, shape, wanted)
            if tried.assessment.beats(best.assessment, 0.0):
                winner, best = shape, tried
            elif best.assessment.beats(tried.assessment, 2 * _HANDICAP):
                break
        return winner, best

    def _several_states(self, data: TrainingSet, lag: int) -> Iterator[Shape]:
        # With a large vocabulary, many states would each see a symbol less than once.
        n_symbols = max(1, *(column.n_symbols for column in data.columns))
        affordable = max(data.survey.frames_per_class, _ALWAYS_AFFORDABLE) / n_symbols
        for is_chain in self.orders:
            for n_states in _sizes(data.survey, data.sequences.lengths, is_chain):
                if n_states > max(_FEW_STATES, affordable):
                    continue
                longest = self._longest_lag(data, n_states)
                if n_states == data.survey.median_length:
                    # Where a symbol stands says much of what the symbols before it would.
                    yield from (
                        Shape(n_states, is_chain, short) for short in range(min(longest, 1) + 1)
                    )
                else:
                    yield Shape(n_states, is_chain, min(lag, longest))

    def _longest_lag(self, data: TrainingSet, n_states: int) -> int:
        if not self.chooses_lag:
            return 0
        columns = (data.of_features(feature) for feature in np.arange(len(data.columns))[:, None])
        return max(1, min(longest_lag(own, frequencies(own), n_states) for own in columns))


def _sizes(survey: Survey, lengths: Integers, is_chain: bool) -> list[int]:
    """Return the numbers of states to try. Aligned sequences may need one for each position."""
    usual = auto_n_states(survey, is_chain)
    sizes = {usual}
    if is_chain:
        sizes.add(min(_FEW_STATES, usual))
        if (
            survey.median_length <= _MOST_POSITIONS
            and np.median(np.abs(lengths - survey.median_length)) == 0
        ):
            sizes.add(int(survey.median_length))
    return sorted(sizes - {1})


def _trial_set(data: TrainingSet) -> Booleans:
    """Pick sequences of every class and fold, few enough that several shapes can be tried."""
    lengths = data.sequences.lengths
    share = _FRAMES_FOR_TRIALS / lengths.sum()
    is_kept = np.full(len(lengths), share >= 0.5)
    if share < 0.5:
        for own in by_class(data.labels):
            # Ranks in order of length don't depend on the order of the data.
            ranked = own[np.lexsort((data.folds[own], lengths[own]))]
            n_kept = min(len(own), max(_FEWEST_FOR_TRIALS, int(share * len(own))))
            is_kept[ranked[(2 * np.arange(n_kept) + 1) * len(own) // (2 * n_kept)]] = True
    return is_kept
