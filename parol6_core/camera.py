"""The camera model: OpenCV's, with whole numbers at pixel centres and depth along z."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parol6_core.errors import Refusal
from parol6_core.poses import Array

DISTORTION_MODELS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
"""The numbers of coefficients that each may have."""


@dataclass(frozen=True)
class Camera:
    """A pinhole camera, in pixels, and its lens distortion in one of ROS's three models."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    d: tuple[float, ...] = ()
    """Empty for none."""
    model: str = "plumb_bob"

    @property
    def K(self) -> Array:
        return np.array([[self.fx, 0.0, self.cx], [0.0, self.fy, self.cy], [0.0, 0.0, 1.0]])

    @property
    def P(self) -> Array:
        return self.K @ np.eye(3, 4)

    @property
    def coefficients(self) -> tuple[float, ...]:
        return self.d or (0.0,) * (4 if self.model == "equidistant" else 5)

    @property
    def distorts(self) -> bool:
        """A fisheye bends straight lines even when its coefficients are zero."""
        return any(self.d) or (self.model == "equidistant" and len(self.d) > 0)

    def project(self, points: ArrayLike) -> Array:
        """Pixels (..., 2) of points (..., 3) in the optical frame; NaN behind the camera."""
        xyz = np.asarray(points, float)
        z = np.where(xyz[..., 2:] > 0, xyz[..., 2:], np.nan)
        if self.d and xyz.size:
            return self.project_with_jacobians(xyz / z)[0]
        return xyz[..., :2] / z * (self.fx, self.fy) + (self.cx, self.cy)

    def sees(self, points: ArrayLike, pixels: Array | None = None) -> Array:
        """Whether points in the optical frame fall inside the image. Give `pixels` if known."""
        pixels = (self.project(points) if pixels is None else pixels) + 0.5
        inside = np.asarray(((pixels >= 0) & (pixels < (self.width, self.height))).all(axis=-1))
        inside[inside] = self.reaches(np.asarray(points, float)[inside])
        return inside

    def reaches(self, points: Array) -> Array:
        """Whether the distortion holds as far from the axis as points (N, 3).

        Further out, a polynomial turns back and puts unseen points into the image.
        """
        held = np.ones(len(points), bool)
        if self.distorts:
            # A lens that fills its image turns back only beyond the pinhole's widest ray.
            widest = np.linalg.norm(self.corner_rays()[:, :2], axis=1).max()
            wide = np.linalg.norm(points[:, :2], axis=1) > widest * points[:, 2]
            if not wide.any():
                return held
            outwards = points[wide, None] * np.linspace((0, 0, 1), 1, 17)
            radii = np.linalg.norm(self.project(outwards) - (self.cx, self.cy), axis=-1)
            held[wide] = (np.diff(radii) > 0).all(axis=-1)
        return held

    def project_with_jacobians(self, points: Array) -> tuple[Array, Array, Array]:
        """Pixels (..., 2), and their derivatives by the point (..., 2, 3) and by `lens`."""
        import cv2

        flat, d, zero = points.reshape(-1, 1, 3), np.array(self.coefficients), np.zeros(3)
        if self.model == "equidistant":
            pixels, J = cv2.fisheye.projectPoints(flat, zero, zero, self.K, d)
            per_point, per_lens = J[:, 11:14], J[:, :8]
        else:
            pixels, J = cv2.projectPoints(flat, zero, zero, self.K, d)
            per_point, per_lens = J[:, 3:6], J[:, 6:]
        shape = (*points.shape[:-1], 2)
        return pixels.reshape(shape), per_point.reshape(*shape, 3), per_lens.reshape(*shape, -1)

    def undistorted(self, pixels: Array) -> Array:
        """x / z and y / z (N, 2) of what pixels (N, 2) see, closely enough to start a fit."""
        import cv2

        undo = cv2.fisheye.undistortPoints if self.model == "equidistant" else cv2.undistortPoints
        return undo(pixels.reshape(-1, 1, 2), self.K, np.array(self.coefficients)).reshape(-1, 2)

    @property
    def lens(self) -> Array:
        """fx, fy, cx, cy and the distortion coefficients."""
        return np.array([self.fx, self.fy, self.cx, self.cy, *self.coefficients])

    def with_lens(self, lens: Array) -> "Camera":
        fx, fy, cx, cy, *d = lens.tolist()
        return Camera(self.width, self.height, fx, fy, cx, cy, tuple(d), self.model)

    def every(self, step: int) -> "Camera":
        """The camera of `image[::step, ::step]`."""
        width, height = (-(-side // step) for side in (self.width, self.height))
        fx, fy, cx, cy = (value / step for value in (self.fx, self.fy, self.cx, self.cy))
        return Camera(width, height, fx, fy, cx, cy, self.d, self.model)

    def rounded(self) -> "Camera":
        """For a file."""
        return self.with_lens(self.lens.round(9) + 0.0)

    def require_size(self, size: Sequence[int], name: object, images: str) -> None:
        if tuple(size) != (self.width, self.height):
            raise Refusal(
                f"{name} is for {self.width} x {self.height} pixels, but {images} {size[0]} x "
                f"{size[1]}. Use a calibration made at that resolution."
            )

    def rays(self, pixels: ArrayLike) -> Array:
        """The points (..., 3) at depth 1 that pixels (..., 2) would see without distortion."""
        xy = (np.asarray(pixels, float) - (self.cx, self.cy)) / (self.fx, self.fy)
        return np.concatenate([xy, np.ones_like(xy[..., :1])], axis=-1)

    def corner_rays(self) -> Array:
        """The rays (4, 3) through the image's corners, clockwise from the top left."""
        right, bottom = self.width - 0.5, self.height - 0.5
        return self.rays([(-0.5, -0.5), (right, -0.5), (right, bottom), (-0.5, bottom)])

    def margin(self, points: ArrayLike) -> Array:
        """How far (m) points in the optical frame lie inside the field of view; < 0 outside."""
        corners = self.corner_rays()
        inward = np.cross(corners, np.roll(corners, -1, axis=0))
        inward /= np.linalg.norm(inward, axis=1, keepdims=True)
        return (np.asarray(points, float) @ inward.T).min(axis=-1)

    def to_camera_info(self, name: str) -> dict[str, Any]:
        """The content of a ROS camera_info YAML file."""

        def matrix(values: Array) -> dict[str, Any]:
            rows, cols = values.shape
            return {"rows": rows, "cols": cols, "data": values.ravel().tolist()}

        return {
            "image_width": self.width,
            "image_height": self.height,
            "camera_name": name,
            "camera_matrix": matrix(self.K),
            "distortion_model": self.model,
            "distortion_coefficients": matrix(np.array([self.coefficients])),
            "rectification_matrix": matrix(np.eye(3)),
            "projection_matrix": matrix(self.P),
        }


@dataclass(frozen=True, eq=False)
class View:
    """A camera at its place. It sees depths from `near` to `far` (m)."""

    camera: Camera
    T_base_camera: Array
    near: float
    far: float


@dataclass(frozen=True, eq=False)
class Frame:
    """What one camera gives for one instant."""

    color: Array
    """(H, W, 3) uint8, RGB."""
    depth: Array | None = None
    """(H, W) uint16, z in millimetres; 0 is no return."""
    mask: Array | None = None
    """(H, W) uint8; 0 is background, 1..7 are base_link..L6; then jaws and objects."""
    measured_depth: Array | None = None
    """`depth` with a sensor's noise and holes."""
