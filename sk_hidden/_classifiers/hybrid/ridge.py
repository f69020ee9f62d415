"""Ridge regression through the table of inner products, with exact leave-one-out errors."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack

from ..._utils.typing import Floats, Singles


class Solution(NamedTuple):
    """A ridge fit in the dual. The intercept is one more input, which is always one."""

    root: Floats  # (n_rows, n_rows): the inverse of the penalised table is root.T @ root
    duals: Floats  # (n_rows, n_targets): each row's part in the coefficients
    diagonal: Floats  # (n_rows, 1): of the inverse

    @classmethod
    def of(cls, gram: Singles, penalties: Floats, targets: Floats) -> Solution:
        """Solve with a penalty for each row, which is the common one over the row's weight."""
        table = np.add(gram.T, 1.0, dtype=float, order="F")
        table[np.diag_indices_from(table)] += penalties
        factor = cholesky(table, lower=True, overwrite_a=True, check_finite=False)
        root, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
        return cls(root, root.T @ (root @ targets), np.einsum("ij,ij->j", root, root)[:, None])

    @property
    def errors(self) -> Floats:
        """Each row's targets, less their prediction by a fit to all the other rows."""
        return self.duals / self.diagonal
