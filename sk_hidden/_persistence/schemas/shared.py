"""The entries that many estimators have."""

from ..._data.columns import Column
from ..._data.padding import NEVER
from ..._tables.families import FAMILIES
from ..._utils.schema import Schema, choice, flag, integer, labels, list_of, number, record, size

Schema(
    "column",
    Column,
    {
        "family": choice(*FAMILIES),
        "kind": choice("real", "count", "symbol"),
        "symbols": labels(None).or_none(),
    },
    checks={
        "the column is of the kind that its family reads": lambda column: (
            column.kind == FAMILIES[column.family].reads
            and (column.kind == "symbol") == (column.symbols is not None)
        )
    },
)


# The number of symbols ties the vocabularies to the tables that their codes point into.
_COLUMNS = list_of(record(Column), "n_features").implying(
    lambda columns: {"n_symbols": sum(column.n_symbols for column in columns)}
)
INPUT = {
    "columns": _COLUMNS.or_none().at("_columns").optional(),
    "n_features_in": size("n_features").at("n_features_in_"),
    "feature_names_in": labels("n_features").at("feature_names_in_").optional(),
    "fitted_on_table": flag.at("_fitted_on_table"),
    "fitted_on_rows": flag.at("_fitted_on_rows").default(False),
    "zero_padding": integer.at("_zero_padding").default(NEVER),
    "was_padded": flag.at("_was_padded").default(False),
}
# A model that was imported, or made from known values, has had no training.
TRAINING = {
    "loss_curve": list_of(number).at("loss_curve_").optional(),
    "converged": flag.at("converged_").optional(),
}
N_ITER = {"n_iter_": lambda model: len(model.loss_curve_) if hasattr(model, "loss_curve_") else 0}
