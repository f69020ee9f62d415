"""Small networks that are steered by a state code: the HCNN's and the HCDM's."""

from .mapper import DensityMapper, MapperEmissions, add_response_gradient, respond_all
from .perceptron import (
    ACTIVATIONS,
    RAISED_LOGISTIC,
    SQUAREPLUS,
    Adam,
    Architecture,
    Layers,
    add_noise,
    descend,
    draw_noise,
    unpack,
)
from .predictor import NetworkPredictor, back_propagate

__all__ = [
    "ACTIVATIONS",
    "RAISED_LOGISTIC",
    "SQUAREPLUS",
    "Adam",
    "Architecture",
    "DensityMapper",
    "Layers",
    "MapperEmissions",
    "NetworkPredictor",
    "add_noise",
    "add_response_gradient",
    "back_propagate",
    "descend",
    "draw_noise",
    "respond_all",
    "unpack",
]
