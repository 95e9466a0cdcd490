"""An RGB-D frame as heights above the table that fills most of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from parol6_core.camera import Camera
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.poses import Array, inverse, look_at, transform
from parol6_sim.render.optics import optics_of

_WORKING_WIDTH = 640
_SAMPLED, _GUESSES, _LEAST_SAMPLED = 2000, 60, 60
_ON_PLANE_M = 0.004
_NEAR_EXPECTED_M = 0.06
_LEAST_ON_TABLE = 0.2
_LEAST_RIVAL, _RIVALS = 0.1, 2
_OVER_FLOOR_M, _BEFORE_WALL_M = 0.3, 0.12
_MIDDLE = 0.15  # Of the focal length, around the camera's axis.
_LEAST_HEIGHT_M, _NOISE_SIGMAS = 0.005, 3.5
_RANGE_MM = (50, 5000)

Plane = tuple[Array, float]
"""Its pose in the camera, and the noise of its points."""


@dataclass(frozen=True, eq=False)
class Tabletop:
    """Its images keep every `step`th pixel of the photo, so that they are under 1280 wide."""

    photo: Photo
    step: int
    camera: Camera
    rays: Array
    """(2, H, W): x / z and y / z."""
    z: Array
    """(H, W) float32, in metres; 0 where there is none."""
    T_camera_table: Array
    """The table's frame has z up, and its origin under the camera."""
    noise_m: float
    ignored: Array | None = None
    """(H, W) bool: what shows the arm."""

    @cached_property
    def raised(self) -> Array:
        """(H, W) bool: what stands above the table, and is not the arm."""
        x, y, z, above = inverse(self.T_camera_table)[2].astype(np.float32)
        height = self.z * (x * self.rays[0] + y * self.rays[1] + z) + above
        raised = (height > max(_LEAST_HEIGHT_M, _NOISE_SIGMAS * self.noise_m)) & (self.z > 0)
        return np.asarray(raised if self.ignored is None else raised & ~self.ignored)

    def points(self, rows: Array, columns: Array) -> Array:
        """(N, 3), in the camera's frame."""
        z = self.z[rows, columns]
        return np.column_stack([*(self.rays[:, rows, columns] * z), z]).astype(float)

    def on_table(self, rows: Array, columns: Array) -> Array:
        """(N, 3), in the table's frame."""
        return (self.points(rows, columns) - self.T_camera_table[:3, 3]) @ self.T_camera_table[
            :3, :3
        ]


def find_table(photo: Photo, camera: Camera, expected: Array | None = None) -> Tabletop:
    """`expected` is T_camera_table as a calibration has it. Only a plane near that one counts."""
    if photo.depth is None:
        raise Refusal("The camera gives no depth. Use one that has depth aligned to its colour.")
    if photo.depth.shape != photo.color.shape[:2]:
        sizes = (*photo.depth.shape[1::-1], *photo.color.shape[1::-1])
        raise Refusal(
            "The depth is {} x {} and the colour {} x {}. Align the depth to the colour.".format(
                *sizes
            )
        )
    camera.require_size(photo.color.shape[1::-1], "The camera's calibration", "the images have")
    step = max(camera.width // _WORKING_WIDTH, 1)
    depth = cv2.medianBlur(np.ascontiguousarray(photo.depth[::step, ::step]), 3)
    usable = (depth >= _RANGE_MM[0]) & (depth <= _RANGE_MM[1])
    small = camera.every(step)
    rays = optics_of(small).rays[:, :-1, :-1]
    z = np.multiply(depth, np.float32(0.001), dtype=np.float32) * (usable & (rays[0] == rays[0]))
    top = Tabletop(photo, step, small, rays, z, np.eye(4), 0.0)
    rng = np.random.default_rng(0)
    rows, columns = (rng.integers(0, side, _SAMPLED) for side in z.shape)
    points = top.points(rows, columns)[z[rows, columns] > 0]
    if len(points) < _LEAST_SAMPLED:
        raise Refusal(
            "The depth image has almost nothing from 0.05 to 5 m. It must be in millimetres, and "
            "the table beyond the camera's least range."
        )
    if expected is not None:
        points = points[np.abs(transform(inverse(expected), points)[:, 2]) < _NEAR_EXPECTED_M]
        if len(points) < _LEAST_SAMPLED:
            raise Refusal(
                "The camera sees no table where the calibration and table_z_m put it. Point it at "
                "the table, check the cell's file, or calibrate again."
            )
    if (plane := _plane(points, rng)) is None:
        raise Refusal(
            "No flat table shows in the depth. Let it fill a fifth of the picture, and do not view "
            "it edge-on."
        )
    T_camera_table, noise = plane if expected is not None else _table(plane, points, rng)
    return replace(top, T_camera_table=T_camera_table, noise_m=noise)


def _table(largest: Plane, points: Array, rng: np.random.Generator) -> Plane:
    """The largest plane may be a floor or a wall, with the table a smaller one before it."""
    middle = (np.abs(points[:, :2]) < _MIDDLE * points[:, 2:]).all(axis=1)
    table, left = largest, ~_lies_on(largest, points)
    for _ in range(_RIVALS):
        if left.mean() < _LEAST_RIVAL or (rival := _plane(points[left], rng)) is None:
            break
        on = left & _lies_on(rival, points)
        left &= ~on
        if on.mean() < _LEAST_RIVAL:
            break
        low, high = np.percentile(transform(inverse(table[0]), points[on])[:, 2], (10, 90))
        level = rival[0][:3, 2] @ table[0][:3, 2] > 0.9
        central = on[middle].sum() > _lies_on(table, points[middle]).sum()
        if low > _OVER_FLOOR_M if level else central and high > _BEFORE_WALL_M:
            table = rival
    return table


def _lies_on(plane: Plane, points: Array) -> Array:
    heights = transform(inverse(plane[0]), points)[:, 2]
    return np.asarray(np.abs(heights) < max(_ON_PLANE_M, _NOISE_SIGMAS * plane[1]))


def _plane(points: Array, rng: np.random.Generator) -> Plane | None:
    """The plane through three points that most others agree with, refined by least squares."""
    a, b, c = points[rng.integers(0, len(points), (3, _GUESSES))]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    distances = np.abs(points @ normals.T - (normals * a).sum(axis=1))
    on = distances < _ON_PLANE_M * lengths
    on = on[:, on.sum(axis=0).argmax()]
    for _ in range(3):
        if on.mean() < _LEAST_ON_TABLE or on.sum() < 3:
            return None
        centre = points[on].mean(axis=0)
        normal = np.linalg.eigh(np.cov(points[on].T))[1][:, 0]
        heights = (points - centre) @ normal
        noise = 1.48 * float(np.median(np.abs(heights[on])))
        on = np.abs(heights) < max(3 * noise, 0.001)
    foot = normal * (centre @ normal)
    if np.linalg.norm(foot) < 0.02:
        return None
    return look_at(foot, np.zeros(3), np.eye(3)[np.abs(normal).argmin()]), noise
