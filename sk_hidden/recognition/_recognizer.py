"""The estimator that turns a stream of frames into a string of words."""

from __future__ import annotations

import math
import warnings
from functools import partial
from numbers import Integral, Real
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from .._classifiers.gaussian.hmm import HMMClassifier
from .._classifiers.gaussian.phmm import PHMMClassifier
from .._data.sequences import Sequences
from .._data.validation import Input, check_input, check_sequences
from .._tables.families import column_request
from .._utils.fitting import all_or_nothing
from .._utils.sklearn import Interval, StrOptions
from .._utils.threads import serial_blas
from .._utils.typing import Array, Floats, SequencesLike
from .alignment._alignment import Alignment, cut_segments, describe
from .alignment._errors import word_error_rate
from .language._lexicon import Lexicon
from .language._ngram import NGramModel
from .language._text import SILENCE, Transcripts, Word, as_transcripts
from .search._decoder import DecoderCache
from .search._lattice import Hypothesis, Lattice
from .search._transcriber import Transcriber, search_settings, usual_weight, warn_too_short
from .training._corpus import Corpus
from .training._embedded import EmbeddedTraining
from .training._unit_structure import UnitEstimator
from .units._inventory import Inventory, distinct_words

# As a multiple of the usual weight. It gave the least log loss on AN4's held-out training speakers.
_CONFIDENCE_TEMPERATURE = 1.2


class ContinuousRecognizer(MetaEstimatorMixin, BaseEstimator):
    """Recognise connected words or gestures, after training on transcripts with no time marks.

    The parameters from ``lm_weight`` on, and ``lexicon`` and ``language_model``, may be changed
    with ``set_params`` after ``fit``, and take effect with no more training. Read more in
    :doc:`/recognition`.

    Parameters
    ----------
    estimator : HMMClassifier or PHMMClassifier
        Describes the units and their training, and stays unfitted. A per-class dict is keyed by
        the names in ``units_``. Its ``criterion``, ``emissions``, ``n_jobs`` and ``verbose`` apply
        here too. Its ``compress``, ``end_state``, ``priors`` and ``warm_start`` do not.
    lexicon : Lexicon, default=None
        How words are spelled in phones. With ``units="word"`` it is not read.
    language_model : NGramModel or int, default=None
        Which words follow which. A number is the order of a model that ``fit`` estimates from
        its own transcripts, which keeps cross-validation honest. By default all words are
        equally likely.
    units : {"auto", "word", "phone", "demisyllable"}, default="auto"
        What gets a model. A demisyllable is an on-glide from the phone before, then a
        stationary part. ``"auto"`` is demisyllables if there is a lexicon, and otherwise words.
    silence : bool, default=True
        Whether silence, or rest, may come before, between and after the words.
    min_glide_count : int, default=10
        An on-glide heard fewer times than this backs off to the one that its phone shares.
    lm_weight : float or "auto", default="auto"
        Multiplies the language model's log probabilities. ``"auto"`` follows how much the
        units' scores varied in training.
    word_penalty : float, default=0.0
        Taken off the score for each word, in nats. More gives fewer insertions.
    beam : float or "auto", default="auto"
        Paths further than this behind the best are dropped, in nats. ``np.inf`` or ``None``
        turns off all pruning, and the search is exact. ``"auto"`` follows how far the right
        paths fell behind in training.
    max_active : int, default=5000
        The most paths that a finite beam keeps at a frame.

    Attributes
    ----------
    units_ : list
        The units' names: words or phones, ``"<sil>"``, on-glides such as ``"T-UW"``, and shared
        on-glides such as ``"*-UW"``.
    n_states_ : ndarray of shape (n_units,)
        The number of states in each unit.
    lag_ : ndarray of shape (n_units,)
        Each unit's lag, which is 0 in an HMM.
    lm_weight_, beam_ : float
        The weight and the beam in use.
    vocabulary_ : list
        The words that ``predict`` can give.
    loss_curve_ : list of float
        Minus the mean score of a standardised frame, going into each pass over the last alignment.
    n_iter_ : int
        The number of those passes.
    converged_ : bool
        Whether they stopped because of the estimator's ``tol``.
    n_features_in_ : int
        The width of a frame.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if they had any.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden import HMMClassifier
    >>> from sk_hidden.recognition import ContinuousRecognizer
    >>> rng = np.random.default_rng(0)
    >>> shapes = {"up": np.linspace(1, 5, 12), "down": np.linspace(-1, -5, 12)}
    >>> def perform(words):
    ...     signal = np.concatenate([np.zeros(8), *map(shapes.get, words), np.zeros(8)])
    ...     return signal + rng.normal(0, 0.2, len(signal))
    >>> transcripts = [rng.choice(["up", "down"], 3) for _ in range(20)]
    >>> X = [perform(words) for words in transcripts]
    >>> model = ContinuousRecognizer(HMMClassifier()).fit(X, transcripts)
    >>> model.predict([perform(["down", "up", "up", "down"])])
    [['down', 'up', 'up', 'down']]
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {
        "estimator": [HMMClassifier, PHMMClassifier],
        "lexicon": [Lexicon, None],
        "language_model": [NGramModel, Interval(Integral, 1, 10, closed="both"), None],
        "units": [StrOptions({"auto", "word", "phone", "demisyllable"})],
        "silence": ["boolean"],
        "min_glide_count": [Interval(Integral, 1, None, closed="left")],
        "lm_weight": [StrOptions({"auto"}), Interval(Real, 0, None, closed="left")],
        "word_penalty": [Interval(Real, None, None, closed="neither")],
        "beam": [StrOptions({"auto"}), Interval(Real, 0, None, closed="right"), None],
        "max_active": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self,
        estimator: UnitEstimator,
        lexicon: Lexicon | None = None,
        language_model: NGramModel | int | None = None,
        units: str = "auto",
        *,
        silence: bool = True,
        min_glide_count: int = 10,
        lm_weight: float | str = "auto",
        word_penalty: float = 0.0,
        beam: float | str | None = "auto",
        max_active: int = 5000,
    ) -> None:
        self.estimator = estimator
        self.lexicon = lexicon
        self.language_model = language_model
        self.units = units
        self.silence = silence
        self.min_glide_count = min_glide_count
        self.lm_weight = lm_weight
        self.word_penalty = word_penalty
        self.beam = beam
        self.max_active = max_active

    def fit(self, X: SequencesLike, y: Transcripts) -> Self:
        """Train the units from a flat start, aligning and re-estimating in turn.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The utterances. One too short for its transcript is left out, with a warning.
        y : list of transcripts
            Each a list of words, or a string of words and spaces.

        Returns
        -------
        self
        """
        with all_or_nothing(self), serial_blas:
            self.estimator._validate_params()
            self._spells_words = self.units != "word" and (
                self.units != "auto" or self.lexicon is not None
            )
            transcripts = as_transcripts(y)
            utterances = check_sequences(
                self,
                X,
                reset=True,
                y=transcripts,
                request=column_request(self.estimator.emissions),
            )
            if not any(transcripts):
                raise ValueError("The transcripts have no words.")
            inventory = self._first_inventory(transcripts)
            corpus = Corpus(utterances, transcripts, self._lexicon)
            trained = EmbeddedTraining(self.estimator, corpus).run(inventory, self.min_glide_count)
            self._acoustic, self._decoders = trained.acoustic, DecoderCache()
            self._estimated = None
            if isinstance(self.language_model, Integral):
                order, allowed = int(self.language_model), self._lexicon or ()
                self._estimated = NGramModel.from_text(transcripts, order, vocabulary=allowed)
            self.loss_curve_, self.converged_ = trained.loss_curve, trained.states.converged
            self.n_iter_ = len(trained.loss_curve)
            self.transcriber()  # so that a language model that cannot work is refused now
        warn_too_short(trained.paths)
        if self.estimator.tol > 0 and not self.converged_:
            message = f"Training had not converged after max_iter={self.n_iter_} passes."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: SequencesLike) -> list[list[Word]]:
        """Return the likeliest words in each utterance.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The utterances.

        Returns
        -------
        list of lists of words
        """
        return self.transcriber().predict(self._check_input(X).sequences)

    def predict_n_best(self, X: SequencesLike, n_best: int = 10) -> list[list[Hypothesis]]:
        """Return each utterance's likeliest sentences, the best first.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The utterances.
        n_best : int, default=10
            The most sentences for an utterance. Hopeless ones are left out.

        Returns
        -------
        list of lists of Hypothesis
            The first of each list has the words of ``predict``.
        """
        check_scalar(n_best, "n_best", Integral, min_val=1)

        def read(lattice: Lattice) -> list[Hypothesis]:
            return [hypothesis for hypothesis, _ in lattice.n_best(n_best)]

        return self.transcriber().from_lattices(read, self._check_input(X).sequences)

    def predict_confidence(self, X: SequencesLike) -> list[Floats]:
        """Return the probability that each word of ``predict`` is right, against its rivals.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The utterances.

        Returns
        -------
        list of ndarray of shape (n_words,)
        """
        transcriber = self.transcriber()
        temperature = _CONFIDENCE_TEMPERATURE * usual_weight(transcriber.acoustic)
        read = partial(Lattice.confidences, temperature=temperature)
        return transcriber.from_lattices(read, self._check_input(X).sequences)

    def score(self, X: SequencesLike, y: Transcripts) -> float:
        """Return the word accuracy: one less the word error rate. Needs the ``speech`` extra.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The utterances.
        y : list of transcripts
            What was said.

        Returns
        -------
        float
            At most 1. Insertions can make it negative.
        """
        return 1.0 - word_error_rate(y, self.predict(X))

    def align(self, X: SequencesLike, y: Transcripts | None = None) -> list[Alignment]:
        """Find the frames of each word and each unit.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The utterances.
        y : list of transcripts, default=None
            What was said. By default, what ``predict`` hears.

        Returns
        -------
        list of Alignment
            One for each utterance. If it is too short for its transcript, the alignment is
            empty, with a warning. :func:`write_ctm` saves them.
        """
        transcriber, (utterances, _, starts) = self.transcriber(), self._check_input(X)
        transcripts = transcriber.predict(utterances) if y is None else as_transcripts(y)
        paths, names = transcriber.align(utterances, transcripts, tax_silence=True), self.units_
        return [
            describe(path, words, names, start)
            for path, words, start in zip(paths, transcripts, starts, strict=True)
        ]

    def segments(self, X: SequencesLike, y: Transcripts) -> tuple[Sequences, Array]:
        """Align the transcripts and cut out every unit, as data for a classifier.

        Parameters
        ----------
        X : list of array-like of shape (n_frames, n_features)
            The utterances.
        y : list of transcripts
            What was said.

        Returns
        -------
        segments : Sequences
            Views, in which a model that looks back reads the utterance's earlier frames.
        labels : ndarray of shape (n_segments,)
            The name of each one's unit, as text.
        """
        transcriber, utterances = self.transcriber(), self._check_input(X).sequences
        segments, units = cut_segments(utterances, transcriber.align(utterances, as_transcripts(y)))
        return segments, np.array(self.units_, dtype=str)[units]

    @property
    def units_(self) -> list[Word]:
        """The units' names."""
        return self._acoustic.inventory.names

    @property
    def n_states_(self) -> Array:
        """The number of states in each unit."""
        return self._acoustic.sizes

    @property
    def lag_(self) -> Array:
        """Each unit's lag."""
        return self._acoustic.model.emissions.lags[self._acoustic.layout.first_state[:-1]]

    @property
    def lm_weight_(self) -> float:
        """The language model's weight in use."""
        return self.transcriber().settings.lm_scale / math.log(10)

    @property
    def beam_(self) -> float:
        """The beam in use, in nats."""
        return self.transcriber().settings.beam

    @property
    def vocabulary_(self) -> list[Word]:
        """The words that ``predict`` can give."""
        return list(self.transcriber().decoder.vocabulary)

    @property
    def _lexicon(self) -> Lexicon | None:
        if self._spells_words and self.lexicon is None:
            raise ValueError("Phones and demisyllables need a lexicon.")
        return self.lexicon if self._spells_words else None

    def _first_inventory(self, transcripts: list[list[Word]]) -> Inventory:
        """The phones that the transcripts may use, with no on-glide but the shared ones."""
        lexicon = self._lexicon
        phones = words = list(distinct_words(transcripts, lexicon))
        if lexicon is not None:
            phones = sorted({phone for word in words for way in lexicon[word] for phone in way})
        inventory = Inventory(tuple(dict.fromkeys([*phones, *[SILENCE] * self.silence])))
        has_glides = lexicon is not None and self.units != "phone"
        return inventory.with_shared_glides() if has_glides else inventory

    def transcriber(self) -> Transcriber:
        """Return the decoder as now set. It serves this package's functions, and may change.

        :meta private:
        """
        check_is_fitted(self)
        self._validate_params()  # some may have been set since the fit
        model = self.language_model
        if isinstance(model, int | np.integer):
            if self._estimated is None or self._estimated.order != model:
                raise ValueError(f"To estimate a language model of order {model}, fit again.")
            model = self._estimated
        settings = search_settings(
            self._acoustic, self.lm_weight, self.word_penalty, self.beam, self.max_active
        )
        decoder = self._decoders.get((self._acoustic, self._lexicon, model))
        return Transcriber(decoder, settings, self.estimator.n_jobs)

    def _check_input(self, X: SequencesLike) -> Input:
        return check_input(self, X, reset=False)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_acoustic")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = tags.target_tags.required = True
        return tags
