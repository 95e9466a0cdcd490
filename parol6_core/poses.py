"""Rigid transforms as (..., 4, 4) arrays.

`T_a_b` takes coordinates in frame b to frame a. Quaternions are x, y, z, w.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[Any]
POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")


def pose(rotation: ArrayLike, xyz: ArrayLike) -> Array:
    """Transforms from rotation matrices (..., 3, 3) and translations (..., 3)."""
    rotation, xyz = np.asarray(rotation, float), np.asarray(xyz, float)
    T = np.zeros((*np.broadcast_shapes(rotation.shape[:-2], xyz.shape[:-1]), 4, 4))
    T[..., :3, :3] = rotation
    T[..., :3, 3] = xyz
    T[..., 3, 3] = 1.0
    return T


def from_xyz_rpy(xyz: ArrayLike, rpy: ArrayLike) -> Array:
    """A transform as URDF gives it: roll, pitch and yaw about the fixed axes."""
    return pose(Rotation.from_euler("xyz", rpy).as_matrix(), xyz)


def to_rpy(T: Array) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # At gimbal lock the angles are not unique, but right.
        return Rotation.from_matrix(np.array(T[:3, :3])).as_euler("xyz")


def from_xyz_quat(values: ArrayLike) -> Array:
    """Transforms from rows of x, y, z, qx, qy, qz, qw: (7,) or (N, 7)."""
    rows = np.array(values, float)
    return pose(Rotation.from_quat(rows[..., 3:]).as_matrix(), rows[..., :3])


def to_xyz_quat(T: Array) -> Array:
    """Rows of x, y, z, qx, qy, qz, qw with qw >= 0, shape (..., 7)."""
    quat = Rotation.from_matrix(np.array(T[..., :3, :3]).reshape(-1, 3, 3)).as_quat()
    quat = np.where(quat[:, 3:] < -1e-14, -quat, quat).reshape(*T.shape[:-2], 4)
    return np.concatenate([T[..., :3, 3], quat], axis=-1)


def inverse(T: Array) -> Array:
    """T_b_a from T_a_b."""
    rotation = np.swapaxes(T[..., :3, :3], -1, -2)
    return pose(rotation, -(rotation @ T[..., :3, 3:])[..., 0])


def transform(T_a_b: Array, points_b: ArrayLike) -> Array:
    """Points (..., 3) in frame a. Leading axes broadcast against the transforms'."""
    points = np.asarray(points_b, float)
    return (T_a_b[..., :3, :3] @ points[..., None])[..., 0] + T_a_b[..., :3, 3]


def skew(v: Array) -> Array:
    """The matrices (..., 3, 3) that take the cross product with vectors (..., 3)."""
    K = np.zeros((*v.shape, 3))
    K[..., [2, 0, 1], [1, 2, 0]], K[..., [1, 2, 0], [2, 0, 1]] = v, -v
    return K


def nudged(T: Array, step: Array) -> Array:
    """Poses after a shift and a turn (..., 6) along and about the parent's axes."""
    turns = Rotation.from_rotvec(np.array(step[..., 3:])).as_matrix()
    return pose(turns @ T[..., :3, :3], T[..., :3, 3] + step[..., :3])


def change(T_from: Array, T_to: Array) -> Array:
    """The step (..., 6) with which `nudged` takes one pose to the other."""
    turns = Rotation.from_matrix(T_to[..., :3, :3] @ np.swapaxes(T_from[..., :3, :3], -1, -2))
    return np.concatenate([T_to[..., :3, 3] - T_from[..., :3, 3], turns.as_rotvec()], axis=-1)


def axis_rotation(axis: Array, angle: ArrayLike) -> Array:
    """Rotation matrices (..., 3, 3) about a unit axis, by Rodrigues' formula."""
    K = skew(axis)
    angles = np.asarray(angle, float)[..., None, None]
    return np.eye(3) + np.sin(angles) * K + (1.0 - np.cos(angles)) * (K @ K)


def difference(T_1: Array, T_2: Array) -> tuple[Array, Array]:
    """The distance (m) and the angle (rad) between two poses in the same frame."""
    chord = np.linalg.norm(T_1[..., :3, :3] - T_2[..., :3, :3], axis=(-2, -1))
    angle = 2 * np.arcsin(np.minimum(chord / np.sqrt(8), 1.0))
    return np.linalg.norm(T_1[..., :3, 3] - T_2[..., :3, 3], axis=-1), angle


def look_at(position: ArrayLike, target: ArrayLike, up: ArrayLike) -> Array:
    """The pose of an optical frame (x right, y down, z forward) that faces a target."""
    forward = np.subtract(target, position, dtype=float)
    right = np.cross(forward, np.asarray(up, float))
    axes = np.stack([right, np.cross(forward, right), forward], axis=1)
    return pose(axes / np.linalg.norm(axes, axis=0), position)
