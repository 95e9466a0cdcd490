"""A node of the test's own, to watch topics and call services; and independent bag readers."""

import os
import time
from unittest import mock

import yaml
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory


class Observer:
    def __init__(self):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        from parol6_core.ros.runtime import use_large_transport

        with mock.patch.dict(os.environ):  # Our profile, for its quick discovery.
            use_large_transport()
            self._context = rclpy.Context()
            self._context.init()
            self.node = rclpy.create_node("observer", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def watch(self, kind, topic, qos=1000):
        received = []
        self.node.create_subscription(kind, topic, received.append, qos)
        return received

    def until(self, condition, timeout=60):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert time.monotonic() < deadline, "timed out"
            self._executor.spin_once(timeout_sec=0.02)
        return result

    def finish(self, work, *arguments):
        """Spin while `work` runs on another thread, and give its result."""
        from parol6_core.ros.services import in_background

        future = in_background(lambda: work(*arguments))
        self.until(future.done)
        return future.result()

    def call(self, service, node="parol6_capture"):
        from std_srvs.srv import Trigger

        client = self.node.create_client(Trigger, f"/{node}/{service}")
        self.until(client.service_is_ready)
        future = client.call_async(Trigger.Request())
        self.until(future.done)
        return future.result()

    def close(self):
        self.node.destroy_node()
        self._context.shutdown()


def metadata(bag):
    return yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]


def read_bag(bag):
    """Schema, channel, record and content of each message, by the `mcap` library."""
    for name in metadata(bag)["relative_file_paths"]:
        with (bag / name).open("rb") as file:
            reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
            assert {chunk.compression for chunk in reader.get_summary().chunk_indexes} == {"zstd"}
            yield from reader.iter_decoded_messages()


def stamp(header):
    return header.stamp.sec * 10**9 + header.stamp.nanosec
