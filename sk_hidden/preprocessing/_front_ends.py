"""The two papers' features."""

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline

from .._utils.sklearn import StrOptions, validate_params
from ._deltas import Deltas
from ._framewise import FrameWise
from ._mfcc import MFCC


@validate_params(
    {"paper": [StrOptions({"hidden-control", "partly-hidden"})]},
    prefer_skip_nested_validation=True,
)
def make_front_end(paper: str, **options: object) -> Pipeline:
    """Build the pipeline from audio to the features that one of the papers used.

    Neither paper gives its filters or its window. These are :class:`MFCC`'s defaults, with
    frames of 32 ms where they come every 16 ms.

    Parameters
    ----------
    paper : {"hidden-control", "partly-hidden"}
        ``"hidden-control"`` gives 17 features every 16 ms: C1 to C8, the delta of the log
        energy, and the deltas of C1 to C8. ``"partly-hidden"`` gives 26 every 10 ms: the log
        energy, C1 to C12, and their deltas.
    **options : dict
        Parameters of :class:`MFCC`, such as ``sample_rate``.

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> import numpy as np
    >>> from sk_hidden.preprocessing import make_front_end
    >>> second = np.sin(np.arange(8000))
    >>> make_front_end("hidden-control", sample_rate=8000).fit_transform([second])[0].shape
    (61, 17)
    """
    if paper == "partly-hidden":
        return make_pipeline(MFCC().set_params(**options), Deltas())
    if not options.get("energy", True):
        raise ValueError("The hidden-control features need the energy, for its delta.")
    drop_energy = ColumnTransformer(
        [("energy", "drop", [0])], remainder="passthrough", verbose_feature_names_out=False
    )
    mfcc = MFCC(8, frame_length=0.032, frame_step=0.016).set_params(**options)
    return make_pipeline(mfcc, Deltas(), FrameWise(drop_energy))
