"""Decode and make serialised ROS messages, without ROS."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from parol6_capture.layout import Stream
from parol6_core.camera import Frame
from parol6_core.decoding import Unusable, pixels
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_core.topics import JOINT_STATES, SECOND, Message, info_topic, nanoseconds

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
JOINT_STATE = "sensor_msgs/msg/JointState"
STRING = "std_msgs/msg/String"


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
    return _message(topic, STRING, time, data=text)


def joints_message(time: int, angles: Mapping[str, float]) -> Message:
    fields = {"name": list(angles), "position": np.array([*angles.values()])}
    none = {"velocity": np.empty(0), "effort": np.empty(0)}
    return _message(JOINT_STATES, JOINT_STATE, time, header=_header(time, ""), **fields, **none)


def photo_messages(topic: str, frame: str, time: int, photo: Photo) -> Iterator[Message]:
    """The camera_info, if the lens is known, and the colour image, as they arrive at `time`."""
    height, width = photo.color.shape[:2]
    common = {"header": _header(photo.stamp, frame), "height": height, "width": width}
    if camera := photo.camera:
        whole = typestore().types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
        lens = {"distortion_model": camera.model, "d": np.array(camera.coefficients)}
        lens |= {"k": camera.K.ravel(), "r": np.eye(3).ravel(), "p": camera.P.ravel()}
        rest = {"binning_x": 0, "binning_y": 0, "roi": whole}
        yield _message(
            info_topic(topic), "sensor_msgs/msg/CameraInfo", time, **common, **lens, **rest
        )
    form = {"encoding": "rgb8", "is_bigendian": 0, "step": 3 * width}
    yield _message(topic, IMAGE, time, **common, **form, data=photo.color.ravel())


def _header(time: int, frame: str) -> Any:
    types = typestore().types
    return types["std_msgs/msg/Header"](
        types["builtin_interfaces/msg/Time"](*divmod(time, SECOND)), frame
    )


def _message(topic: str, kind: str, time: int, **fields: Any) -> Message:
    data = typestore().serialize_cdr(typestore().types[kind](**fields), kind)
    return Message(topic, kind, time, bytes(data))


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
