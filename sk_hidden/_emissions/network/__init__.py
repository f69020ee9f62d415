"""Small networks that are steered by a state code: the HCNN's and the HCDM's."""

from ._mapper import DensityMapper
from ._perceptron import ACTIVATIONS, Adam, Architecture
from ._predictor import NetworkPredictor

__all__ = ["ACTIVATIONS", "Adam", "Architecture", "DensityMapper", "NetworkPredictor"]
