"""Draw a sample's labels on its image."""

from itertools import pairwise

import numpy as np

from parol6_capture.annotation import HIDDEN, SKELETON, VISIBLE, Annotation
from parol6_capture.reader import Dataset
from parol6_core.canvas import Canvas
from parol6_core.poses import Array, from_xyz_quat, inverse

_AXIS_M = 0.07
_BONE_COLOR = (255, 170, 0)
_TIP_COLOR = (255, 0, 255)
_BOX_COLOR, _ORIENTED_COLOR = (255, 255, 255), (0, 200, 255)
_VISIBLE_COLOR, _HIDDEN_COLOR = (0, 235, 60), (255, 30, 30)
ANNOTATION_KEY = (
    "Green dots are visible keypoints, and red rings hidden ones. The upright box is white, and "
    "the oriented one blue."
)


def annotated_image(image: Array, labels: Annotation, width: int) -> Array:
    canvas = Canvas(image, width)
    left, top, right, bottom = labels.box
    upright = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    for corners, color in ((upright, _BOX_COLOR), (labels.oriented_box, _ORIENTED_COLOR)):
        for side in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            canvas.line(np.array(side), color)
    pixels = np.where(labels.camera.reaches(labels.points)[:, None], labels.pixels, np.nan)
    for bone in SKELETON:
        canvas.line(pixels[list(bone)], _BONE_COLOR)
    canvas.dots(pixels[labels.states == HIDDEN], _HIDDEN_COLOR, 3, filled=False)
    canvas.dots(pixels[labels.states == VISIBLE], _VISIBLE_COLOR, 2)
    return canvas.image


def labelled_image(dataset: Dataset, row: int, camera: int, width: int) -> Array | None:
    """The image at a given width, with the skeleton from the joints and the labelled axes."""
    image = dataset.image(row, camera)
    if image is None:
        return None
    if annotation := dataset.annotation(row, camera):
        return annotated_image(image, annotation, width)
    canvas = Canvas(image, width)
    if view := dataset.view(row, camera):
        labels, T_camera_base = dataset.at_camera(camera), inverse(view.T_base_camera)
        joints = (T_camera_base @ labels.chain.link_poses(labels.q[row]))[:, :3, 3]
        joints[~view.camera.reaches(joints)] = np.nan
        for bone in pairwise(joints):
            canvas.line(view.camera.project(bone), _BONE_COLOR)
        if 0.5 < np.abs(labels.poses[row, 3:]).sum() < 4 and np.isfinite(joints[-1]).all():
            canvas.axes(view.camera, T_camera_base @ from_xyz_quat(labels.poses[row]), _AXIS_M)
        calibration = dataset.manifest and dataset.manifest.calibration
        if calibration and calibration.tcp:
            tip = (T_camera_base @ labels.chain.forward(labels.q[row], "tcp"))[:3, 3]
            canvas.dots(view.camera.project([tip]), _TIP_COLOR, 4)
    return canvas.image
