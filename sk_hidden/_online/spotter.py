"""Finding a classifier's classes in an endless stream."""

import math
from numbers import Integral, Real
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._classifiers.base import BaseSequenceClassifier
from .._data.sequences import Sequences
from .._data.validation import check_sequences, fitted_columns
from .._engine.class_models import ClassModels
from .._tables.gaussian import GaussianEmissions
from .._tables.protocol import Table
from .._utils.pipelines import reach, unwrap
from .._utils.sklearn import Interval, StrOptions, validate_params
from .._utils.typing import Estimator, SequencesLike
from .background import fit_background
from .frames import FrameStream
from .spotting import Detection, Listener, Rules


class _Costs(NamedTuple):
    """In nats for each feature."""

    frame_margin: float  # how far the background may fall below a frame's best state
    per_state: float  # the threshold, for each state of a class


# Tuned on spoken digits among noise and other speech. With recordings of the background to rely
# on, less is asked of an event itself.
_WITHOUT_RECORDINGS = _Costs(frame_margin=0.18, per_state=0.12)
_WITH_RECORDINGS = _Costs(frame_margin=0.24, per_state=0.04)
_MOST_STAY = 2.5  # as a multiple of the usual
_STAY_OF_A_LONE_STATE = 40.0  # in frames; a model of one state holds no record of duration
_FEWEST_FEATURES = 14  # a few features still tell states well apart


class Spotter:
    """Find known events in an endless stream in which mostly nothing happens.

    The classifier's models run in a loop with a background model, which learns from the stream
    as it goes. Time and memory for each frame are constant. Read more in :doc:`/spotting`.

    Parameters
    ----------
    classifier : estimator
        A fitted classifier with Gaussian states, or a pipeline that ends in one and that
        :func:`~sk_hidden.stream` accepts.
    background : list, default=None
        Recordings that hold no event, as ``classifier.predict`` would take them. They cut false
        alarms, most of all when they include whatever resembles an event.
    threshold : float or "auto", default="auto"
        By how many nats an event's model must beat the background. More gives fewer false
        alarms and more misses. ``"auto"`` grows with the numbers of features and states.
    max_delay : int, default=50
        An event is reported this many frames after its end. Until then it may be revised.
    sample_rate : float, default=None
        The rate of the samples to come, as for :func:`~sk_hidden.stream`.

    Attributes
    ----------
    threshold_ : float
        The threshold in use.

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden import HMMClassifier
    >>> from sk_hidden.recognition import Spotter
    >>> rng = np.random.default_rng(0)
    >>> rise = np.linspace(2, 6, 30)
    >>> X = [shape + rng.normal(0, 0.2, 30) for shape in [rise, -rise] * 10]
    >>> spotter = Spotter(HMMClassifier(n_states=5).fit(X, ["up", "down"] * 10))
    >>> signal = rng.normal(0, 0.2, 1000)
    >>> signal[600:630] -= rise
    >>> [(event.label, event.start, event.end) for event in spotter.update(signal)]
    [('down', 600, 630)]
    """

    @validate_params(
        {
            "background": ["array-like", None],
            "threshold": [StrOptions({"auto"}), Interval(Real, 0, None, closed="left")],
            "max_delay": [Interval(Integral, 0, None, closed="left")],
        },
        prefer_skip_nested_validation=True,
    )
    def __init__(
        self,
        classifier: Estimator,
        background: SequencesLike = None,
        *,
        threshold: float | str = "auto",
        max_delay: int = 50,
        sample_rate: float | None = None,
    ) -> None:
        last = unwrap(classifier)[1]
        check_is_fitted(last)
        models = (
            FrameStream(classifier, sample_rate).models
            if isinstance(last, BaseSequenceClassifier)
            else None
        )
        if fitted_columns(last):
            raise ValueError("Spotter needs Gaussian features, not symbols or counts.")
        if models is None or not isinstance(models.model.emissions, GaussianEmissions):
            raise ValueError(
                f"Spotter compares likelihoods, which {type(last).__name__} does not give. Use "
                "PHMMClassifier, HMMClassifier or GMMHMMClassifier."
            )
        n_values = last.n_features_in_ * models.model.emissions.frames_per_score
        rates = _WITHOUT_RECORDINGS if background is None else _WITH_RECORDINGS
        margin, per_state = np.multiply(rates, max(n_values, _FEWEST_FEATURES))
        usual = per_state * last.n_states_.mean()
        max_stay = math.ceil(_MOST_STAY * _usual_stay(models))
        recorded = None
        if background is not None:
            sequences = check_sequences(last, reach(classifier, background)[1], reset=False)
            chunk = models.scaling.pack(sequences)
            scaled = Sequences.from_arrays(np.split(chunk.buffer, chunk.offsets[1:-1]))
            recorded = fit_background(models.model.emissions, scaled)
        rules = Rules(float(usual if threshold == "auto" else threshold), float(margin), max_stay)
        self._start(classifier, recorded, list(rules), int(max_delay), sample_rate)

    def _start(
        self,
        classifier: Estimator,
        recorded: ClassModels | None,
        rules: list[float],
        max_delay: int,
        sample_rate: float | None,
    ) -> None:
        self._classifier, self._recorded, self._rules = classifier, recorded, Rules._make(rules)
        self._max_delay, self._sample_rate = max_delay, sample_rate
        self._frames = FrameStream(classifier, sample_rate, zero_padding=False)
        self.reset()

    def _to_fields(self) -> dict[str, object]:
        return {
            "classifier": self._classifier,
            "recorded": self._recorded,
            "rules": list(self._rules),
            "max_delay": self._max_delay,
            "sample_rate": self._sample_rate,
        }

    @classmethod
    def _from_fields(
        cls,
        classifier: Estimator,
        recorded: ClassModels | None,
        rules: list[float],
        max_delay: int,
        sample_rate: float | None,
    ) -> Self:
        spotter = object.__new__(cls)
        spotter._start(classifier, recorded, rules, max_delay, sample_rate)
        return spotter

    def update(self, chunk: ArrayLike) -> list[Detection]:
        """Take what has just arrived, and return the events that have become final.

        Parameters
        ----------
        chunk : array-like
            Frames or samples, as for :func:`~sk_hidden.stream`. How the stream is cut
            into chunks makes no difference.

        Returns
        -------
        list of Detection
        """
        self._listener.advance(self._frames.update(chunk))
        return self._listener.take_settled()

    def finish(self) -> list[Detection]:
        """End the stream, and return the events that were still held back.

        Returns
        -------
        list of Detection
        """
        self._listener.advance(self._frames.finish())
        if self.n_frames == 0:
            raise ValueError("The sequence is empty: nothing was given to update.")
        self._listener.settle(self.n_frames)
        return self._listener.take_settled()

    def reset(self) -> None:
        """Forget the stream so far, and what was learned from it, and start another."""
        self._frames.reset()
        models, labels = self._frames.models, self._frames.classifier.classes_.tolist()
        self._listener = Listener(models, self._recorded, labels, self._rules, self._max_delay)

    @property
    def n_frames(self) -> int:
        """How many frames have been scored."""
        return self._listener.n_frames

    @property
    def threshold_(self) -> float:
        """The threshold in use."""
        return self._rules.threshold


def _usual_stay(models: ClassModels[Table]) -> float:
    """Return how many frames a path spends in a state, on average over the slowest class."""
    layout, transitions = models.layout, models.model.transitions
    assert transitions
    loops = (layout.sources == layout.targets) * np.exp(transitions.log_probabilities)
    leaving = 1 - np.bincount(layout.sources, loops)
    can_leave = leaving > 1e-6  # a chain's last state cannot
    if not can_leave.any():
        return _STAY_OF_A_LONE_STATE
    n_frames = np.add.reduceat(can_leave / np.maximum(leaving, 1e-6), layout.first_state[:-1])
    n_states = np.add.reduceat(can_leave, layout.first_state[:-1], dtype=np.intp)
    return float(np.max(n_frames / np.maximum(n_states, 1)))
