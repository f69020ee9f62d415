"""What a file holds of each class, by area. Importing a module declares its schemas.

A table family declares its own, beside its class, unless it is listed here.
"""

from . import (
    classifiers,
    control,
    engine,
    gaussian,
    hybrid,
    language,
    markov,
    preprocessing,
    recognition,
    search,
)

__all__ = [
    "classifiers",
    "control",
    "engine",
    "gaussian",
    "hybrid",
    "language",
    "markov",
    "preprocessing",
    "recognition",
    "search",
]
