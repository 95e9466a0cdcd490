"""Teleoperation that outlasts a refusal, as a node must."""

from collections.abc import Callable
from threading import Event

from parol6_core.devices import Photo
from parol6_core.errors import Refusal
from parol6_tasks.teleop import running
from parol6_tasks.teleop.pilot import Pilot, State
from parol6_tasks.teleop.topic_leader import TopicLeader

_PAUSE_S = 0.5


class Shift:
    """After a refusal the arm is stopped, and a new pilot waits for the control to be taken anew.

    `begin` makes the pilot and its eyes. `note` and `state` are for other threads to read.
    """

    def __init__(
        self, leader: TopicLeader, begin: Callable[[], tuple[Pilot, running.Eyes | None]]
    ) -> None:
        self._leader, self._begin = leader, begin
        self.end, self.note = Event(), ""
        self.state: State | None = None

    def work(self) -> None:
        """Until `end` is set."""
        while not self.end.is_set():
            try:
                running.run(*self._begin(), [self._watch], end=self.end)
            except Refusal as refusal:
                self._leader.interrupt(str(refusal))
                self.note, self.state = str(refusal), None
                self.end.wait(_PAUSE_S)

    def _watch(self, state: State, photo: Photo | None) -> None:
        self.note, self.state = state.note, state
