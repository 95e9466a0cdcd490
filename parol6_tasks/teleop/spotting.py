"""Where the objects on the table are, by their colour or through a pick detector."""

import cv2
import numpy as np

from parol6_core.camera import Camera
from parol6_core.devices import Photo
from parol6_core.errors import Refusal, choices
from parol6_core.guard import Guard
from parol6_core.poses import Array, inverse, pose, transform
from parol6_core.results import HandEyeResult
from parol6_tasks.pick.arm_mask import ArmMask
from parol6_tasks.pick.detection import Detector
from parol6_tasks.pick.tabletop import find_table
from parol6_tasks.pick.vocabulary import detector_for

USUAL_HEIGHT_M = 0.02
"""Without depth, an object's middle is taken to be this far above the table."""
_WORKING_WIDTH = 320
_LEAST_CONTRAST = 22  # Of 255. Otsu's method finds a threshold even on an empty table.
_DARK = 40.0
_SIDES_M = (0.01, 0.15)
_REACH_M = 0.5
_HIDDEN_M = 0.05
_DETECTORS = ("color", "depth")


def colored_blobs(color: Array, ignored: Array) -> tuple[Array, Array]:
    """The centroids (N, 2) and areas of what differs from the table in hue, and shows whole.

    Each channel's share of the brightness gets Otsu's threshold, so shadows do not count.
    """
    rgb = cv2.GaussianBlur(color, (3, 3), 0).astype(np.float32)
    shares = 255 * (rgb + _DARK / 3) / (rgb.sum(axis=2, keepdims=True) + _DARK)
    if ignored.all():
        return np.empty((0, 2)), np.empty(0)
    contrasts = np.abs(shares - np.median(shares[~ignored][::7], axis=0)).astype(np.uint8)
    found = np.zeros(ignored.shape, bool)
    for channel in cv2.split(contrasts * ~ignored[..., None]):
        threshold = cv2.threshold(channel, 0, 1, cv2.THRESH_OTSU)[0]
        found |= channel > max(threshold, _LEAST_CONTRAST)
    count, labels, stats, centroids = cv2.connectedComponentsWithStats(found.view(np.uint8))
    # The centroid of a part of an object would draw the tool beside it.
    edge = cv2.dilate(ignored.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
    edge[[0, -1]] = edge[:, [0, -1]] = True
    whole = ~np.isin(np.arange(count), [0, *labels[edge]])
    return centroids[whole], stats[whole, cv2.CC_STAT_AREA]


def spotting_detector(name: str, classes: str | None) -> Detector | None:
    """None stands for colour."""
    if name.lower() not in _DETECTORS:
        raise Refusal(f"There is no detector '{name}'. {choices(name, _DETECTORS)}")
    return detector_for(classes) if classes or name.lower() == "depth" else None


class Spotter:
    """With a `detector` it needs depth."""

    def __init__(
        self, guard: Guard, calibration: HandEyeResult, detector: Detector | None = None
    ) -> None:
        self._guard, self._calibration, self._detector = guard, calibration, detector
        self._mask = ArmMask(guard)

    def objects(self, photo: Photo, q: Array, known: Array) -> tuple[Array, Array]:
        """Their centres (N, 3) in the base; and for each `known` one, whether it is hidden."""
        result, table_z = self._calibration, self._guard.cell.table_z_m
        camera = result.lens_or(photo.camera)
        camera.require_size(photo.color.shape[1::-1], "The calibration", "the camera gives")
        T = result.T_base_camera(self._guard.chain.forward(result.true_joints(q), "tool0"))
        step = max(camera.width // _WORKING_WIDTH, 1)
        small = camera.every(step)
        arm = self._mask.depth_range(small, q, T)[1] > 0
        if self._detector:
            table = inverse(T) @ pose(np.eye(3), (0, 0, table_z))
            top = self._mask.without_arm(find_table(photo, camera, table), q, T)
            pixels = [(f.rows, f.columns) for f in self._detector(top)]
            clouds = [top.points(*at) for at in pixels if not _covers(arm, *at, top.step / step)]
            places = transform(
                T, np.reshape([c[c[:, 2] > 0].mean(axis=0) for c in clouds], (-1, 3))
            )
        else:
            places = _on_table(*colored_blobs(photo.color[::step, ::step], arm), small, T, table_z)
        loose = np.linalg.norm(places[:, :2], axis=1) < _REACH_M
        for box in self._guard.cell.obstacles:
            loose &= box.outside(places)[:, :2].any(axis=1)
        return places[loose], _hidden(known, arm, small, T)


def _covers(arm: Array, rows: Array, columns: Array, scale: float) -> bool:
    return bool(arm[(rows * scale).astype(int), (columns * scale).astype(int)].any())


def _on_table(centroids: Array, areas: Array, camera: Camera, T: Array, table_z: float) -> Array:
    if not len(centroids):
        return np.empty((0, 3))
    rays = np.column_stack([camera.undistorted(centroids), np.ones(len(centroids))]) @ T[:3, :3].T
    depths = (table_z + USUAL_HEIGHT_M - T[2, 3]) / np.minimum(rays[:, 2], -1e-6)
    sides = np.sqrt(areas / (camera.fx * camera.fy)) * depths
    return (T[:3, 3] + depths[:, None] * rays)[(sides > _SIDES_M[0]) & (sides < _SIDES_M[1])]


def _hidden(places: Array, arm: Array, camera: Camera, T_base_camera: Array) -> Array:
    """Out of the picture, or within an object's size of the arm in it."""
    seen = transform(inverse(T_base_camera), places)
    hidden = ~camera.sees(seen)
    u, v = np.floor(camera.project(seen[~hidden]) + 0.5).astype(int).T
    away = cv2.distanceTransform((~arm).view(np.uint8), cv2.DIST_L2, 3)
    hidden[~hidden] = away[v, u] * seen[~hidden, 2] / camera.fx < _HIDDEN_M
    return hidden
