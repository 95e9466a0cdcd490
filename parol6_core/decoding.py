"""Images, lenses and transforms from messages, whether rclpy or a bag's reader decoded them."""

from typing import Any

import cv2
import numpy as np

from parol6_core.camera import DISTORTION_MODELS, Camera
from parol6_core.poses import Array, from_xyz_quat

# For each encoding: the type of a channel, their number, and OpenCV's conversion to RGB.
# ROS names a Bayer pattern by its first row, and OpenCV by its second.
_COLOR: dict[str, tuple[str, int, int | None]] = {
    "rgb8": ("u1", 3, None),
    "bgr8": ("u1", 3, cv2.COLOR_BGR2RGB),
    "8UC3": ("u1", 3, cv2.COLOR_BGR2RGB),
    "rgba8": ("u1", 4, cv2.COLOR_RGBA2RGB),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2RGB),
    "mono8": ("u1", 1, cv2.COLOR_GRAY2RGB),
    "8UC1": ("u1", 1, cv2.COLOR_GRAY2RGB),
    "yuv422": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": ("u1", 2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": ("u1", 2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGB2RGB),
}
_ENCODINGS: dict[str, dict[str, tuple[str, int, int | None]]] = {
    "color": _COLOR,
    "depth": {"16UC1": ("u2", 1, None), "mono16": ("u2", 1, None), "32FC1": ("f4", 1, None)},
    "mask": {"mono8": ("u1", 1, None), "8UC1": ("u1", 1, None)},
}


class Unusable(Exception):
    """A message that cannot be used. The text completes "The topic ..."."""


def pixels(image: Any, kind: str) -> Array:
    """A decoded Image or CompressedImage as a Frame holds it: RGB, millimetres, or a mask."""
    data = np.frombuffer(image.data, np.uint8)
    if hasattr(image, "format"):
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        values = cv2.imdecode(data, flags) if kind == "color" and data.size else None
        if values is None:
            raise Unusable(f"has a frame ('{image.format}') that does not decode as {kind}")
        swapped = image.format.endswith("compressed rgb8")  # RGB was compressed as if it were BGR.
        return values if swapped else cv2.cvtColor(values, cv2.COLOR_BGR2RGB)
    if image.encoding not in _ENCODINGS[kind]:
        known = ", ".join(_ENCODINGS[kind])
        raise Unusable(f"has the encoding '{image.encoding}'; {kind} needs one of {known}")
    code, channels, conversion = _ENCODINGS[kind][image.encoding]
    dtype = np.dtype((">" if image.is_bigendian else "<") + code)
    row = image.width * channels * dtype.itemsize
    odd = channels == 2 and image.width % 2
    if odd or not 0 < row <= image.step or not 0 < image.step * image.height == data.size:
        raise Unusable("has a frame whose data does not fit its size and step")
    values = np.ascontiguousarray(data.reshape(image.height, image.step)[:, :row]).view(dtype)
    if channels > 1:
        values = values.reshape(image.height, image.width, channels)
    if conversion is not None:
        return cv2.cvtColor(values, conversion)
    if code == "f4":  # REP-118: metres, with NaN or an infinity for no return.
        return np.where((values > 0) & (values < 65.535), np.rint(values * 1000), 0).astype("u2")
    return values.astype(code, copy=False)


def intrinsics(info: Any, image_topic: str) -> Camera | None:
    """The camera of a CameraInfo; None if it is uncalibrated or of an unknown model."""
    rectified = "image_rect" in image_topic
    matrix = info.p.reshape(3, 4) if rectified else info.k.reshape(3, 3)
    d = tuple(map(float, info.d)) if any(info.d) and not rectified else ()
    (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
    if not (fx > 0 and fy > 0 and np.isfinite([fx, fy, cx, cy, *d]).all()):
        return None
    if d and len(d) not in DISTORTION_MODELS.get(info.distortion_model, ()):
        return None
    model = info.distortion_model if d else "plumb_bob"
    return Camera(int(info.width), int(info.height), fx, fy, cx, cy, d, model)


def transforms(message: Any) -> dict[str, tuple[str, Array]]:
    """For each child frame of a TFMessage: its parent, and T_parent_child."""
    found = {}
    for entry in message.transforms:
        t, r = entry.transform.translation, entry.transform.rotation
        row = [t.x, t.y, t.z, r.x, r.y, r.z, r.w]
        if np.isfinite(row).all() and any(row[3:]):
            found[entry.child_frame_id] = (entry.header.frame_id, from_xyz_quat(row))
    return found
