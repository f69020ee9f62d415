"""The structure search of Ogawa and Kobayashi, with the decoder's own sentences as the rivals."""

from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, ParameterGrid, check_cv
from sklearn.utils import check_random_state, column_or_1d

from .._data.validation import check_sequences
from .._engine.wlrm import Saturation, resolve_saturation
from .._utils.progress import progress
from .._utils.ragged import by_class
from .._utils.sklearn import Interval, StrOptions, validate_params
from .._utils.threads import serial_blas
from .._utils.typing import Array, Integers, Seed, SequencesLike
from ..model_selection._genetic import GeneticAlgorithm
from ._recognizer import ContinuousRecognizer
from .language._text import SILENCE, Transcripts, Word, as_transcripts
from .search._transcriber import search_settings
from .structure._fold import Fold
from .structure._table import MarginTable
from .training._corpus import Corpus
from .training._unit_structure import STRUCTURE_PARAMETERS, UnitEstimator, unit_structure
from .units._inventory import Inventory

Grid = Mapping[str, Sequence[int | str]]
_N_FOLDS = 3


class UnitSearchResult(NamedTuple):
    """What :func:`search_unit_structures` found.

    Attributes
    ----------
    best_params_ : dict
        For each parameter searched, a dict from unit to value.
    best_score_ : float
        The held-out word accuracy of what was chosen.
    searched_score_ : float
        That of structures by unit, where each fold's were chosen on the other folds.
    cv_results_ : dict
        Each common structure's ``"params"``, and its held-out word accuracy, ``"mean_test_score"``.
    saturation_ : (float, float)
        The limits of the weighting, in nats.
    """

    best_params_: dict[str, dict[Word, int | str]]
    best_score_: float
    searched_score_: float
    cv_results_: dict[str, list[dict[str, object]] | Array]
    saturation_: tuple[float, float]


_COUNT, _SHARE = Interval(Integral, 0, None, closed="left"), Interval(Real, 0, 1, closed="both")


@validate_params(
    {
        "cv": ["cv_object", StrOptions({"train"})],
        "saturation": [StrOptions({"auto"}), "array-like"],
        "min_evidence": [Interval(Real, 0, None, closed="left")],
        "population_size": [Interval(Integral, 2, None, closed="left")],
        "n_generations": [_COUNT],
        "crossover_rate": [_SHARE],
        "mutation_rate": [_SHARE],
        "n_elite": [_COUNT],
    },
    prefer_skip_nested_validation=False,
)
@serial_blas
def search_unit_structures(
    recognizer: ContinuousRecognizer,
    X: SequencesLike,
    y: Transcripts,
    param_grid: Grid | list[Grid],
    *,
    groups: ArrayLike | None = None,
    cv: object = None,
    saturation: str | tuple[float, float] = "auto",
    min_evidence: float = 2.0,
    population_size: int = 100,
    n_generations: int = 30,
    crossover_rate: float = 0.8,
    mutation_rate: float = 0.001,
    n_elite: int = 1,
    n_jobs: int | None = None,
    random_state: Seed = None,
    verbose: int = 0,
) -> tuple[ContinuousRecognizer, UnitSearchResult]:
    """Choose a lag, a number of states and a mixture size for each unit of a recogniser.

    Units of every candidate structure are trained on each fold. The held-out utterances are
    decoded, and the weighted likelihood ratio of each transcript against the decoder's best other
    sentences is maximised. The result is kept only if it makes fewer word errors than the best
    common structure, on folds that had no say in it. Needs the ``speech`` extra.

    Parameters
    ----------
    recognizer : ContinuousRecognizer
        A fitted recogniser, which is left unchanged. It gives the units and their boundaries.
    X : list of array-like of shape (n_frames, n_features)
        The training utterances.
    y : list of transcripts
        What was said.
    param_grid : dict or list of dicts
        Candidates for ``lag``, ``n_mix`` or ``n_states``. The paper's is
        ``{"lag": [4, 5, 6, 7, 8, 9]}``.
    groups : array-like of shape (n_utterances,), default=None
        Each utterance's speaker. By default, no speaker is then on both sides of a fold.
    cv : int, splitter, iterable of splits or "train", default=None
        The folds, three by default. ``"train"`` holds nothing out, as in the paper.
    saturation : "auto" or (float, float), default="auto"
        The most that an utterance can gain and lose, in nats. ``"auto"`` is half a typical margin.
    min_evidence : float, default=2.0
        The gain, in standard errors, for which units leave the common structure. The word errors
        must fall by half as many.
    population_size, n_generations, crossover_rate, mutation_rate, n_elite : int or float
        As in :class:`~sk_hidden.model_selection.GeneticStructureSearchCV`.
    n_jobs : int, default=None
        The number of threads. By default, that of the recogniser's estimator.
    random_state : int, RandomState instance or None, default=None
        Drives the genetic algorithm.
    verbose : int, default=0
        Whether to show progress.

    Returns
    -------
    recognizer : ContinuousRecognizer
        An unfitted copy with the chosen structures. Fit it on all the training data.
    search : UnitSearchResult
        The choice, and the held-out accuracies.
    """
    if not isinstance(recognizer, ContinuousRecognizer):
        raise ValueError("Give the ContinuousRecognizer itself, and X as the frames that it takes.")
    transcriber = recognizer.transcriber()
    inventory = transcriber.acoustic.inventory
    points = _grid_points(param_grid, recognizer.estimator)
    threads = {} if n_jobs is None else {"n_jobs": n_jobs}
    candidates = [clone(recognizer.estimator).set_params(**point, **threads) for point in points]
    structures = [unit_structure(candidate, inventory) for candidate in candidates]

    utterances = check_sequences(recognizer, X, reset=False)
    corpus = Corpus(utterances, as_transcripts(y), transcriber.decoder.lexicon)
    paths = transcriber.align(utterances, corpus.transcripts)
    settings_for = partial(
        search_settings,
        lm_weight=recognizer.lm_weight,
        word_penalty=recognizer.word_penalty,
        beam=recognizer.beam,
        max_active=recognizer.max_active,
    )
    folds = [
        Fold(
            inventory,
            recognizer.language_model,
            settings_for,
            candidates,
            corpus.take(train),
            [paths[i] for i in train],
            corpus.take(test),
        )
        for train, test in _splits(cv, len(paths), groups)
    ]
    # A phone's on-glides share one gene: few of them are heard often enough to choose alone.
    genes = np.array(inventory.parents)
    common_errors = [
        np.concatenate([fold.errors(np.full(len(genes), index)) for fold in folds])
        for index in progress(range(len(points)), "Fitting structures", verbose)
    ]
    home = int(np.sum(common_errors, axis=1).argmin())
    tables = [fold.table(np.full(len(genes), home), genes) for fold in folds]

    common = np.full(genes.max() + 1, home)
    margins = MarginTable.concatenate(tables).margins(common[None])[:, 0]
    chooser = _Chooser(
        GeneticAlgorithm(population_size, n_generations, crossover_rate, mutation_rate, n_elite),
        np.random.default_rng(check_random_state(random_state).randint(2**31)),
        common,
        _kinds(inventory)[: len(common)],
        resolve_saturation(saturation, margins, np.ones(len(margins))),
        min_evidence,
    )
    searched_errors = np.concatenate(
        [
            fold.errors(chooser.choose(tables[:at] + tables[at + 1 :] or tables)[genes])
            for at, fold in enumerate(folds)
        ]
    )
    saved = common_errors[home] - searched_errors
    pays = saved.sum() >= min_evidence / 2 * max(int(saved @ saved), 1) ** 0.5
    choice = (chooser.choose(tables) if pays else common)[genes]

    best_params = {
        name: {unit: structures[choice[at]][name][at] for at, unit in enumerate(inventory.names)}
        for name in sorted({name for point in points for name in point})
    }
    n_words = sum(len(words) for fold in folds for words in fold.held_out.transcripts)
    scores, searched_score = (
        1 - np.sum(common_errors, axis=1) / n_words,
        1 - searched_errors.sum() / n_words,
    )
    result = UnitSearchResult(
        best_params,
        float(searched_score if pays else scores[home]),
        float(searched_score),
        {"params": points, "mean_test_score": scores},
        chooser.saturation,
    )
    chosen = {f"estimator__{name}": values for name, values in best_params.items()}
    return clone(recognizer).set_params(**chosen), result


class _Chooser(NamedTuple):
    """From tables of margins to a structure for each gene."""

    algorithm: GeneticAlgorithm
    rng: np.random.Generator
    common: Integers  # the best individual whose genes are all alike
    kinds: Integers  # (n_genes,)
    saturation: Saturation
    min_evidence: float

    def choose(self, tables: list[MarginTable]) -> Integers:
        """Move whole kinds of unit first, as they have the most evidence, and then single genes."""
        table, n_genes = MarginTable.concatenate(tables), len(self.common)
        if len(table.constants) == 0:
            return self.common
        rules = self.saturation, self.min_evidence
        home = table.settle(self.common, self.common, by_class(self.kinds), *rules)
        founders = np.arange(table.terms.shape[1] // n_genes)[:, None].repeat(n_genes, axis=1)
        founders[self.common[0]] = home
        *_, (population, fitness) = self.algorithm.evolve(
            partial(table.fitness, saturation=self.saturation), founders, self.rng
        )
        fittest = population[fitness.argmax()].astype(np.intp)
        return table.settle(fittest, home, by_class(np.arange(n_genes)), *rules)


def _kinds(inventory: Inventory) -> Integers:
    """Tell silence, the phones or words, and the on-glides apart."""
    of_phones = [int(phone != SILENCE) for phone in inventory.phones]
    return np.array(of_phones + [2] * len(inventory.glides))


def _grid_points(
    param_grid: Grid | list[Grid], estimator: UnitEstimator
) -> list[dict[str, object]]:
    points = list(ParameterGrid(param_grid))
    allowed = [name for name in STRUCTURE_PARAMETERS if hasattr(estimator, name)]
    names = {name for point in points for name in point}
    if not names or not names <= set(allowed):
        raise ValueError(
            f"param_grid must give candidates for some of {allowed}, not {sorted(names)}."
        )
    return points


def _splits(
    cv: object, n_utterances: int, groups: ArrayLike | None
) -> list[tuple[Integers, Integers]]:
    everything = np.arange(n_utterances)
    groups = None if groups is None else column_or_1d(groups)
    if groups is not None and len(groups) != n_utterances:
        raise ValueError(f"groups has {len(groups)} entries for {n_utterances} utterances.")
    if isinstance(cv, str):
        return [(everything, everything)]
    if cv is None or isinstance(cv, int | np.integer):
        n_folds = int(cv or _N_FOLDS)
        cv = KFold(n_folds) if groups is None else GroupKFold(min(n_folds, len(np.unique(groups))))
    return [
        (everything[train], everything[test])
        for train, test in check_cv(cv).split(everything, None, groups)
    ]
