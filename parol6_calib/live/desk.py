"""What the calibration node's services do. Each answer is a sentence, or a Refusal.

A result is always that of the samples on disk: whatever changes them withdraws it.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any, Literal

import numpy as np

from parol6_calib import jobs
from parol6_calib.hand_eye import Solution, solve
from parol6_calib.live import sampling
from parol6_calib.live.guided import MAX_POSES, GuidedSession
from parol6_calib.live.notebook import Album, Notebook
from parol6_calib.live.sighting import sight
from parol6_calib.live.tree import TIP, Tree
from parol6_calib.outputs import result_path
from parol6_calib.session import load_session
from parol6_calib.tcp import calibrate_tcp
from parol6_core import topics
from parol6_core.devices import Arm, Imager, Stopped
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, GuardedArm
from parol6_core.poses import Array
from parol6_core.results import HandEyeResult, TcpResult

Phase = Literal["idle", "running", "solving", "done", "cancelled", "failed"]
CANCEL_COMMAND = f"ros2 service call /{topics.CALIBRATION_NODE}/session/cancel std_srvs/srv/Trigger"

_HANDOVER_S = 0.1  # A session announces its end just before it gives up its turn.

log = logging.getLogger("parol6")


@dataclass(frozen=True, eq=False)
class State:
    """Replaced as a whole on each change, so that any thread may read it."""

    phase: Phase = "idle"
    """Of the guided session."""
    message: str = "No guided session has run."
    views: Array = field(default_factory=lambda: np.empty((0, 3)))
    """Where the flange stood."""
    touches: Array = field(default_factory=lambda: np.empty((0, 3)))
    hand_eye: HandEyeResult | None = None
    tcp: TcpResult | None = None


@dataclass(frozen=True, eq=False)
class Equipment:
    arm: Arm
    imager: Imager
    guard: Guard | None
    """None for an arm that only its own driver moves."""
    require_ready: Callable[[], None]
    """Refuses if the arm would not take a move."""
    held: Event
    """Set to end a guided session."""
    camera_frames: Callable[[], tuple[Tree, str]]
    """TF as others publish it, and the name of the camera's optical frame."""


class Desk:
    """Call it from any threads. One job runs at a time, and others are refused, never queued."""

    def __init__(
        self,
        equipment: Equipment,
        album: Album | None,
        touches: Notebook,
        calibration: Path | None = None,
        max_poses: int = MAX_POSES,
    ) -> None:
        self._kit, self._album, self._touches = equipment, album, touches
        self._given_path, self._max_poses = calibration, max_poses
        self._given = HandEyeResult.read(calibration) if calibration else None
        self._solution: Solution | None = None
        self._saved: Path | None = None
        self._turn, self._cancelling, self._doing = Lock(), Lock(), ""
        self._cancels, self._closed = 0, False
        self.state = State()
        self._update()

    @property
    def calibration(self) -> HandEyeResult | None:
        """Whose joint offsets hold: the result solved here, or else the one that was given."""
        return self.state.hand_eye or self._given

    def add_view(self) -> str:
        with self._job("taking a view"):
            album = self._views()
            answer = sampling.add_view(album, self._kit.arm, self._kit.imager)
            return answer + self._withdraw(album)

    def add_touch(self) -> str:
        with self._job("taking a touch"):
            answer = sampling.add_touch(self._touches, self._kit.arm)
            return answer + self._withdraw(self._touches)

    def drop_view(self) -> str:
        return self._drop(self._views())

    def drop_touch(self) -> str:
        return self._drop(self._touches)

    def clear_views(self) -> str:
        return self._clear(self._views())

    def clear_touches(self) -> str:
        return self._clear(self._touches)

    def solve_hand_eye(self) -> str:
        with self._job("solving"):
            return f"{self._solve_views()} Call hand_eye/save to keep it."

    def save_hand_eye(self) -> str:
        with self._job("saving"):
            return self._save_views()

    def solve_tcp(self) -> str:
        with self._job("solving"):
            if not len(self._touches):
                raise Refusal("There are no touches. Put the tip on the point, and call tcp/add.")
            found = calibrate_tcp(self._touches.robot, self.calibration)
            self._update(tcp=found.result)
            verdict = " ".join([jobs.tip_verdict(found.result), *found.notes])
            return f"{verdict} It is the frame {TIP}. Call tcp/save to keep it."

    def save_tcp(self) -> str:
        with self._job("saving"):
            if self.state.tcp is None:
                raise Refusal("There is no result for these touches. Call tcp/solve first.")
            if self._solution and not self._saved:
                raise Refusal(
                    "The tip holds only with the joint offsets of the hand-eye result, which is "
                    "not saved. Call hand_eye/save first."
                )
            path, offsets = self._touches.folder / "tcp.yaml", self._saved or self._given_path
            if offsets and HandEyeResult.read(offsets) != self.calibration:
                raise Refusal(f"{offsets} has changed since it was used. Restart this node.")
            jobs.tool_tip(self._touches.table, path, offsets)
            options = f"calibration:={offsets} " * bool(offsets) + f"tcp:={path}"
            return (
                f"Wrote {path} and its report. A physical arm's frame tcp moves there once its "
                f"driver restarts with {options}"
            )

    def run(self) -> str:
        """Check what can be checked, start the session, and answer without waiting for it."""
        cancels = self._cancels
        self._begin("running a guided session")
        try:
            album, kit = self._views(), self._kit
            if kit.guard is None:
                raise Refusal(
                    "A guided session needs robot:=sim or robot:=parol6. Move this arm with its "
                    "own driver, and call hand_eye/add in each pose."
                )
            kit.require_ready()
            if not len(album):
                sight(kit.arm, kit.imager, album.target)
            with self._cancelling:
                if self._cancels != cancels or self._closed:
                    raise Refusal("The session was cancelled before it began.")
                kit.held.clear()
                self._withdraw(album)
                self._say("The session has started.", "running")
            arm = GuardedArm(kit.arm, kit.guard)
            session = GuidedSession(arm, kit.imager, album, self._say, kit.held, self._max_poses)
            Thread(target=self._conduct, args=[session]).start()
        except BaseException:
            self._turn.release()
            raise
        return (
            f"The session has started. Follow it on /{topics.CALIBRATION_NODE}/status. To stop the "
            f"arm, type: {CANCEL_COMMAND}"
        )

    def cancel(self) -> str:
        """It stops the arm whether or not a session runs, and never waits for its turn."""
        if self._kit.guard is None:
            raise Refusal("This node does not move the arm. Stop it with its own driver.")
        running = self._hold()
        self._kit.arm.stop()
        if running:
            return "The arm is still. The views so far are saved, and session/run resumes."
        return "The arm is still. No session was moving it."

    def close(self) -> None:
        """Stop the arm if a session is moving it, wait for the job in hand, and take no other."""
        self._closed = True
        try:
            if self._hold():
                self._kit.arm.stop()
        finally:
            self._turn.acquire()
            self._doing = "shutting down"

    def _hold(self) -> bool:
        """Keep a session from starting or going on, and say whether one was under way."""
        with self._cancelling:
            self._cancels += 1
            self._kit.held.set()
            return self.state.phase == "running"

    def _conduct(self, session: GuidedSession) -> None:
        ending: tuple[str, Phase] = ("The session met an internal error. See the log.", "failed")
        try:
            session.run()
            self._say("The arm is still, and the views are being solved.", "solving")
            ending = (f"{self._solve_views()} {self._save_views()}", "done")
        except Refusal as refusal:
            cancelled = isinstance(refusal, Stopped) and session.cancel.is_set()
            ending = (str(refusal), "cancelled" if cancelled else "failed")
        finally:
            self._say(*ending)
            self._turn.release()

    def _solve_views(self) -> str:
        album, (tree, optical) = self._views(), self._kit.camera_frames()
        if not len(album):
            raise Refusal("There are no views. Call session/run, or hand_eye/add in each pose.")
        if frames := tree.driver_frames(optical):
            album.name_frames(frames)
        (solution,) = solve([load_session(album.folder)])
        camera, had_tip = solution.result.camera, self.state.tcp is not None
        self._solution, self._saved = solution, None
        self._update(hand_eye=solution.result, tcp=None)
        x, y, z = 1000 * np.array(camera.xyz)
        frame = tree.camera_frame(optical)
        return " ".join(
            [
                solution.verdict,
                f"The camera is at ({x:.2f}, {y:.2f}, {z:.2f}) mm in {camera.parent}, as {frame}.",
                *[f"Another node places {optical}; stop it to free that name."]
                * (frame != optical),
                *["The joint offsets are new, so call tcp/solve again."] * had_tip,
            ]
        )

    def _save_views(self) -> str:
        path = result_path(self._views().folder / "hand_eye.yaml", "camera")
        if self._solution is None:
            raise Refusal("There is no result for these views. Call hand_eye/solve first.")
        jobs.write_hand_eye([path], [self._solution])
        self._saved = path
        return (
            f"Wrote {path}, with its report, launch file and URDF. A physical arm's links and "
            f"tool0 get the joint offsets once its driver restarts with calibration:={path}"
        )

    def _drop(self, book: Notebook) -> str:
        with self._job("dropping a sample"):
            return sampling.drop_last(book) + self._withdraw(book)

    def _clear(self, book: Notebook) -> str:
        with self._job("clearing"):
            aside = book.clear()
            answer = f"Cleared. The samples were moved to {aside}." if aside else "It is empty."
            return answer + self._withdraw(book)

    def _withdraw(self, changed: Notebook) -> str:
        """A tip goes with the hand-eye result whose offsets it used."""
        if changed is self._touches:
            withdrawn = self.state.tcp is not None
            self._update(tcp=None)
        elif withdrawn := self._solution is not None:
            self._solution = self._saved = None
            self._update(hand_eye=None, tcp=None)
        else:
            self._update()
        return " The result is withdrawn until you solve again." * withdrawn

    def _views(self) -> Album:
        if self._album is None:
            raise Refusal(
                "In mode tcp there is no hand-eye session. Restart with mode:=eye_to_hand or "
                "mode:=eye_in_hand."
            )
        return self._album

    def _say(self, message: str, phase: Phase = "running") -> None:
        log.log(logging.WARNING if phase == "failed" else logging.INFO, "%s", message)
        self._update(phase=phase, message=message)

    def _update(self, **changes: Any) -> None:
        views = self._album.robot.flanges[:, :3, 3] if self._album else np.empty((0, 3))
        touches = self._touches.robot.flanges[:, :3, 3]
        self.state = replace(self.state, views=views, touches=touches, **changes)

    def _begin(self, doing: str) -> None:
        if not self._turn.acquire(timeout=_HANDOVER_S):
            raise Refusal(f"The node is busy {self._doing}. Try again when that has ended.")
        self._doing = doing

    @contextmanager
    def _job(self, doing: str) -> Iterator[None]:
        self._begin(doing)
        try:
            yield
        finally:
            self._turn.release()
