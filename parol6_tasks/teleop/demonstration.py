"""Record a teleoperation as the capture node would: the same messages, dataset and bag."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from parol6_capture import messages
from parol6_capture.calibration import Calibration
from parol6_capture.health import RECORDED
from parol6_capture.recorder import Recorder
from parol6_capture.settings import Capture
from parol6_core import topics
from parol6_core.arm.describe import absolute, tool_frames, urdf_text
from parol6_core.arm.kinematics import JOINTS
from parol6_core.arm.tools import STROKE_M
from parol6_core.devices import Photo
from parol6_core.guard import Guard
from parol6_tasks.teleop.pilot import State

JAWS = "jaws"
"""The name in the bag's joint states of the jaws' opening, in metres, as it was last set."""
_CAMERA = topics.image_topic("cam1")
_MAX_BACKLOG = 600


class Demonstration:
    """A watcher. It writes on a thread of its own, so that the arm does not wait for the disk."""

    def __init__(
        self, folder: Path, guard: Guard, calibration: Calibration, clock: Callable[[], int]
    ) -> None:
        """`clock` is the one that stamps the photos, in nanoseconds since 1970."""
        self._recorder = Recorder(
            folder.expanduser(), Capture(cameras=[_CAMERA]), True, calibration
        )
        self._clock = clock
        body = guard.body
        shapes = absolute(body.visuals), absolute(body.collisions)
        text = urdf_text(body.description, *shapes, tool_frames(body.chain))
        self._recorder.receive(messages.text_message(topics.ROBOT_DESCRIPTION, 0, text))
        self._recorder.start(clock())
        self._pool, self._backlog = ThreadPoolExecutor(1), deque[Future[None]]()

    def __call__(self, state: State, photo: Photo | None) -> None:
        self._backlog.append(self._pool.submit(self._write, self._clock(), state, photo))
        while self._backlog and (self._backlog[0].done() or len(self._backlog) > _MAX_BACKLOG):
            self._backlog.popleft().result()

    def close(self) -> str:
        """Says what was saved."""
        self._pool.shutdown()
        failure = next(filter(None, (work.exception() for work in self._backlog)), None)
        self._recorder.close(type(failure) if failure else None)
        if failure:
            raise failure
        recorder = self._recorder
        if not recorder.count:
            return "Nothing was recorded."
        pictures = recorder.health.frames[_CAMERA]
        return (
            f"Kept {pictures[RECORDED]:,} of {pictures.total():,} pictures. {recorder.folder} now "
            f"holds {recorder.count:,} samples."
        )

    def _write(self, now: int, state: State, photo: Photo | None) -> None:
        angles = dict(zip(JOINTS, state.reported.tolist(), strict=True))
        angles |= {} if state.opening is None else {JAWS: state.opening * STROKE_M}
        self._recorder.receive(messages.joints_message(now, angles))
        if photo:
            for message in messages.photo_messages(
                _CAMERA, topics.optical_frame("cam1"), now, photo
            ):
                self._recorder.receive(message)
        self._recorder.tick(now)
