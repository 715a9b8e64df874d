"""Orders and distributions of values that defeat a naive selection or counting algorithm."""

import numpy as np

DISTRIBUTIONS = {
    "random": lambda a: a,
    "ascending": lambda a: np.sort(a),
    "descending": lambda a: np.sort(a)[..., ::-1].copy(),
    "constant": lambda a: np.full_like(a, a.flat[0]),
    "periodic": lambda a: np.resize(a.flat[:8], a.shape),
    "two-valued": lambda a: np.where(a < a.flat[0], a.flat[0], a.flat[1]),
}
