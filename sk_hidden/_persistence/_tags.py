"""Every class that a model file may name, under a tag that never changes.

When a class moves or is renamed, change its path here and keep its tag. When its fields
change, add a step to ``_migrations``.
"""

from functools import cache
from pkgutil import resolve_name

_OURS = {
    # Estimators
    "ContinuousRecognizer": "recognition:ContinuousRecognizer",
    "Deltas": "preprocessing:Deltas",
    "FrameWise": "preprocessing:FrameWise",
    "GMMHMMClassifier": "_classifiers.gmmhmm:GMMHMMClassifier",
    "GeneticStructureSearchCV": "model_selection:GeneticStructureSearchCV",
    "HCDMClassifier": "_classifiers.hcdm:HCDMClassifier",
    "HCLPClassifier": "_classifiers.hclp:HCLPClassifier",
    "HCNNClassifier": "_classifiers.hcnn:HCNNClassifier",
    "HMMClassifier": "_classifiers.hmm:HMMClassifier",
    "Interpolate": "preprocessing:Interpolate",
    "MFCC": "preprocessing:MFCC",
    "PHMMClassifier": "_classifiers.phmm:PHMMClassifier",
    "SequenceScaler": "preprocessing:SequenceScaler",
    "Spotter": "recognition:Spotter",
    "TrimSilence": "preprocessing:TrimSilence",
    # Named tuples and frozen dataclasses
    "acoustic-model": "recognition._acoustic:AcousticModel",
    "blur": "_emissions._windows:Blur",
    "calibration": "_classifiers._calibration:Calibration",
    "class-models": "_classifiers._class_models:ClassModels",
    "density-mapper": "_emissions.network:DensityMapper",
    "energy": "_emissions._windows:Energy",
    "error-measure": "_emissions._errors:ErrorMeasure",
    "gaussian-emissions": "_emissions.gaussian:GaussianEmissions",
    "gaussian-prior": "_emissions.gaussian:Prior",
    "inventory": "recognition._units:Inventory",
    "length-model": "_classifiers._lengths:LengthModel",
    "lexicon": "recognition:Lexicon",
    "linear-emissions": "_emissions.linear:LinearEmissions",
    "linear-predictor": "_emissions.linear:LinearPredictor",
    "mapper-emissions": "_emissions.network:MapperEmissions",
    "network-architecture": "_emissions.network:Architecture",
    "network-predictor": "_emissions.network:NetworkPredictor",
    "ngram-level": "recognition._trie:Level",
    "ngram-model": "recognition:NGramModel",
    "observed-transitions": "_transitions:ObservedTransitions",
    "regression": "_emissions.linear:Regression",
    "saturation": "_wlrm:Saturation",
    "scaling": "_scaling:Scaling",
    "survey": "_survey:Survey",
    "tables": "_training:Model",
    "topology": "_topology:Topology",
    "transitions": "_transitions:Transitions",
    "window-table": "_emissions._windows:WindowTable",
}
_SCIKIT_LEARN = {
    "compose": ["ColumnTransformer"],
    "decomposition": ["PCA", "TruncatedSVD"],
    "discriminant_analysis": ["LinearDiscriminantAnalysis"],
    "feature_selection": ["VarianceThreshold"],
    "impute": ["MissingIndicator", "SimpleImputer"],
    "model_selection": [
        "GroupKFold",
        "GroupShuffleSplit",
        "KFold",
        "LeaveOneGroupOut",
        "LeaveOneOut",
        "LeavePGroupsOut",
        "PredefinedSplit",
        "RepeatedKFold",
        "RepeatedStratifiedKFold",
        "ShuffleSplit",
        "StratifiedGroupKFold",
        "StratifiedKFold",
        "StratifiedShuffleSplit",
        "TimeSeriesSplit",
    ],
    "pipeline": ["Pipeline"],
    "preprocessing": [
        "FunctionTransformer",  # with no function, it is a ColumnTransformer's "passthrough"
        "MaxAbsScaler",
        "MinMaxScaler",
        "Normalizer",
        "RobustScaler",
        "StandardScaler",
    ],
}
PATHS = {tag: f"sk_hidden.{path}" for tag, path in _OURS.items()} | {
    f"sklearn.{name}": f"sklearn.{module}:{name}"
    for module, names in _SCIKIT_LEARN.items()
    for name in names
}


@cache
def class_of(tag: str) -> type:
    if tag not in PATHS:
        raise ValueError(f"It names the type {tag!r}, which this release doesn't know.")
    return resolve_name(PATHS[tag])


@cache
def tag_of(cls: type) -> str | None:
    """Return the tag of exactly this class: a subclass may behave in ways that no file holds."""
    namesakes = (tag for tag, path in PATHS.items() if path.endswith(f":{cls.__name__}"))
    return next((tag for tag in namesakes if class_of(tag) is cls), None)
