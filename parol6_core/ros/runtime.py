"""Start a node, read its parameters, and end it cleanly."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from parol6_core.errors import Refusal
from parol6_core.files import packaged
from parol6_core.schema import Model, checked

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DISCOVERY_S = 0.7
"""How long a new node gives the graph to show who else is there."""


class Finished(Exception):
    """Raised by a callback to end its node successfully."""


class _ToRosout(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def use_large_transport() -> None:
    """Have Fast DDS carry whole images, unless the user has a profile. Call it before init."""
    if not {"FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"} & set(os.environ):
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(packaged("config/fastdds.xml"))


def run(name: str, start: Callable[[Node], object]) -> None:
    """Spin a node until a signal, Finished or a Refusal, then close what `start` returned.

    Signals only set a flag, so they never interrupt a write, however many arrive.
    """
    stops: list[int] = []
    use_large_transport()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, executor = Node(name), SingleThreadedExecutor()
    executor.add_node(node)
    log = logging.getLogger("parol6")
    log.setLevel(logging.INFO)
    log.addHandler(_ToRosout(node))
    try:
        work = start(node)
        gc.freeze()  # A full collection over the imports would stall the callbacks.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda number, _: stops.append(number))
        close = getattr(work, "close", lambda failure: None)
        try:
            with suppress(Finished):
                while not stops:
                    executor.spin_once(timeout_sec=0.1)
        except Exception as failure:
            close(type(failure))
            raise
        close(None)
    except KeyboardInterrupt:
        pass
    except Refusal as refusal:
        node.get_logger().fatal(str(refusal))
        sys.exit(1)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        node.destroy_node()
        rclpy.try_shutdown()


def parameters(node: Node, schema: type[Model]) -> Model:
    return checked(schema, parameter_values(node, schema), "Parameter")


def parameter_values(node: Node, schema: type[Model]) -> dict[str, Any]:
    """Declare a parameter for each field, and give those that are set. Text stands for any type."""
    values = {}
    for name, field in schema.model_fields.items():
        descriptor = ParameterDescriptor(dynamic_typing=True, read_only=True)
        value = node.declare_parameter(name, "", descriptor).value
        if field.annotation in (str, str | None):
            value = str(value)
        if value != "":
            values[name] = value if isinstance(value, str | int | float) else list(value)
    return values


def require_alone(node: Node, topic: str, own: int = 0) -> None:
    """Refuse if `topic` has more publishers than this node's `own`."""
    if node.count_publishers(topic) > own:
        raise Refusal(
            f"Another node already publishes {topic}, and two sources would mix. Stop it, or set "
            "another ROS_DOMAIN_ID. A node that was killed lingers for 20 s."
        )
