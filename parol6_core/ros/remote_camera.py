"""An `Imager` over topics. Make it before the node spins, and call it from other threads."""

import time
from collections import deque
from threading import Condition
from typing import Any

from rclpy.node import Node

from parol6_core import decoding, topics
from parol6_core.camera import Camera
from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_core.ros.inbox import Inbox, content
from parol6_core.ros.remote_joints import require_not_ahead, staleness
from parol6_core.topics import SECOND, Message, nanoseconds

_PATIENCE_S = 5.0
_INFO_PATIENCE_S = 2.0
_DEPTH_GAP = SECOND // 50
_KEPT = 4


class RosImager:
    """`topic` is raw or compressed, with its camera_info beside it. `depth` is aligned to it."""

    def __init__(self, node: Node, topic: str, depth: str | None = None) -> None:
        self._node, self._inbox, self._arrival = node, Inbox(node), Condition()
        self._color, self._depth, self._info = topic, depth, topics.info_topic(topic)
        self._recent = {
            name: deque[Message](maxlen=_KEPT) for name in (topic, depth, self._info) if name
        }
        self._batches, self._first_image_at = 0, 0.0
        self._closed = False
        self.frame_id = ""
        """Of the last picture."""
        self._inbox.listen(self._recent)
        node.create_timer(0.25, lambda: self._inbox.listen(self._recent))
        node.create_timer(0.02, self._take)

    def grab(self) -> Photo:
        asked, deadline, seen = self._now(), time.monotonic() + _PATIENCE_S, self._batches
        while (left := deadline - time.monotonic()) > 0:
            with self._arrival:
                if self._batches == seen and not self._closed:
                    self._arrival.wait(left)
                if self._closed:
                    raise Refusal("The node is shutting down. Start it again.")
                seen, recent = self._batches, {t: list(kept) for t, kept in self._recent.items()}
            if photo := self._photo(recent, asked):
                return photo
        for topic in filter(None, (self._color, self._depth)):
            stamp = _stamp(content(recent[topic][-1])) if recent[topic] else None
            if stamp is None or stamp < asked:
                raise staleness(topic, stamp, self._now())
        raise Refusal(
            f"No frame of {self._depth or self._info} goes with one of {self._color}. Have the "
            "camera's driver stamp them alike."
        )

    def close(self) -> None:
        """End every `grab` at once."""
        with self._arrival:
            self._closed = True
            self._arrival.notify_all()

    def _now(self) -> int:
        return int(self._node.get_clock().now().nanoseconds)

    def _take(self) -> None:
        """Messages stay serialised until a picture is asked for."""
        if messages := self._inbox.take():
            with self._arrival:
                for message in messages:
                    self._recent[message.topic].append(message)
                if self._recent[self._color]:
                    self._first_image_at = self._first_image_at or time.monotonic()
                self._batches += 1
                self._arrival.notify_all()

    def _photo(self, recent: dict[str, list[Message]], asked: int) -> Photo | None:
        if not recent[self._info] and time.monotonic() < self._first_image_at + _INFO_PATIENCE_S:
            return None  # Discovery may show the lens later than the images.
        images = _since(recent[self._color], asked, self._color)
        depths = _since(recent[self._depth], asked, self._depth) if self._depth else []
        for image in images:
            near = min(depths, key=lambda d: abs(_stamp(d) - _stamp(image)), default=None)
            if self._depth and (near is None or abs(_stamp(near) - _stamp(image)) > _DEPTH_GAP):
                continue
            require_not_ahead(self._color, _stamp(image), self._now())
            color = _pixels(image, "color", self._color)
            depth = _pixels(near, "depth", self._depth) if self._depth else None
            if depth is not None and depth.shape != color.shape[:2]:
                raise Refusal(f"{self._depth} has another size than {self._color}. Align it.")
            self.frame_id = image.header.frame_id
            return Photo(color, _stamp(image), self._lens(recent[self._info], color), depth)
        return None

    def _lens(self, infos: list[Message], color: Array) -> Camera | None:
        camera = decoding.intrinsics(content(infos[-1]), self._color) if infos else None
        if camera:
            camera.require_size(color.shape[1::-1], self._info, f"{self._color} has")
        return camera


def _stamp(image: Any) -> int:
    return nanoseconds(image.header.stamp)


def _since(messages: list[Message], asked: int, topic: str) -> list[Any]:
    """The images that are stamped no earlier than `asked`, newest first."""
    images = []
    for message in reversed(messages):
        if not message.type.endswith("Image"):
            raise Refusal(f"{topic} carries {message.type}. Name an image topic.")
        if _stamp(image := content(message)) < asked:
            break
        images.append(image)
    return images


def _pixels(image: Any, kind: str, topic: str) -> Array:
    try:
        return decoding.pixels(image, kind)
    except decoding.Unusable as problem:
        raise Refusal(f"{topic} {problem}. Change the camera driver's format.") from problem
