"""The classifiers that have a model for each class."""

import math

from ..._classifiers.base import BaseSequenceClassifier
from ..._classifiers.calibration import Calibration, Familiar
from ..._classifiers.control.hcdm import HCDMClassifier
from ..._classifiers.control.hclp import HCLPClassifier
from ..._classifiers.control.hcnn import HCNNClassifier
from ..._classifiers.gaussian.gmmhmm import GMMHMMClassifier
from ..._classifiers.gaussian.hmm import HMMClassifier
from ..._classifiers.gaussian.phmm import PHMMClassifier
from ..._classifiers.lengths import LengthModel
from ..._classifiers.novelty import Novelty
from ..._data.survey import Survey
from ..._engine.class_models import ClassModels
from ..._utils.schema import Entry, Schema, floats, instance, integer, labels, number, record
from .shared import INPUT, N_ITER, TRAINING

Schema("familiar", Familiar, dict.fromkeys(["lowest", "highest", "reach"], number))
Schema(
    "calibration",
    Calibration,
    {
        "scale": number,
        "longest": integer.or_none(),
        "precision": number.default(0.0),
        "familiar": record(Familiar).or_none().default(None),
    },
)
Schema(
    "length-model",
    LengthModel,
    {
        "centers": floats("n_classes"),
        "variance": number,
        "weight": number.default(1.0),
        "most_odds": number.default(math.inf),
    },
)
Schema("novelty", Novelty, {"least_motion": floats("n_features")})

_CLASSIFIER = {
    **INPUT,
    **TRAINING,
    "classes": labels("n_classes").at("classes_"),
    "class_count": floats("n_classes").at("class_count_"),
    "class_prior": floats("n_classes").at("class_prior_"),
    "tallies": floats("n_classes", 3).at("_tallies"),
    "models": record(ClassModels).at("_models"),
    "calibration": record(Calibration).at("_calibration"),
    "length_model": record(LengthModel).or_none().at("_length_model"),
    "novelty": record(Novelty).or_none().default(None).at("_novelty"),
    "survey": record(Survey).at("_survey"),
    "settings": instance(dict).at("_settings"),
}


def _classifier(tag: str, cls: type[BaseSequenceClassifier], **own: Entry) -> None:
    Schema(tag, cls, _CLASSIFIER | own, role="estimator", rebuilt=N_ITER)


_classifier("GMMHMMClassifier", GMMHMMClassifier)
_classifier("HMMClassifier", HMMClassifier)
_classifier("PHMMClassifier", PHMMClassifier)

_classifier("HCDMClassifier", HCDMClassifier)
_classifier("HCLPClassifier", HCLPClassifier)
_classifier("HCNNClassifier", HCNNClassifier, input_noise=number.at("input_noise_").optional())
