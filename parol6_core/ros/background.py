"""A node for a program that is not one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from parol6_core.ros.runtime import use_large_transport

Made = TypeVar("Made")


@contextmanager
def spinning(name: str, start: Callable[[Node], Made]) -> Iterator[Made]:
    """What `start` makes, while its node spins on a thread. Signals stay the program's own."""
    use_large_transport()
    context, ended = rclpy.Context(), Event()
    context.init(args=[])
    node, executor = Node(name, context=context), SingleThreadedExecutor(context=context)
    executor.add_node(node)

    def spin() -> None:
        while not ended.is_set():
            executor.spin_once(timeout_sec=0.1)

    try:
        made, thread = start(node), Thread(target=spin)
        thread.start()
        try:
            yield made
        finally:
            ended.set()
            thread.join()
    finally:
        node.destroy_node()
        context.try_shutdown()
