"""The families of densities that generative states can hold, by the names that users give."""

from .._data.survey import TrainingSet
from .._utils.typing import Integers
from .gaussian.plan import GAUSSIAN
from .protocol import EmissionTable, Family, Settings, Shapes

FAMILIES: dict[str, Family] = {
    "gaussian": GAUSSIAN,
}


def plan_emissions(
    data: TrainingSet, shapes: Shapes, settings: Settings, like: EmissionTable | None = None
) -> tuple[EmissionTable, Integers]:
    """Return untrained states for the data's columns, and the mixture size each should reach.

    States that will join those of a fitted table, ``like``, are scored on its terms.
    """
    return FAMILIES[data.columns[0].family].plan(data, shapes, settings, like)
