"""What the pick node does with requests."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Lock

from parol6_core.devices import Arm, Stopped
from parol6_core.errors import Refusal
from parol6_tasks.pick.clearing import described, pick_one
from parol6_tasks.pick.figures import Sight
from parol6_tasks.pick.picker import Picker, Plan


class Station:
    """Call it from any threads. One job runs at a time, and others are refused, never queued.

    While `held` is set, the arm starts no move. `require_ready` refuses if it would take none.
    """

    def __init__(
        self, picker: Picker, arm: Arm, held: Event, require_ready: Callable[[], None]
    ) -> None:
        self._picker, self._arm, self._held, self._require_ready = picker, arm, held, require_ready
        self._turn, self._stopping = Lock(), Lock()
        self._cancels, self._moving, self._closed = 0, False, False
        self.sight = Sight()
        """Of the last look. It is empty once the objects may have moved."""

    def detect(self) -> str:
        with self._job():
            plan = self._plan()
            found = f"{len(self.sight.objects)} found, with {len(self.sight.grasps)} grasps."
            return f"{found} A pick would take {described(plan)}."

    def pick(self) -> str:
        """It looks afresh, and answers when the arm is back."""
        cancels = self._cancels
        if self._stopping.locked():
            raise Refusal("The arm is being stopped. Try again once it is still.")
        with self._job():
            plan = self._plan()
            self._require_ready()
            with self._stopping:
                if cancels != self._cancels or self._closed:
                    raise Stopped("The pick was cancelled before the arm moved.")
                self._held.clear()
                self._moving = True
            try:
                return pick_one(self._picker, plan)
            finally:
                self._moving, self.sight = False, Sight()

    def cancel(self) -> str:
        """It stops the arm whether or not a pick runs. The jaws stay as they are."""
        with self._stopping:
            self._cancels, moving = self._cancels + 1, self._moving
            self._held.set()
            self._arm.stop()
        return (
            f"The arm is still. {'The pick is cancelled' if moving else 'No pick was moving it'}."
        )

    def close(self) -> None:
        """Stop the arm if a pick is moving it, and start no other."""
        with self._stopping:
            self._closed = True
        if self._moving:
            self.cancel()

    def _plan(self) -> Plan:
        self.sight = Sight()
        look = self._picker.look()
        self.sight = Sight.of(look)
        plan = self._picker.plan(look)
        self.sight = self.sight.choosing(plan)
        return plan

    @contextmanager
    def _job(self) -> Iterator[None]:
        if not self._turn.acquire(blocking=False):
            raise Refusal("The node is busy with another request. Try again when that has ended.")
        try:
            yield
        finally:
            self._turn.release()
