"""Services that answer later, so that the node goes on spinning while they work."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import Any

import rclpy.task
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_srvs.srv import Trigger

from parol6_core.devices import Outcome
from parol6_core.errors import Refusal


def in_background(work: Callable[[], Any]) -> Future[Any]:
    """A thread for each piece of work, so that a stop never queues behind anything.

    It is no daemon, since one that is inside OpenCV or rclpy at exit aborts the process.
    """
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as failure:
            future.set_exception(failure)

    Thread(target=run).start()
    return future


def _fill(response: Any, outcome: Outcome) -> None:
    response.success, response.message = outcome


class Services:
    """A Refusal is a failed reply. Any other error is raised by `answer`, and ends the node."""

    def __init__(self, node: Node) -> None:
        self._node, self._pending = node, dict[Future[Outcome], Any]()

    def serve(self, name: str, work: Callable[[], str]) -> None:
        """A Trigger whose work gets a thread of its own."""

        def attempt() -> Outcome:
            try:
                return True, work()
            except Refusal as refusal:
                return False, str(refusal)

        self.offer(Trigger, name, lambda _: in_background(attempt))

    def offer(
        self,
        kind: Any,
        name: str,
        begin: Callable[[Any], Future[Outcome]],
        fill: Callable[[Any, Outcome], None] = _fill,
    ) -> None:
        """`begin` gets the request on the node's thread, and must not wait."""

        async def reply(request: Any, response: Any) -> Any:
            ready = rclpy.task.Future(executor=self._node.executor)
            self._pending[begin(request)] = ready
            fill(response, await ready)
            return response

        self._node.create_service(kind, name, reply, callback_group=ReentrantCallbackGroup())

    def drain(self, *others: Future[Any]) -> None:
        """Before the node ends, spin it until all work has, which may be waiting for messages."""
        while not all(work.done() for work in (*self._pending, *others)):
            self._node.executor.spin_once(timeout_sec=0.05)

    def finished(self) -> list[Future[Outcome]]:
        """Take this list, publish what the work has changed, and then `answer` it."""
        return [work for work in self._pending if work.done()]

    def answer(self, finished: list[Future[Outcome]]) -> None:
        for work in finished:
            self._pending.pop(work).set_result(work.result())
