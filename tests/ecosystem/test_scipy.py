"""A sparse array is rejected with the conversion to use."""

import numpy as np
import pytest

from support.containers import check_rejected

sparse = pytest.importorskip("scipy.sparse")


@pytest.mark.parametrize("name", ["csr_array", "coo_array", "dok_array", "csc_matrix"])
def test_sparse_array_raises(name):
    matrix = getattr(sparse, name)(np.eye(3))
    check_rejected(matrix, rf"{name}.*toarray")
    check_rejected([matrix], rf"{name}.*toarray")
