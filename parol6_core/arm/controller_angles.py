"""The maker's controller has other zeros and signs than its URDF. Both sides here are radians."""

import numpy as np
from numpy.typing import ArrayLike

from parol6_core.poses import Array

_SIGNS = np.array([1, 1, -1, -1, -1, -1])
_ZEROS = np.radians([0, -90, 180, 0, 0, 180])


def from_controller(angles: ArrayLike) -> Array:
    return _SIGNS * (np.asarray(angles, float) - _ZEROS)


def to_controller(q: ArrayLike) -> Array:
    return _SIGNS * np.asarray(q, float) + _ZEROS
