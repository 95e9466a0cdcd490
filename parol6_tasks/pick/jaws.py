"""The parallel gripper against a cloud: what its jaws would close on, and what it would hit."""

from typing import NamedTuple

import numpy as np

from parol6_core.arm.tools import JAW_OVERHANG_M, JAW_SIZE_M, PALM_SIZE_M, STROKE_M
from parol6_core.kernels import kernel
from parol6_core.poses import Array
from parol6_tasks.pick.relief import CELL_M, Cloud

TABLE_GAP_M = 0.003
"""The least height of the jaws' tips."""
_BREADTH, _THICKNESS, _LENGTH = JAW_SIZE_M
_PALM_FACE = JAW_OVERHANG_M - _LENGTH
_PALM_GAP_M = 0.017  # A little over a cell's usual clearance from the table.
_SPARE_M = 0.002
_LEAST_PLAY_M, _PLAY_M = 0.0015, 0.006
_FRICTION_CONE, _LEAST_BITE_M = np.cos(np.radians(45)), 0.005
_BIN_M, _BINS = 0.001, 75
_CONTACT_M = 1.2 * CELL_M


class Fit(NamedTuple):
    """For each grasp. Places are along its y axis, from its origin."""

    low: Array
    high: Array
    """The two ends of what lies between the jaws. NaN if nothing does."""
    room: Array
    """How far the jaws' outer sides may go before they meet something else."""
    blocked: Array
    """Whether the palm, on its way in, meets the cloud."""
    squareness: Array
    """The cosine of the worse contact's angle to the jaws' motion."""
    skew: Array
    """How far the two contacts are from facing each other."""
    bite: Array
    """How far the object reaches in beyond the jaws' tips."""
    foreign: Array
    """The share of what is between the jaws that is another object's."""


def fit(T: Array, cloud: Cloud) -> Fit:
    """Of grasps (N, 4, 4) in the cloud's frame."""
    return Fit(*_fit(np.ascontiguousarray(T), cloud.points, cloud.normals, cloud.own).T)


def holds(fits: Fit) -> Array:
    """Whether the jaws would close on enough of one object, inside the cone of friction."""
    return np.asarray(
        (fits.squareness > _FRICTION_CONE) & (fits.bite >= _LEAST_BITE_M) & (fits.foreign < 0.1)
    )


def openings(T: Array, fits: Fit) -> Array:
    """How wide to open the jaws for each grasp. NaN where they or the palm would hit something."""
    half = np.maximum(fits.high, -fits.low)
    most = np.minimum(fits.room - _THICKNESS - _SPARE_M / 2, STROKE_M / 2)
    # The play goes half to the object and half to its neighbour.
    opening = 2 * np.minimum(np.minimum(half + _PLAY_M, (half + fits.room - _THICKNESS) / 2), most)
    x, y, z = np.abs(T[:, 2, :3]).T
    tips = (
        T[:, 2, 3] + JAW_OVERHANG_M * T[:, 2, 0] - (opening / 2 + _THICKNESS) * y - _BREADTH / 2 * z
    )
    palm = T[:, 2, 3] - _PALM_FACE * x - PALM_SIZE_M[1] / 2 * y - PALM_SIZE_M[0] / 2 * z
    free = (opening / 2 >= half + _LEAST_PLAY_M) & (fits.blocked == 0) & (T[:, 2, 0] < 0)
    return np.where(free & (tips >= TABLE_GAP_M) & (palm >= _PALM_GAP_M), opening, np.nan)


@kernel
def _fit(T: Array, points: Array, normals: Array, own: Array) -> Array:
    out = np.full((len(T), 8), np.nan)
    swept, taken = np.empty((len(points), 4)), np.empty(2 * _BINS + 1, np.bool_)
    mine = np.empty(len(points), np.bool_)
    for n in range(len(T)):
        R, count, blocked = T[n], 0, False
        taken[:] = False
        for i in range(len(points)):
            a, b, c = points[i, 0] - R[0, 3], points[i, 1] - R[1, 3], points[i, 2] - R[2, 3]
            z = a * R[0, 2] + b * R[1, 2] + c * R[2, 2]
            if abs(z) > PALM_SIZE_M[0] / 2 + 2 * _SPARE_M:
                continue
            x, y = a * R[0, 0] + b * R[1, 0] + c * R[2, 0], a * R[0, 1] + b * R[1, 1] + c * R[2, 1]
            # The gripper comes along x, so each part sweeps all that lies behind it.
            blocked |= x < _PALM_FACE + 2 * _SPARE_M and abs(y) < PALM_SIZE_M[1] / 2 + 2 * _SPARE_M
            if (
                x < JAW_OVERHANG_M + _SPARE_M
                and abs(z) < _BREADTH / 2 + _SPARE_M
                and abs(y) < _BINS * _BIN_M
            ):
                facing = normals[i, 0] * R[0, 1] + normals[i, 1] * R[1, 1] + normals[i, 2] * R[2, 1]
                swept[count, 0], swept[count, 1], swept[count, 2], swept[count, 3] = x, y, z, facing
                mine[count] = own[i]
                taken[_BINS + round(y / _BIN_M)] = True
                count += 1
        low, beyond_low = _end(taken, -1)
        high, beyond_high = _end(taken, 1)
        if low < high:
            out[n, 0], out[n, 1] = low - CELL_M / 4, high + CELL_M / 4
            out[n, 2], out[n, 3] = min(-beyond_low, beyond_high) - CELL_M / 4, blocked
            _contacts(swept[:count], mine, low, high, out[n, 4:])
    return out


@kernel
def _end(taken: Array, way: int) -> tuple[float, float]:
    """Going one way from the middle: the last thing before a gap that holds a jaw, and the next."""
    last = 0
    for step in range(1, _BINS + 1):
        if taken[_BINS + way * step]:
            if (step - last) * _BIN_M > _THICKNESS + 2 * _SPARE_M:
                return way * last * _BIN_M, way * step * _BIN_M
            last = step
    return way * last * _BIN_M, way * _BINS * _BIN_M


@kernel
def _contacts(swept: Array, mine: Array, low: float, high: float, out: Array) -> None:
    """Set squareness, skew, bite and foreign."""
    sums, inside, foreign, deepest = np.zeros((2, 4)), 0, 0, JAW_OVERHANG_M
    for i in range(len(swept)):
        x, y, z, facing = swept[i]
        if low - _BIN_M < y < high + _BIN_M:
            inside, foreign, deepest = inside + 1, foreign + (not mine[i]), min(deepest, x)
            for side, gap in enumerate((y - low, high - y)):
                if gap < _CONTACT_M and x < JAW_OVERHANG_M:
                    sums[side, 0] += 1
                    sums[side, 1] += x
                    sums[side, 2] += z
                    sums[side, 3] += facing if side else -facing
    means = sums / np.maximum(sums[:, :1], 1)
    out[0] = min(means[0, 3], means[1, 3])
    out[1] = np.hypot(means[0, 1] - means[1, 1], means[0, 2] - means[1, 2])
    out[2], out[3] = JAW_OVERHANG_M - deepest, foreign / max(inside, 1)
