"""Closed-form inverse kinematics for an arm with a spherical wrist.

Everything is stated on the joint axes at zero (product of exponentials), so the link lengths,
signs and zeros come from the URDF alone.
"""

import numpy as np
from numpy.typing import ArrayLike

from parol6_core.arm.kinematics import Chain
from parol6_core.errors import Refusal
from parol6_core.poses import Array, axis_rotation, inverse

_SHAPE_TOLERANCE = 2e-5  # The maker's URDF rounds right angles to 1.5708.
_SINGULAR = 1e-9
_BOTH = np.array([1.0, -1.0])


def inverse_kinematics(chain: Chain, T_base_frame: ArrayLike, frame: str = "L6") -> Array:
    """All eight solutions (..., 8, 6) that put `L6`, `tool0` or `tcp` at the given poses.

    A solution's index is 4 * shoulder + 2 * elbow + wrist, each 0 or 1. A branch that cannot
    reach is NaN. Limits are not applied: select with `chain.within_limits`. Where a
    singularity leaves J1 or J4 free, it is set to 0 or half a turn.
    """
    link, T_L6_frame = chain.locate(frame)
    target = np.asarray(T_base_frame, float)
    if link != 6 or target.shape[-2:] != (4, 4):
        raise Refusal("Inverse kinematics needs poses (..., 4, 4) of L6, tool0 or tcp.")
    target = target @ inverse(T_L6_frame)
    w, p = chain.screws(np.zeros(6))
    _require_closed_form(w, p)
    wrist = target[..., None, :3, 3] - p[0]

    # Shoulder: J2 and J3 cannot move the wrist along their own axes, so J1 alone must.
    q1 = _turns_to_height(w[0], w[1], wrist[..., 0, :], w[1] @ (p[5] - p[0]))
    R1 = axis_rotation(w[0], q1)
    reach = _apply(np.swapaxes(R1, -1, -2), wrist) + p[0] - p[1]

    # Elbow: J3 alone sets the distance from shoulder to wrist (the law of cosines).
    upper, fore = p[2] - p[1], p[5] - p[2]
    height = (_dot(reach, reach) - upper @ upper - fore @ fore) / 2
    q3 = _turns_to_height(w[2], fore, upper, height)
    R3 = axis_rotation(w[2], q3)
    q2 = _turn_between(w[1], upper + _apply(R3, fore), reach[..., None, :])
    R_arm = R1[..., None, :, :] @ axis_rotation(w[1], q2) @ R3

    # Wrist: J5 sets the angle between the axes of J4 and J6, J4 aims J6, and J6 does the rest.
    R_zero = chain.forward(np.zeros(6))[:3, :3]
    R_wrist = np.swapaxes(R_arm, -1, -2) @ (target[..., None, None, :3, :3] @ R_zero.T)
    tool = _apply(R_wrist, w[5])
    tilt = np.arctan2(np.linalg.norm(np.cross(w[3], tool), axis=-1), _dot(w[3], tool))
    q5 = _turn_between(w[4], w[5], w[3]) + _BOTH * tilt[..., None]
    R5 = axis_rotation(w[4], q5)
    q4 = _turn_between(w[3], _apply(R5, w[5]), tool[..., None, :])
    q4 = np.where(np.sin(tilt)[..., None] < _SINGULAR, [0.0, np.pi], q4)
    rest = np.swapaxes(axis_rotation(w[3], q4) @ R5, -1, -2) @ R_wrist[..., None, :, :]
    q6 = _turn_between(w[5], w[4], _apply(rest, w[4]))

    angles = np.broadcast_arrays(q1[..., None, None], q2[..., None], q3[..., None], q4, q5, q6)
    q = np.stack(angles, axis=-1).reshape(*target.shape[:-2], 8, 6)
    q[np.isnan(q).any(axis=-1)] = np.nan
    middle = chain.limits.mean(axis=1)
    return (q - middle + np.pi) % (2 * np.pi) - np.pi + middle


def _require_closed_form(w: Array, p: Array) -> None:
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


def _dot(a: Array, b: Array) -> Array:
    return (a * b).sum(axis=-1)


def _apply(R: Array, v: Array) -> Array:
    return (R @ v[..., None])[..., 0]


def _across(axis: Array, v: Array) -> Array:
    return v - _dot(axis, v)[..., None] * axis


def _turn_between(axis: Array, start: Array, end: Array) -> Array:
    """The angle about `axis` that takes `start` towards `end`."""
    a, b = _across(axis, start), _across(axis, end)
    return np.arctan2(_dot(axis, np.cross(a, b)), _dot(a, b))


def _turns_to_height(axis: Array, v: Array, along: Array, height: Array) -> Array:
    """The two angles (..., 2) about `axis` after which v . along = height; NaN if none."""
    radius = np.linalg.norm(_across(axis, v), axis=-1)
    radius = radius * np.linalg.norm(_across(axis, along), axis=-1)
    wanted: Array = height - _dot(axis, v) * _dot(axis, along)
    free = radius < _SINGULAR
    cosine = np.where(free, 1.0, wanted / np.maximum(radius, _SINGULAR))
    spread = np.where(free, np.pi / 2, np.arccos(np.clip(cosine, -1.0, 1.0)))
    spread = np.where(np.abs(wanted) <= radius + _SINGULAR, spread, np.nan)
    centre = np.where(free, -np.pi / 2, _turn_between(axis, v, along))
    return centre[..., None] + _BOTH * spread[..., None]
