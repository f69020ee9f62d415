"""What scikit-learn's ``set_output`` and ``set_fit_request`` leave on an estimator."""

from sklearn import config_context
from sklearn.base import BaseEstimator

REQUESTS = "_metadata_request"
OUTPUT = "_sklearn_output_config"


def requests_of(estimator: BaseEstimator) -> dict[str, dict[str, object]]:
    """Return the arguments of ``set_fit_request`` and its kin, by method."""
    return getattr(estimator, REQUESTS)._serialize() if hasattr(estimator, REQUESTS) else {}


def set_requests(estimator: BaseEstimator, requests: object) -> None:
    if not isinstance(requests, dict):
        raise ValueError("Its metadata requests are not a mapping.")
    with config_context(enable_metadata_routing=True):
        for method, requested in requests.items():
            getattr(estimator, f"set_{method}_request")(**requested)
