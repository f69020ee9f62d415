"""Which channels deserve the filters, when there are too many for each filter to read all."""

import numpy as np

from ..._utils.typing import Floats, Integers

_EVEN_SHARE = 0.2  # of the attention, for what shows in no plain statistic
_N_BEST = 4  # statistics by which a channel is judged


def share_attention(statistics: Floats, labels: Integers) -> Floats:
    """Return a share for each channel, by how far its best statistics tell the classes apart.

    ``statistics`` has shape (n_sequences, n_statistics, n_channels).
    """
    n_sequences, _, n_channels = statistics.shape
    members = labels == np.unique(labels)[:, None]
    counts, centred = members.sum(axis=1), statistics - statistics.mean(axis=0)
    between = np.tensordot(1 / counts, np.tensordot(members, centred, 1) ** 2, 1)
    explained = between / (np.square(centred).sum(axis=0) + 1e-6 * n_sequences)
    # Chance alone explains this share of the variance, and seldom three deviations more.
    chance = (len(counts) - 1) / n_sequences
    deviation = np.sqrt(2 * chance * (1 - chance) / n_sequences)
    best = np.sort(explained, axis=0)[-_N_BEST:].mean(axis=0)
    merits = np.maximum(best - chance - 3 * deviation, 0) + 1e-3
    return _EVEN_SHARE / n_channels + (1 - _EVEN_SHARE) * merits / merits.sum()
