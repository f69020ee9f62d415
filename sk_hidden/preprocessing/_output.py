"""What a transformer of sequences returns."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Self, SupportsIndex

import numpy as np
from sklearn import get_config
from sklearn.base import TransformerMixin

from .._utils.extras import require
from .._utils.typing import Array, Floats, SequencesLike


class SequenceList(list[SequencesLike]):
    """A list of sequences that ``FeatureUnion`` joins feature by feature.

    ``FeatureUnion`` hands its branches' outputs to NumPy, to be joined along the second axis.
    With plain lists that axis would be time, and ragged ones would be refused.
    """

    def __array_function__(
        self,
        function: Callable[..., object],
        types: Collection[type],
        args: tuple[SequencesLike, ...],
        kwargs: dict[str, object],
    ) -> object:
        is_union = (function, kwargs.get("axis")) in [(np.concatenate, 1), (np.hstack, None)]
        if is_union and args[0] is not self:
            joined = _side_by_side(args[0])
            wants_table = all(isinstance(branch, _PandasOutput) for branch in args[0])
            return _series_in_cells(joined) if wants_table else joined
        return function._implementation(*args, **kwargs)  # type: ignore[attr-defined]

    def __mul__(self, factor: SupportsIndex | float) -> Self:
        """Scale by one of a union's ``transformer_weights``. An integer repeats, as for a list."""
        if isinstance(factor, SupportsIndex):
            return type(self)(super().__mul__(factor))
        return type(self)(factor * frames for frames in self)


class _PandasOutput(SequenceList):
    """The result of ``set_output(transform="pandas")``, of which a union makes one DataFrame."""


def _series_in_cells(sequences: SequenceList) -> Array:
    """Return objects of shape (n_sequences, n_features), each a feature's whole series."""
    cells = np.fromiter((series for frames in sequences for series in frames.T), dtype=object)
    return cells.reshape(len(sequences), -1)


def _side_by_side(branches: Sequence[SequencesLike]) -> SequenceList:
    if len(set(map(len, branches))) > 1:
        raise ValueError(
            "Give the union's transformer_weights as floats: an integer repeats a list."
        )
    joined = SequenceList()
    for index, parts in enumerate(zip(*branches, strict=True)):
        if len(set(lengths := [len(part) for part in parts])) > 1:
            raise ValueError(
                f"Sequence {index} has {lengths} frames in the branches of the union. Trim "
                "before the union or after it, not in one branch."
            )
        joined.append(np.column_stack(parts))
    return joined


class SequenceOutputMixin(TransformerMixin):
    """``set_output`` for lists of sequences, which scikit-learn would take for one table."""

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(auto_wrap_output_keys=None, **options)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what each transformed sequence is.

        Parameters
        ----------
        transform : {"default", "pandas"}, default=None
            With ``"default"``, pandas DataFrames give DataFrames and all else gives arrays.
            ``"pandas"`` always gives DataFrames. None changes nothing.

        Returns
        -------
        self
        """
        if transform not in (None, "default", "pandas"):
            raise ValueError(f"transform must be 'default' or 'pandas', not {transform!r}.")
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # clone copies this name
        return self

    def _wants_pandas(self) -> bool:
        config = getattr(self, "_sklearn_output_config", {})
        return bool(config.get("transform", get_config()["transform_output"]) == "pandas")

    def _to_pandas(
        self, outputs: list[Floats], indexes: Iterable[object] | None = None
    ) -> SequenceList:
        """Name the outputs' columns, and give each its index, if it has one."""
        pandas = require("pandas", "pandas")
        columns = pandas.Index(self.get_feature_names_out())
        return (_PandasOutput if self._wants_pandas() else SequenceList)(
            pandas.DataFrame(frames, index, columns, copy=False)
            for frames, index in zip(outputs, indexes or [None] * len(outputs), strict=True)
        )
