"""The documentation of the parameters that hidden-control classifiers share."""

from inspect import cleandoc
from string import Template

from ..docstrings import Class, with_shared_docs

_ENTRIES = {
    "order": """order : int, "auto", dict or list, default="auto"
    How many of the frames just before it a frame is predicted from. ``"auto"`` takes a few,
    further apart in longer sequences. With zero, a state can only predict a constant.""",
    "error": """error : {"whitened", "euclidean"}, default="whitened"
    ``"whitened"`` measures an error against the covariance of its state's errors in training.
    ``"euclidean"`` is the plain squared distance in the units of ``X``, and ``tol`` is then a
    share of the features' mean variance.""",
    "energy_feature": """energy_feature : int, default=None
    A column that holds the natural logarithm of each frame's energy. If given, each frame's
    error is weighted by its energy, relative to the mean in training.""",
    "compress": """compress : bool, default=True
    Pass each feature whose tails are far heavier than a Gaussian's through a fitted ``asinh``.
    It is skipped where another parameter needs the units of ``X``.""",
    "activation": """activation : {"relu", "logistic", "tanh"}, default="relu"
    The hidden layer's function.""",
    "network_tol": """tol : float, default=0.01
    The learning rate is halved after each pass that lowers the loss by less than this, and
    training stops at the fifth halving. Zero makes every pass, at the full rate.""",
}


def with_control_docs(cls: Class) -> Class:
    """Fill in these entries of a classifier's docstring, and then those that all share."""
    cls.__doc__ = Template(cleandoc(cls.__doc__ or "")).safe_substitute(_ENTRIES)
    return with_shared_docs(cls)
