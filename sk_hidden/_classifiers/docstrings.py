"""The documentation of the parameters and attributes that classifiers share."""

from inspect import cleandoc, signature
from string import Template
from typing import TypeVar

Class = TypeVar("Class", bound=type)

# "{}" stands for the class's own default.
_PARAMETERS = {
    "n_states": """int, "auto", dict or list, default={}
    The number of states in a class's model. ``"auto"`` follows the topology, the lengths and
    the amount of data. Like the other structural parameters, it may differ by class: give
    ``{{label: value}}``, or a list in the order of ``classes_``. A chain gets no more states than
    its longest sequence has frames.""",
    "emissions": """{{"auto", "gaussian", "categorical", "poisson"}}, list or dict, default={}
    The family of densities for all the features, or for each by place or by name. Under
    ``"auto"``, text and pandas categories are categorical, and numbers are Gaussian. See
    :doc:`/symbols`.""",
    "n_mix": """int, "auto", dict or list, default={}
    The most Gaussians in a state. A state with too few frames gets fewer.""",
    "covariance_type": """{{"auto", "full", "diag", "tied", "spherical"}}, default={}
    The shape of each covariance. ``"tied"`` shares a full one within a class, and
    ``"spherical"`` has one variance for all the standardised features.""",
    "criterion": """{{"likelihood", "wlrm"}}, default={}
    ``"wlrm"`` follows maximum likelihood with :doc:`discriminative training </discriminative>`.""",
    "shrinkage": """float or "auto", default={}
    How many frames the covariance pooled over all classes is worth in each Gaussian's own. For
    symbols it is the worth of a shorter context, and for counts that of the overall rate. Zero
    turns off every prior.""",
    "reg_covar": """float, default={}
    Added to each variance, as a share of that feature's variance in the training data.""",
    "topology": """{{"auto", "linear", "left-right", "ergodic"}} or boolean matrix, default={}
    Which arcs exist. ``"linear"`` stays or steps, ``"left-right"`` may also skip a state, and
    ``"ergodic"`` goes anywhere. ``"auto"`` is linear where the sequences of a class clearly share
    a course in time. Otherwise held-out scores choose between linear and ergodic.""",
    "end_state": """{{"last", "any"}}, default={}
    Where a path through a chain may end. A graph with an arc that leads back has no last state,
    and may end anywhere.""",
    "priors": """{{"empirical", "uniform"}}, dict or array-like, default={}
    The probability of each class before a sequence is seen.""",
    "max_iter": """int, default={}
    The most passes over the data, once the model has its full size.""",
    "tol": """float, default={}
    Training stops when a pass gains less than this for each frame. Each parameter of new Gaussian
    states counts as ten more frames, since smaller gains only fit noise. Zero makes every pass.""",
    "warm_start": """bool, default={}
    Carry on from the fitted model, whose structure and scaling are kept. Known classes in ``y``
    are trained further, new ones are added, and absent ones are left as they are.""",
    "n_jobs": """int, default={}
    The number of threads, or under joblib's Dask backend, of workers. It doesn't change the
    result.""",
    "random_state": """int, RandomState instance or None, default={}
    The seed of anything random. NumPy's global generator is never used.""",
    "verbose": """int, default={}
    Show progress bars, which needs tqdm.""",
}
_ATTRIBUTES = """classes_ : ndarray of shape (n_classes,)
    The labels, sorted.
class_count_ : ndarray of shape (n_classes,)
    The weighted number of training sequences in each class.
class_prior_ : ndarray of shape (n_classes,)
    The prior probability of each class.
topology_ : str
    The topology that ``"auto"`` chose, or the one that a mask most resembles.
n_states_ : ndarray of shape (n_classes,)
    The number of states that each class got.
loss_curve_ : list of float
    The training loss at each pass.
n_iter_ : int
    The number of passes made.
converged_ : bool
    Whether every class met ``tol`` before ``max_iter``.
n_features_in_ : int
    The width of a frame.
feature_names_in_ : ndarray of shape (n_features,)
    The column names, if the sequences were DataFrames."""


def with_shared_docs(cls: Class) -> Class:
    """Fill in ``$parameter`` and ``$attributes`` in a classifier's docstring."""
    entries = {
        name: f"{name} : " + _PARAMETERS[name].format(repr(parameter.default).replace("'", '"'))
        for name, parameter in signature(cls).parameters.items()
        if name in _PARAMETERS
    }
    template = Template(cleandoc(cls.__doc__ or ""))
    cls.__doc__ = template.substitute(entries, attributes=_ATTRIBUTES)
    return cls
