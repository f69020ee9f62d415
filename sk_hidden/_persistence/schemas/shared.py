"""The entries that many estimators have."""

from ..._data.padding import NEVER
from ..._utils.schema import flag, integer, labels, list_of, number, size

INPUT = {
    "n_features_in": size("n_features").at("n_features_in_"),
    "feature_names_in": labels("n_features").at("feature_names_in_").optional(),
    "fitted_on_table": flag.at("_fitted_on_table"),
    "fitted_on_rows": flag.at("_fitted_on_rows").default(False),
    "zero_padding": integer.at("_zero_padding").default(NEVER),
}
# A model that was imported, or made from known values, has had no training.
TRAINING = {
    "loss_curve": list_of(number).at("loss_curve_").optional(),
    "converged": flag.at("converged_").optional(),
}
N_ITER = {"n_iter_": lambda model: len(model.loss_curve_) if hasattr(model, "loss_curve_") else 0}
