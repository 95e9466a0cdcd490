"""Draw a sample's labels on its image."""

from itertools import pairwise

import cv2
import numpy as np

from parol6_capture.reader import Dataset
from parol6_core.poses import Array, from_xyz_quat, inverse, transform

_AXIS_M = 0.07
_AXIS_COLORS = ((230, 40, 40), (20, 170, 40), (30, 70, 240))
_BONE_COLOR = (255, 170, 0)
_SHIFT = 4  # OpenCV takes coordinates in sixteenths of a pixel.


def labelled_image(dataset: Dataset, row: int, camera: int, width: int) -> Array | None:
    """The image at a given width, with the skeleton from the joints and the labelled axes."""
    image = dataset.image(row, camera)
    if image is None:
        return None
    scale = width / image.shape[1]
    size = (width, max(round(image.shape[0] * scale), 1))
    image = cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    record = dataset.cameras[camera]
    view = record.view if record else None
    if view is None:
        return image
    dataset = dataset.at_camera(camera)

    def line(start: Array, end: Array, color: tuple[int, int, int], thickness: int) -> None:
        points = transform(inverse(view.T_base_camera), [start, end])
        pixels = (view.camera.project(points) + 0.5) * scale - 0.5
        if (np.abs(pixels) < 1e5).all():
            a, b = np.rint(pixels * 2**_SHIFT).astype(int).tolist()
            cv2.line(image, a, b, color, thickness, cv2.LINE_AA, _SHIFT)

    joints = dataset.chain.link_poses(dataset.q[row])[:, :3, 3]
    for start, end in pairwise(joints):
        line(start, end, _BONE_COLOR, 1)
    if 0.5 < np.abs(dataset.poses[row, 3:]).sum() < 4:
        label = from_xyz_quat(dataset.poses[row])
        for axis, color in enumerate(_AXIS_COLORS):
            line(label[:3, 3], label[:3, 3] + _AXIS_M * label[:3, axis], color, 2)
    return image
