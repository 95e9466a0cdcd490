"""Pair frames with each other and with the joints, by their stamps.

The first camera leads. Each of its frames takes the nearest frame of every other camera, if that
one has no nearer partner, and each frame gets the joints of its own time. The outcome depends on
the stamps and not on the order of arrival, so a bag gives what the live topics gave.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from parol6_capture.joint_history import Drop, JointHistory
from parol6_capture.settings import Pairing
from parol6_capture.writer import Shot
from parol6_core.poses import Array
from parol6_core.topics import SECOND

PATIENCE = SECOND
"""How long a frame waits for its partners, and how far it may lag behind the joints."""
_LABEL_TOLERANCE = SECOND // 500  # Depth and masks must be of their colour frame's instant.
_QUARANTINE = SECOND // 2
_OUT_OF_ORDER = SECOND // 20  # A joint state this little behind the newest is no jump of time.
_MAX_EARLY = SECOND // 10
_MAX_WAITING = 512


@dataclass(eq=False)
class Arrival:
    """A frame on its way to a sample. `kept` says, once it is decided, whether it is in one."""

    topic: str
    time: int
    received: int
    content: Any = None
    doubt: Drop | None = None
    """Why only joints with exactly its stamp can be trusted for it."""
    kept: bool | None = None


@dataclass(frozen=True, eq=False)
class Match:
    frames: dict[str, Arrival]
    shots: list[Shot]


class Synchroniser:
    """Every frame that is added ends in exactly one call of `on_match` or `on_drop`."""

    def __init__(
        self,
        settings: Pairing,
        on_match: Callable[[Match], None],
        on_drop: Callable[[Arrival, Drop], None],
    ) -> None:
        self._cameras, self._streams = settings.cameras, settings.streams
        self._tolerance = round(settings.tolerance_s * SECOND)
        self._on_match, self._on_drop = on_match, on_drop
        self._queues: dict[str, deque[Arrival]] = {topic: deque() for topic in self._streams}
        self._last: dict[str, int] = {}
        self._suspect_until: int | None = None
        self._joints_received = 0
        self.joints = JointHistory()

    @property
    def waiting(self) -> int:
        return sum(map(len, self._queues.values()))

    def add_joints(self, time: int, q: Array, now: int) -> None:
        if time < (self.joints.newest or 0) - _OUT_OF_ORDER:
            self._jump(now)
        self.joints.add(time, q)
        self._joints_received = now
        self.advance(now)

    def add_frame(self, frame: Arrival) -> None:
        last = self._last.get(frame.topic)
        if last is not None and frame.time < last:
            self._jump(frame.received)
        self._last[frame.topic] = frame.time
        if frame.time == last:
            self._on_drop(frame, Drop.REPEATED_STAMP)
        elif self._suspect_until is not None and frame.received < self._suspect_until:
            self._on_drop(frame, Drop.TIME_JUMP)
        else:
            frame.doubt = self._doubt(frame)
            self._queues[frame.topic].append(frame)
            self.advance(frame.received)

    def advance(self, now: int) -> None:
        """Decide what can be decided, and what has waited long enough."""
        leading = self._queues[self._cameras[0]]
        while leading and self._decide(final=self._is_overdue(leading, now - PATIENCE)):
            pass
        for topic, queue in self._queues.items():
            while topic != self._cameras[0] and self._is_overdue(queue, now - 2 * PATIENCE):
                self._on_drop(queue.popleft(), Drop.UNPAIRED)

    def finish(self) -> None:
        """Decide everything with what there is, and forget the past."""
        self.advance(now=2**64)
        self.joints, self._last = JointHistory(), {}

    @staticmethod
    def _is_overdue(queue: deque[Arrival], limit: int) -> bool:
        return bool(queue) and (queue[0].received < limit or len(queue) > _MAX_WAITING)

    def _jump(self, now: int) -> None:
        """Stamps from before and after a jump may coincide, and frames from before it can still
        be on their way. So none is trusted for a while."""
        self.finish()
        self._suspect_until = now + _QUARANTINE

    def _doubt(self, frame: Arrival) -> Drop | None:
        if (newest := self.joints.newest) is None:
            return None
        if abs(newest - frame.time) > PATIENCE:
            silent = frame.received - self._joints_received > PATIENCE // 2
            return Drop.NO_JOINTS if silent else Drop.CLOCKS_APART
        # No frame arrives before it was taken, unless our own clock lags, as joints would show.
        early = frame.time - frame.received - max(newest - self._joints_received, 0)
        return Drop.CLOCKS_APART if early > _MAX_EARLY else None

    def _decide(self, final: bool) -> bool:
        """Settle the leading camera's oldest frame, unless more messages could change that."""
        leading = self._queues[self._cameras[0]]
        chosen = {self._cameras[0]: leading[0]}
        for topic, stream in list(self._streams.items())[1:]:
            target = chosen[self._cameras[0 if stream.kind == "color" else stream.camera]].time
            tolerance = self._tolerance if stream.kind == "color" else _LABEL_TOLERANCE
            queue = self._queues[topic]
            while queue and queue[0].time < leading[0].time - self._tolerance - _LABEL_TOLERANCE:
                self._on_drop(queue.popleft(), Drop.UNPAIRED)
            if not (final or (queue and queue[-1].time >= target)):
                return False
            nearest = min(queue, key=lambda frame: abs(frame.time - target), default=None)
            if nearest is None or abs(nearest.time - target) > tolerance:
                self._on_drop(leading.popleft(), Drop.UNPAIRED)
                return True
            if stream.kind == "color" and nearest.time > target:
                if not (final or len(leading) > 1):
                    return False
                if len(leading) > 1 and abs(leading[1].time - nearest.time) < nearest.time - target:
                    self._on_drop(leading.popleft(), Drop.UNPAIRED)
                    return True
            chosen[topic] = nearest
        if not final and not all(
            self.joints.settles(chosen[topic].time) for topic in self._cameras
        ):
            return False
        for topic, frame in chosen.items():
            while (passed := self._queues[topic].popleft()) is not frame:
                self._on_drop(passed, Drop.UNPAIRED)
        shots = self._shots([chosen[topic] for topic in self._cameras])
        if isinstance(shots, Drop):
            for frame in chosen.values():
                self._on_drop(frame, shots)
        else:
            self._on_match(Match(chosen, shots))
        return True

    def _shots(self, frames: list[Arrival]) -> list[Shot] | Drop:
        shots = []
        for frame in frames:
            found = self.joints.at(frame.time)
            exact = not isinstance(found, Drop) and found[1] == 0
            if frame.doubt and not exact:
                return frame.doubt
            if isinstance(found, Drop):
                return found
            shots.append(Shot(frame.time, frame.time - frames[0].time, found[1], found[0]))
        return shots
