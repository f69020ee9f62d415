"""The objects of scikit-learn that a file may hold. Their attributes are stored as they are."""

from inspect import signature
from pkgutil import resolve_name

import sklearn
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

from .._utils.schema import Fields
from .calibration import for_this_version, with_kind_of_score
from .settings import REQUESTS, requests_of, set_requests

_CLASSES = {
    "calibration": [
        "CalibratedClassifierCV",
        "_CalibratedClassifier",
        "_SigmoidCalibration",
        "_TemperatureScaling",
    ],
    "compose": ["ColumnTransformer"],
    "decomposition": ["PCA", "TruncatedSVD"],
    "discriminant_analysis": ["LinearDiscriminantAnalysis"],
    "ensemble": [
        "AdaBoostClassifier",
        "BaggingClassifier",
        "StackingClassifier",
        "VotingClassifier",
    ],
    "feature_selection": ["VarianceThreshold"],
    "frozen": ["FrozenEstimator"],
    "impute": ["MissingIndicator", "SimpleImputer"],
    "isotonic": ["IsotonicRegression"],
    "linear_model": ["LogisticRegression"],
    "model_selection": [
        "FixedThresholdClassifier",
        "GridSearchCV",
        "GroupKFold",
        "GroupShuffleSplit",
        "KFold",
        "LeaveOneGroupOut",
        "LeaveOneOut",
        "LeavePGroupsOut",
        "PredefinedSplit",
        "RandomizedSearchCV",
        "RepeatedKFold",
        "RepeatedStratifiedKFold",
        "ShuffleSplit",
        "StratifiedGroupKFold",
        "StratifiedKFold",
        "StratifiedShuffleSplit",
        "TimeSeriesSplit",
    ],
    "multiclass": ["OneVsOneClassifier", "OneVsRestClassifier"],
    "naive_bayes": ["GaussianNB"],
    "neural_network": ["MLPClassifier"],
    "pipeline": ["Pipeline"],
    "preprocessing": [
        "FunctionTransformer",  # with no function, it is a ColumnTransformer's "passthrough"
        "LabelBinarizer",
        "LabelEncoder",
        "MaxAbsScaler",
        "MinMaxScaler",
        "Normalizer",
        "RobustScaler",
        "StandardScaler",
    ],
    "semi_supervised": ["SelfTrainingClassifier"],
}
PATHS = {
    f"sklearn.{name}": f"sklearn.{module}:{name}"
    for module, names in _CLASSES.items()
    for name in names
}
_CALIBRATED = "sklearn._CalibratedClassifier"
_SEARCHES = GridSearchCV, RandomizedSearchCV


def tag_of(cls: type) -> str | None:
    """Return the tag of exactly this class: a subclass may behave in ways that no file holds."""
    tag = f"sklearn.{cls.__name__}"
    return tag if tag in PATHS and resolve_name(PATHS[tag]) is cls else None


def fields_of(thing: object) -> Fields:
    if not isinstance(thing, BaseEstimator):
        # It is its arguments. A splitter that repeats another keeps that one's in cvargs.
        arguments = vars(thing) | getattr(thing, "cvargs", {})
        fields = {name: arguments[name] for name in signature(type(thing)).parameters}
        return with_kind_of_score(fields) if tag_of(type(thing)) == _CALIBRATED else fields
    fields = dict(sorted(thing.__getstate__().items()))
    del fields["_sklearn_version"]
    if isinstance(thing, _SEARCHES):
        fields.pop("scorer_", None)  # which build makes again
    fields.pop("_optimizer", None)  # a network's momentum; more training starts a new one
    if REQUESTS in fields:
        fields[REQUESTS] = requests_of(thing)
    return fields


def build(tag: str, fields: Fields) -> object:
    cls = resolve_name(PATHS[tag])
    if not issubclass(cls, BaseEstimator):
        return cls(**for_this_version(fields) if tag == _CALIBRATED else fields)
    # Through the constructor, so that a parameter newer than the file gets its default.
    parameters = signature(cls).parameters
    estimator = cls(**{name: value for name, value in fields.items() if name in parameters})
    requests = fields.pop(REQUESTS, {})
    estimator.__setstate__(fields | {"_sklearn_version": sklearn.__version__})
    set_requests(estimator, requests)
    if isinstance(estimator, _SEARCHES) and hasattr(estimator, "cv_results_"):
        estimator.scorer_ = _scorer_of(estimator)
    return estimator


def _scorer_of(search: GridSearchCV | RandomizedSearchCV) -> object:
    scoring = search.scoring
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: check_scoring(search.estimator, each) for name, each in scoring.items()}
    return check_scoring(search.estimator, scoring)
