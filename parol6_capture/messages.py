"""Decode serialised ROS messages, without ROS."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import cv2
import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from parol6_capture.layout import Stream
from parol6_core.camera import DISTORTION_MODELS, Camera, Frame
from parol6_core.errors import Refusal
from parol6_core.poses import Array, from_xyz_quat
from parol6_core.topics import Message, nanoseconds

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
STRING = "std_msgs/msg/String"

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


class BadFrame(Refusal):
    """An image that cannot be used. The text names its topic."""


@cache
def typestore() -> Typestore:
    """The messages that we read are the same in every distro."""
    return get_typestore(Stores.ROS2_JAZZY)


def decode(message: Message, *types: str) -> Any:
    if message.type not in types:
        raise Unusable(f"carries {message.type}, not {' or '.join(types)}")
    try:
        return typestore().deserialize_cdr(message.data, message.type)
    except Exception as error:  # The generated decoders raise whatever the damage leads them to.
        raise Unusable(f"has a damaged {message.type}") from error


def text_message(topic: str, time: int, text: str) -> Message:
    data = typestore().serialize_cdr(typestore().types[STRING](text), STRING)
    return Message(topic, STRING, time, bytes(data))


def stamp(content: Any) -> int:
    """The time of a decoded Clock, TFMessage or stamped message."""
    if hasattr(content, "transforms"):
        return stamp(content.transforms[0]) if content.transforms else 0
    return nanoseconds(content.clock if hasattr(content, "clock") else content.header.stamp)


def frames(images: Mapping[str, Any], streams: Mapping[str, Stream]) -> list[Frame]:
    """A Frame for each camera, from the decoded image of each topic. Colour comes first."""
    fields: dict[int, dict[str, Array]] = {}
    for topic, (camera, kind) in streams.items():
        try:
            values = fields.setdefault(camera, {})[kind] = pixels(images[topic], kind)
        except Unusable as problem:
            raise BadFrame(f"{topic} {problem}") from problem
        if values.shape[:2] != fields[camera]["color"].shape[:2]:
            raise BadFrame(f"{topic} has another size than its colour image. Align it to colour")
    return [Frame(**values) for values in fields.values()]


def pixels(image: Any, kind: str) -> Array:
    """A decoded Image or CompressedImage as a Frame holds it: RGB, millimetres, or a mask."""
    if hasattr(image, "format"):
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
        values = cv2.imdecode(image.data, flags) if kind == "color" and image.data.size else None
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
    if odd or not 0 < row <= image.step or not 0 < image.step * image.height == image.data.size:
        raise Unusable("has a frame whose data does not fit its size and step")
    values = np.ascontiguousarray(image.data.reshape(image.height, image.step)[:, :row]).view(dtype)
    if channels > 1:
        values = values.reshape(image.height, image.width, channels)
    if conversion is not None:
        return cv2.cvtColor(values, conversion)
    if code == "f4":  # REP-118: metres, with NaN or an infinity for no return.
        return np.where((values > 0) & (values < 65.535), np.rint(values * 1000), 0).astype("u2")
    return values.astype(code, copy=False)


def intrinsics(info: Any, rectified: bool) -> Camera | None:
    """The camera of a CameraInfo; None if it is uncalibrated or of an unknown model."""
    matrix = info.p.reshape(3, 4) if rectified else info.k.reshape(3, 3)
    d = tuple(info.d.tolist()) if info.d.any() and not rectified else ()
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
