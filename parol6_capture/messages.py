"""Decode serialised ROS messages, without ROS."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from parol6_capture.layout import Stream
from parol6_core.camera import Frame
from parol6_core.decoding import Unusable, pixels
from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_core.topics import Message, nanoseconds

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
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
