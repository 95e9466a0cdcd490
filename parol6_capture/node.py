"""The capture node: topics in, a dataset and a bag out."""

import shlex
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Int64
from std_srvs.srv import Trigger

from parol6_capture import layout, messages
from parol6_capture.collector import Collector, read_config
from parol6_capture.health import summary
from parol6_capture.joint_history import Drop
from parol6_capture.recorder import Recorder
from parol6_capture.settings import NodeSettings
from parol6_core import topics
from parol6_core.errors import Refusal
from parol6_core.ros.inbox import Inbox
from parol6_core.ros.runtime import (
    DISCOVERY_S,
    LATCHED,
    Finished,
    parameter_values,
    require_alone,
    run,
)
from parol6_core.schema import Schema, checked
from parol6_core.topics import Message

_POLL_S = 0.01
_GRAPH_S = 0.25
_DRAIN_S = 0.3
_SAMPLE_PATIENCE_S = 3.0
_DESCRIPTION_PATIENCE_S = 3.0
_RESEND_S = 2.0
_LOG_S = 5.0


class Status:
    """Reports on /diagnostics, and in the log when the fault changes or has lasted."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, topics.DIAGNOSTICS, 10)
        self._logged = ("", time.monotonic())

    def report(self, text: str, fault: bool, values: Mapping[str, object], log: bool) -> None:
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if fault else DiagnosticStatus.OK,
            name=self._node.get_name(),
            message=text,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
        kind = "".join(c for c in text if not c.isdigit()) if fault else ""
        if kind != self._logged[0] or (log and time.monotonic() - self._logged[1] > _LOG_S):
            self._logged = (kind, time.monotonic())
            if fault:
                self._node.get_logger().warning(text)
            else:
                self._node.get_logger().info(text)


class Recording:
    """The user's own topics, or the live simulation's."""

    def __init__(self, node: Node, settings: NodeSettings) -> None:
        self._node, self._inbox, self._status = node, Inbox(node), Status(node)
        self._recorder = Recorder(Path(settings.out).expanduser(), settings, settings.bag)
        self._waiting: dict[Future, float] = {}
        self._description_due: float | None = None
        # The robot's description must be in before the first sample, or ours would stand in.
        time.sleep(DISCOVERY_S)
        self._inbox.listen([topics.ROBOT_DESCRIPTION, topics.TF_STATIC])
        time.sleep(DISCOVERY_S / 4)
        if settings.autostart:
            self._recorder.start(time.time_ns())
        node.create_timer(_GRAPH_S, lambda: self._inbox.listen(settings.topics))
        node.create_timer(_POLL_S, self._poll)
        node.create_timer(0.5, self._report)
        node.create_service(Trigger, "~/start", self._start)
        node.create_service(Trigger, "~/stop", self._stop)
        waits = ReentrantCallbackGroup()
        node.create_service(Trigger, "~/take_sample", self._take_sample, callback_group=waits)
        node.get_logger().info(f"Capturing {', '.join(settings.cameras)} to {settings.out}.")

    def _poll(self, frames: bool = True) -> None:
        recorder, now = self._recorder, time.time_ns()
        arrived = self._inbox.take()
        for topic in (recorder.settings.joint_topic, *recorder.health.frames):
            recorder.publishers[topic] = self._node.count_publishers(topic)
        if self._awaits_description(arrived):
            arrived = [m for m in arrived if m.topic != recorder.settings.joint_topic]
        for message in arrived:
            if frames or message.topic not in recorder.health.frames:
                recorder.receive(message)
            else:
                recorder.skip(message.topic, Drop.STOPPED)
        while self._inbox.lost:
            topic, count = self._inbox.lost.popitem()
            recorder.skip(topic, Drop.LOST, count)
        recorder.tick(now)
        for future, deadline in list(self._waiting.items()):
            if time.monotonic() > deadline and not future.done():
                recorder.withdraw(future.set_result)
                future.set_result(None)

    def _awaits_description(self, arrived: list[Message]) -> bool:
        """The joints of a driver that starts after this node can overtake its description."""
        topic = topics.ROBOT_DESCRIPTION
        if self._recorder.described or any(message.topic == topic for message in arrived):
            return False
        if self._description_due is None and self._node.count_publishers(topic):
            self._description_due = time.monotonic() + _DESCRIPTION_PATIENCE_S
        return time.monotonic() < (self._description_due or 0)

    def _drain(self) -> None:
        """Take what has arrived, then give its last frames a moment to get their joints."""
        self._poll()
        deadline = time.monotonic() + _DRAIN_S
        while self._recorder.waiting and time.monotonic() < deadline:
            time.sleep(_POLL_S)
            self._poll(frames=False)

    def _report(self) -> None:
        recorder = self._recorder
        fault = recorder.health.fault(time.time_ns()) if recorder.recording else None
        state = "Recording" if recorder.recording else "Stopped"
        text = (
            f"Nothing is being recorded: {fault}"
            if fault
            else f"{state}: {recorder.count:,} samples."
        )
        values = {"samples": recorder.count}
        for topic, counts in recorder.health.frames.items():
            values |= {f"{topic} {reason}": count for reason, count in counts.items()}
        self._status.report(text, bool(fault), values, log=recorder.recording)

    def _start(self, _: Any, reply: Any) -> Any:
        self._poll()  # What came before the call is not part of the recording.
        self._recorder.start(time.time_ns())
        reply.success, reply.message = True, f"Recording to {self._recorder.folder}."
        return reply

    def _stop(self, _: Any, reply: Any) -> Any:
        self._drain()
        self._recorder.stop()
        reply.success, reply.message = (
            True,
            f"Stopped, with {self._recorder.count:,} samples saved.",
        )
        return reply

    async def _take_sample(self, _: Any, reply: Any) -> Any:
        future = Future(executor=self._node.executor)
        self._poll()
        self._waiting[future] = time.monotonic() + _SAMPLE_PATIENCE_S
        self._recorder.request(future.set_result)
        sample = await future
        del self._waiting[future]
        reply.success = sample is not None
        reply.message = f"Saved sample {sample}."
        if sample is None:
            reply.message = f"No sample: {self._recorder.health.cause(time.time_ns())}"
        return reply

    def close(self, failure: type[BaseException] | None) -> None:
        recorder = self._recorder
        if failure is None:
            self._drain()
        recorder.close(failure)
        held = f"{recorder.folder} holds {recorder.count:,} samples."
        lines = [
            held if recorder.store else "Nothing was recorded.",
            *summary(recorder.health.frames),
        ]
        if failure is None:
            self._node.get_logger().info("\n".join(lines))


class Generation:
    """The simulation's generated samples, each asked for when there is room for it."""

    def __init__(self, node: Node, folder: Path) -> None:
        time.sleep(DISCOVERY_S)
        require_alone(node, topics.NEXT_ID)
        self._node, self._folder, self._inbox, self._status = (
            node,
            folder,
            Inbox(node),
            Status(node),
        )
        self._requests = node.create_publisher(Int64, topics.NEXT_ID, LATCHED)
        self._collector: Collector | None = None
        self._latched: dict[str, Message] = {}
        self._asked: int | None = None
        self._active = self._advanced = self._started = time.monotonic()
        self._first = 0
        self._crowded: list[str] = []
        node.create_timer(_POLL_S, self._poll)
        node.create_timer(0.5, self._report)

    def _poll(self) -> None:
        if self._asked is None and not self._connect():
            return
        assert self._collector is not None
        arrived = self._inbox.take()
        # Two simulations would use the same stamps for different poses, so trust neither.
        watched = [topics.JOINT_STATES, *self._collector.pairing.cameras]
        was_crowded = bool(self._crowded)  # One that has just left may have messages in this batch.
        self._crowded = [topic for topic in watched if self._node.count_publishers(topic) > 1]
        for message in arrived:
            if not (self._crowded or was_crowded) or message.topic in topics.LATCHED:
                self._collector.receive(message)
        if self._crowded:
            self._collector.forget()
        if self._collector.finished:
            raise Finished
        # Asking twice for one sample has the simulation send it again.
        idle = not arrived and time.monotonic() - self._active > _RESEND_S
        if self._collector.next_id != self._asked:
            self._advanced = time.monotonic()
        if self._collector.next_id != self._asked or idle:
            self._asked, self._active = self._collector.next_id, time.monotonic()
            self._requests.publish(Int64(data=self._asked))

    def _connect(self) -> bool:
        """Open the dataset once the latched topics are in, then subscribe to the rest."""
        if self._collector is None:
            needed = (topics.CONFIG, topics.ROBOT_DESCRIPTION, topics.TF_STATIC)
            self._inbox.listen(needed)
            self._latched |= {message.topic: message for message in self._inbox.take()}
            if len(self._latched) < len(needed):
                return False
            manifest = read_config(
                messages.decode(self._latched[topics.CONFIG], messages.STRING).data
            )
            self._collector = Collector(self._folder, manifest, with_bag=True)
            self._first, self._started = self._collector.next_id, time.monotonic()
            for message in self._latched.values():
                self._collector.receive(message)
        return self._inbox.listen(self._collector.pairing.topics)

    def _report(self) -> None:
        collector = self._collector
        if collector is None:
            stalled = time.monotonic() - self._started > _SAMPLE_PATIENCE_S
            text = f"Waiting for the simulation: {topics.CONFIG} is silent."
            self._status.report(text, stalled, {}, log=False)
            return
        done, total = collector.next_id, collector.total
        rate = (done - self._first) / (time.monotonic() - self._started)
        text = f"{done:,}/{total:,} samples"
        text += f", {rate:,.0f}/s, {(total - done) / rate:,.0f} s left" if rate else ""
        if stalled := time.monotonic() - self._advanced > 2 * _RESEND_S:
            text = f"Nothing is being recorded: {', '.join(collector.missing)} are silent."
        if stalled and not self._node.count_publishers(topics.CONFIG):
            collector.store.commit()
            raise Refusal(f"The simulation ended at {done:,} samples. The same command resumes.")
        if self._crowded:
            stalled, text = (
                True,
                f"Nothing is being recorded: {self._crowded[0]} has two publishers.",
            )
        self._status.report(text, stalled, {"samples": collector.store.count}, log=True)

    def close(self, failure: type[BaseException] | None) -> None:
        if self._collector is None:
            return
        self._collector.close(failure)
        held = f"{self._folder} holds {self._collector.store.count:,} samples."
        if failure is None and self._collector.finished:
            self._requests.publish(Int64(data=topics.FINISHED))
            self._requests.wait_for_all_acked(Duration(seconds=2))
            bag = shlex.quote(str(self._folder / layout.BAG))
            replay = f"ros2 launch parol6_sim replay.launch.py bag:={bag}"
            self._node.get_logger().info(
                f"{held} To replay them:\n  {replay}\n  ros2 bag play {bag}"
            )
        elif failure is None:
            self._node.get_logger().info(f"Stopped. {held} The same command resumes.")


class GenerateSettings(Schema):
    mode: str
    out: str = "dataset_parol6"


def _start(node: Node) -> Generation | Recording:
    values = parameter_values(node, NodeSettings)
    if values.get("mode") == "generate":
        return Generation(
            node, Path(checked(GenerateSettings, values, "Parameter").out).expanduser()
        )
    return Recording(node, checked(NodeSettings, values, "Parameter"))


def main() -> None:
    run("parol6_capture", _start)
