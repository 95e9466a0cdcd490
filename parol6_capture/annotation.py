"""One image's labels: its camera, the keypoints, the links' poses and the arm's boxes.

Pixels have whole numbers at their centres, so a box's edges end in .5.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from parol6_core.arm.kinematics import LINKS, Chain
from parol6_core.camera import Camera, Frame, View
from parol6_core.poses import POSE_COLUMNS, Array, from_xyz_quat, inverse, to_xyz_quat, transform

OUT_OF_FRAME, HIDDEN, VISIBLE = 0, 1, 2
JAW_LABELS = (8, 9)
FIRST_OBJECT_LABEL = 10
"""In a mask, 1..7 are base_link..L6, then come the jaws, and then other things."""


class Keypoint(NamedTuple):
    """Most lie inside the arm. One is visible where its own housing is what the camera sees."""

    frame: str
    xyz: tuple[float, float, float]
    housing: tuple[int, ...]
    """Labels in the mask."""
    within_m: float
    """How far in front of it the housing's surface may be."""


KEYPOINTS = {
    "base": Keypoint("base_link", (0, 0, 0), (1, 2), 0.12),
    "shoulder": Keypoint("L2", (0, 0, 0), (2, 3), 0.09),
    "elbow": Keypoint("L3", (0, 0, 0), (3, 4), 0.09),
    "forearm": Keypoint("L4", (0, 0, 0), (4, 5), 0.09),
    "wrist": Keypoint("L5", (0, 0, 0), (5, 6, 7), 0.07),
    "flange": Keypoint("tool0", (0, 0, 0), (6, 7), 0.045),
    "rim_a": Keypoint("tool0", (0.027, 0, 0), (6, 7), 0.015),
    "rim_b": Keypoint("tool0", (0, 0.027, 0), (6, 7), 0.015),
    "tcp": Keypoint("tcp", (0, 0, 0), (7, *JAW_LABELS), 0.04),
}
SKELETON = ((0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (5, 7), (5, 8))

_TOUCHING_M = 0.002
_WITHIN_M = np.array([point.within_m for point in KEYPOINTS.values()])
_IS_HOUSING = np.array([np.isin(np.arange(256), point.housing) for point in KEYPOINTS.values()])
_PIXEL_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)], np.float32)


@dataclass(frozen=True, eq=False)
class Annotation:
    camera: Camera
    T_base_camera: Array
    points: Array
    """(K, 3): the keypoints in the optical frame."""
    pixels: Array
    """(K, 2), with the lens's distortion. NaN behind the camera."""
    states: Array
    """(K,): OUT_OF_FRAME, HIDDEN or VISIBLE, which are COCO's values."""
    T_camera_links: Array
    """(7, 4, 4)"""
    T_base_tcp: Array
    box: Array
    """Left, top, right and bottom of what shows of the arm. NaN if nothing does."""
    oriented_box: Array
    """(4, 2): the corners of the least rectangle around that, clockwise."""
    jaw_m: float
    """The parallel gripper's opening. NaN with another tool."""

    def text(self) -> str:
        """Its row of camN.csv, after the id."""
        return texts([self])[0]

    def _text(self, poses: Array) -> str:
        keypoints = np.column_stack([self.points, self.pixels, self.states])
        parts = [self.camera.lens, poses[0], keypoints, poses[1:], self.box, self.oriented_box]
        values = np.concatenate([*parts, [self.jaw_m]], axis=None).round(9) + 0.0
        return _template(len(values)) % tuple(values.tolist())

    @classmethod
    def of_row(cls, values: Array, like: Camera) -> "Annotation":
        """From the numbers of `columns(like)` after the id. `like` has the size and the model."""
        sizes = [len(like.lens), 7, 6 * len(KEYPOINTS), 7 * len(LINKS) + 7, 4, 8]
        lens, camera, keypoints, poses, box, corners, jaw = np.split(values, np.cumsum(sizes))
        keypoints, T = keypoints.reshape(-1, 6), from_xyz_quat([camera, *poses.reshape(-1, 7)])
        seen = keypoints[:, :3], keypoints[:, 3:5], keypoints[:, 5].astype(int)
        boxes = box, corners.reshape(4, 2)
        return cls(like.with_lens(lens), T[0], *seen, T[1:-1], T[-1], *boxes, float(jaw[0]))


def texts(annotations: Sequence[Annotation]) -> list[str]:
    """Each one's `text`. Converting many poses costs little more than converting one."""
    T = np.array([[a.T_base_camera, *a.T_camera_links, a.T_base_tcp] for a in annotations])
    return [a._text(poses) for a, poses in zip(annotations, to_xyz_quat(T), strict=True)]


def columns(like: Camera) -> list[str]:
    names = ["id", "fx", "fy", "cx", "cy", *(f"d{n + 1}" for n in range(len(like.coefficients)))]
    names += [f"camera_{part}" for part in POSE_COLUMNS]
    names += [f"kp_{name}_{part}" for name in KEYPOINTS for part in (*"xyzuv", "state")]
    names += [f"{frame.lower()}_{part}" for frame in (*LINKS, "tcp") for part in POSE_COLUMNS]
    names += ["box_left", "box_top", "box_right", "box_bottom"]
    return [*names, *(f"obb_{axis}{n}" for n in range(1, 5) for axis in "uv"), "jaw_opening"]


def keypoints(chain: Chain, T_base_links: Array) -> Array:
    """(..., K, 3) in the base, from link poses (..., 7, 4, 4)."""
    links, points = _on_links(chain)
    return transform(T_base_links[..., links, :, :], points)


def annotate(
    chain: Chain, T_base_links: Array, view: View, frame: Frame, jaw_m: float = np.nan
) -> Annotation:
    """The frame needs its exact depth and mask."""
    depth, mask = frame.depth, frame.mask
    assert depth is not None
    assert mask is not None
    T_camera_base, camera = inverse(view.T_base_camera), view.camera
    points = transform(T_camera_base, keypoints(chain, T_base_links))
    pixels, z = camera.project(points), points[:, 2]
    shown = np.flatnonzero(camera.sees(points, pixels) & (z >= view.near) & (z <= view.far))
    u, v = np.floor(pixels[shown] + 0.5).astype(int).T
    lead = np.where(depth[v, u] > 0, z[shown] - depth[v, u] / 1000, 0.0)
    allowed = np.where(_IS_HOUSING[shown, mask[v, u]], _WITHIN_M[shown], _TOUCHING_M)
    states = np.full(len(points), OUT_OF_FRAME)
    states[shown] = np.where(lead > allowed, HIDDEN, VISIBLE)
    poses = T_camera_base @ T_base_links, T_base_links[-1] @ chain.T_L6_tcp
    boxes = boxes_around(arm_pixels(mask))
    return Annotation(camera, view.T_base_camera, points, pixels, states, *poses, *boxes, jaw_m)


def arm_pixels(mask: Array) -> Array:
    """Non-zero on the links and the jaws."""
    return cv2.inRange(mask, np.array(1), np.array(FIRST_OBJECT_LABEL - 1))


def boxes_around(region: Array) -> tuple[Array, Array]:
    """The upright and the oriented box of the pixels that are not 0, as whole squares."""
    outlines = cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return np.full(4, np.nan), np.full((4, 2), np.nan)
    hull = (cv2.convexHull(np.concatenate(outlines)).astype(np.float32) + _PIXEL_CORNERS).reshape(
        -1, 2
    )
    corners = cv2.boxPoints(cv2.minAreaRect(hull)).astype(float).round(3)
    return np.concatenate([hull.min(axis=0), hull.max(axis=0)], dtype=float), corners


@cache
def _template(count: int) -> str:
    return ",".join(["%.10g"] * count)


@cache
def _on_links(chain: Chain) -> tuple[Array, Array]:
    places = [(*chain.locate(point.frame), point.xyz) for point in KEYPOINTS.values()]
    return np.array([p[0] for p in places]), np.array([transform(*p[1:]) for p in places])
