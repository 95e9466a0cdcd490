"""Closed-form inverse kinematics for an arm with a spherical wrist.

Everything is stated on the joint axes at zero (product of exponentials), so the link lengths,
signs and zeros come from the URDF alone. Vectors are tuples, which the compiled code keeps in
registers.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from parol6_core.arm.kinematics import Chain
from parol6_core.errors import Refusal
from parol6_core.kernels import kernel
from parol6_core.poses import Array, inverse

Triple = tuple[float, float, float]

_SHAPE_TOLERANCE = 2e-5  # The maker's URDF rounds right angles to 1.5708.
_SINGULAR = 1e-9


def inverse_kinematics(chain: Chain, T_base_frame: ArrayLike, frame: str = "L6") -> Array:
    """All eight solutions (..., 8, 6) that put `L6`, `tool0` or `tcp` at the given poses.

    A solution's index is 4 * shoulder + 2 * elbow + wrist, each 0 or 1. A branch that cannot
    reach is NaN. Limits are not applied: select with `chain.within_limits`. Where a
    singularity leaves J1 or J4 free, it is set to 0 or half a turn.
    """
    target = np.asarray(T_base_frame, float)
    if chain.locate(frame)[0] != 6 or target.shape[-2:] != (4, 4):
        raise Refusal("Inverse kinematics needs poses (..., 4, 4) of L6, tool0 or tcp.")
    w, p, T_frame_wrist, middle = _at_zero(chain, frame)
    q = _solve((target @ T_frame_wrist).reshape(-1, 4, 4), w, p, middle)
    return np.asarray(q.reshape(*target.shape[:-2], 8, 6))


@lru_cache(maxsize=32)
def _at_zero(chain: Chain, frame: str) -> tuple[Array, Array, Array, Array]:
    """The axes and their points, a frame in L6's origin with the base's axes, and mid-travel."""
    w, p = map(np.ascontiguousarray, chain.screws(np.zeros(6)))
    faults = [
        *np.cross(w[1], w[2]),
        w[0] @ w[1],
        w[3] @ w[4],
        w[4] @ w[5],
        *np.cross(w[3], p[5] - p[3]),
        *np.cross(w[4], p[5] - p[4]),
    ]
    if np.abs(faults).max() > _SHAPE_TOLERANCE:
        raise Refusal(
            "This URDF has no closed-form inverse kinematics. It needs J2 square to J1 and "
            "parallel to J3, and J4, J5 and J6 meeting at right angles in L6's origin."
        )
    T_L6_wrist = np.eye(4)
    T_L6_wrist[:3, :3] = chain.forward(np.zeros(6))[:3, :3].T
    return w, p, inverse(chain.locate(frame)[1]) @ T_L6_wrist, chain.limits.mean(axis=1)


@kernel
def _solve(targets: Array, axes: Array, points: Array, middle: Array) -> Array:
    q = np.empty((len(targets), 8, 6))
    w1, w2, w3 = _row(axes, 0), _row(axes, 1), _row(axes, 2)
    w4, w5, w6 = _row(axes, 3), _row(axes, 4), _row(axes, 5)
    base, shoulder, elbow, centre = (
        _row(points, 0),
        _row(points, 1),
        _row(points, 2),
        _row(points, 5),
    )
    upper, fore = _plus(elbow, -1.0, shoulder), _plus(centre, -1.0, elbow)
    for n, T in enumerate(targets):
        wrist = _plus((T[0, 3], T[1, 3], T[2, 3]), -1.0, base)
        # Shoulder: J2 and J3 cannot move the wrist along their own axes, so J1 alone must.
        for i, q1 in enumerate(
            _turns_to_height(w1, w2, wrist, _dot(w2, _plus(centre, -1.0, base)))
        ):
            reach = _plus(_turned(w1, -q1, wrist), 1.0, _plus(base, -1.0, shoulder))
            # Elbow: J3 alone sets the distance from shoulder to wrist (the law of cosines).
            height = (_dot(reach, reach) - _dot(upper, upper) - _dot(fore, fore)) / 2
            for j, q3 in enumerate(_turns_to_height(w3, fore, upper, height)):
                q2 = _turn_between(w2, _plus(upper, 1.0, _turned(w3, q3, fore)), reach)
                # Wrist: J5 sets the angle between the axes of J4 and J6, J4 aims J6, and J6
                # does the rest.
                tool = _turned(w3, -q3, _turned(w2, -q2, _turned(w1, -q1, _rotated(T, w6))))
                side = _turned(w3, -q3, _turned(w2, -q2, _turned(w1, -q1, _rotated(T, w5))))
                tilt = math.atan2(_length(_cross(w4, tool)), _dot(w4, tool))
                for k in range(2):
                    q5 = _turn_between(w5, w6, w4) + (1 - 2 * k) * tilt
                    q4 = _turn_between(w4, _turned(w5, q5, w6), tool)
                    q4 = k * np.pi if math.sin(tilt) < _SINGULAR else q4
                    q6 = _turn_between(w6, w5, _turned(w5, -q5, _turned(w4, -q4, side)))
                    for joint, angle in enumerate((q1, q2, q3, q4, q5, q6)):
                        wrapped = (angle - middle[joint] + np.pi) % (2 * np.pi) - np.pi
                        q[n, 4 * i + 2 * j + k, joint] = (
                            np.nan if math.isnan(q6) else wrapped + middle[joint]
                        )
    return q


@kernel
def _row(rows: Array, n: int) -> Triple:
    return rows[n, 0], rows[n, 1], rows[n, 2]


@kernel
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _length(v: Triple) -> float:
    return math.sqrt(_dot(v, v))


@kernel
def _plus(a: Triple, times: float, b: Triple) -> Triple:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@kernel
def _rotated(T: Array, v: Triple) -> Triple:
    return _dot(_row(T, 0), v), _dot(_row(T, 1), v), _dot(_row(T, 2), v)


@kernel
def _across(axis: Triple, v: Triple) -> Triple:
    return _plus(v, -_dot(axis, v), axis)


@kernel
def _turned(axis: Triple, angle: float, v: Triple) -> Triple:
    return _plus(_plus(v, math.cos(angle) - 1, _across(axis, v)), math.sin(angle), _cross(axis, v))


@kernel
def _turn_between(axis: Triple, start: Triple, end: Triple) -> float:
    """The angle about `axis` that takes `start` towards `end`."""
    a, b = _across(axis, start), _across(axis, end)
    return math.atan2(_dot(axis, _cross(a, b)), _dot(a, b))


@kernel
def _turns_to_height(axis: Triple, v: Triple, along: Triple, height: float) -> tuple[float, float]:
    """The two angles about `axis` after which v . along = height; NaN if there are none."""
    radius = _length(_across(axis, v)) * _length(_across(axis, along))
    wanted = height - _dot(axis, v) * _dot(axis, along)
    if not abs(wanted) <= radius + _SINGULAR:
        return np.nan, np.nan
    if radius < _SINGULAR:
        return 0.0, -np.pi
    centre, spread = _turn_between(axis, v, along), math.acos(min(max(wanted / radius, -1.0), 1.0))
    return centre + spread, centre - spread
