"""Raw subscriptions that fit themselves to their publishers, and are emptied in batches."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from parol6_core.topics import MAX_AHEAD, Message

_TYPES = {
    f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}": kind
    for kind in (CameraInfo, Clock, CompressedImage, Image, JointState, String, TFMessage)
}
_SMALL_DEPTH = 4000  # Seconds of joint states, even at a kilohertz.


def content(message: Message) -> Any:
    return deserialize_message(message.data, _TYPES[message.type])


class _Polled(ReentrantCallbackGroup):
    """Keeps its subscriptions from the executor, which takes far longer over each message."""

    def can_execute(self, entity: object) -> bool:
        return False


@dataclass
class _Line:
    subscription: Any
    offer: tuple[str, bool, bool]
    """The type, and whether all publishers are reliable and latched."""
    sequence: int | None = None


class Inbox:
    """`lost` counts, for each topic, the messages that were published and never taken."""

    def __init__(self, node: Node) -> None:
        self._node, self._group = node, _Polled()
        self._lines: dict[str, _Line] = {}
        self.lost: Counter[str] = Counter()

    def listen(self, topics: Iterable[str]) -> bool:
        """Subscribe to those that have publishers, and say whether all do. Call it again and again.

        A reliable subscriber never hears a best-effort publisher, so the QoS follows theirs.
        """
        complete = True
        for topic in topics:
            sources = self._node.get_publishers_info_by_topic(topic)
            sources = [source for source in sources if source.topic_type in _TYPES]
            if not sources:
                complete = False
                continue
            profiles = [source.qos_profile for source in sources]
            offer = (
                sources[0].topic_type,
                all(p.reliability == ReliabilityPolicy.RELIABLE for p in profiles),
                all(p.durability == DurabilityPolicy.TRANSIENT_LOCAL for p in profiles),
            )
            if topic not in self._lines or self._lines[topic].offer != offer:
                self._subscribe(topic, *offer)
        return complete

    def take(self) -> list[Message]:
        """What has arrived, in the order of arrival."""
        messages = []
        for topic, line in self._lines.items():
            subscription = line.subscription
            alone = self._node.count_publishers(topic) <= 1  # Each counts for itself.
            with subscription.handle as _:
                for _ in range(subscription.qos_profile.depth):
                    taken = subscription.handle.take_message(subscription.msg_type, True)
                    if taken is None:
                        break
                    data, info = taken
                    # Humble gives no sequence numbers, and some middleware no time of arrival.
                    sequence = info.get("publication_sequence_number") if alone else None
                    if sequence and line.sequence and sequence > line.sequence + 1:
                        self.lost[topic] += sequence - line.sequence - 1
                    line.sequence = sequence
                    arrival = info.get("received_timestamp") or time.time_ns()
                    messages.append(Message(topic, line.offer[0], arrival, data))
        return sorted(messages, key=lambda message: message.time)

    def _subscribe(self, topic: str, kind: str, reliable: bool, latched: bool) -> None:
        if topic in self._lines:
            self._node.destroy_subscription(self._lines[topic].subscription)
        qos = QoSProfile(
            depth=MAX_AHEAD + 1 if kind.endswith("Image") else _SMALL_DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        subscription = self._node.create_subscription(
            _TYPES[kind], topic, lambda _: None, qos, callback_group=self._group, raw=True
        )
        self._lines[topic] = _Line(subscription, (kind, reliable, latched))
