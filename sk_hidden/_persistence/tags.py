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
    "GMMHMMClassifier": "_classifiers.gaussian.gmmhmm:GMMHMMClassifier",
    "GeneticStructureSearchCV": "model_selection:GeneticStructureSearchCV",
    "HCDMClassifier": "_classifiers.control.hcdm:HCDMClassifier",
    "HCLPClassifier": "_classifiers.control.hclp:HCLPClassifier",
    "HCNNClassifier": "_classifiers.control.hcnn:HCNNClassifier",
    "HMMClassifier": "_classifiers.gaussian.hmm:HMMClassifier",
    "Interpolate": "preprocessing:Interpolate",
    "MFCC": "preprocessing:MFCC",
    "PHMMClassifier": "_classifiers.gaussian.phmm:PHMMClassifier",
    "SequenceScaler": "preprocessing:SequenceScaler",
    "Spotter": "recognition:Spotter",
    "TrimSilence": "preprocessing:TrimSilence",
    # Named tuples and frozen dataclasses
    "acoustic-model": "recognition.units._acoustic:AcousticModel",
    "blur": "_tables.windows:Blur",
    "calibration": "_classifiers.calibration:Calibration",
    "class-models": "_engine.class_models:ClassModels",
    "density-mapper": "_tables.network:DensityMapper",
    "energy": "_tables.windows:Energy",
    "error-measure": "_tables.errors:ErrorMeasure",
    "gaussian-emissions": "_tables.gaussian:GaussianEmissions",
    "gaussian-prior": "_tables.gaussian:Prior",
    "inventory": "recognition.units._inventory:Inventory",
    "length-model": "_classifiers.lengths:LengthModel",
    "lexicon": "recognition:Lexicon",
    "linear-emissions": "_tables.linear:LinearEmissions",
    "linear-predictor": "_tables.linear:LinearPredictor",
    "mapper-emissions": "_tables.network:MapperEmissions",
    "network-architecture": "_tables.network:Architecture",
    "network-predictor": "_tables.network:NetworkPredictor",
    "ngram-level": "recognition.language._trie:Level",
    "ngram-model": "recognition:NGramModel",
    "observed-transitions": "_tables.transitions:ObservedTransitions",
    "regression": "_tables.linear:Regression",
    "saturation": "_engine.wlrm:Saturation",
    "scaling": "_data.scaling:Scaling",
    "survey": "_data.survey:Survey",
    "tables": "_engine.model:Model",
    "topology": "trellis._topology:Topology",
    "transitions": "_tables.transitions:Transitions",
    "window-table": "_tables.windows:WindowTable",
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
