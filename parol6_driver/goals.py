"""What the driver node does with trajectories and requests. No call here waits for the arm."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from parol6_core.arm.kinematics import JOINTS
from parol6_core.arm.trajectory import Waypoint
from parol6_core.devices import Outcome, grip_report, settled
from parol6_core.errors import Refusal
from parol6_core.guard import Unsafe
from parol6_core.poses import Array
from parol6_core.topics import SECOND
from parol6_driver.arm import CONFIRMATION, HOMING_WARNING, Parol6
from parol6_driver.controller import HOMING_GOES_ON
from parol6_driver.move import travel_time

MAX_POINTS = 1000
MAX_AGE_S = 2.0
HOMING_OFFER_S = 30.0
"""How long after the warning a second request homes the arm."""
_SLOWEST = 0.01

State = Literal["idle", "moving", "arrived", "failed"]

log = logging.getLogger("parol6")


@dataclass(frozen=True)
class Report:
    goal: str = ""
    state: State = "idle"
    message: str = ""
    confirmed: bool = False
    fault: bool = False


class Goals:
    """Call it from one thread. Commands run on a second, and stops on a third."""

    def __init__(self, robot: Parol6) -> None:
        self._robot, self._controller = robot, robot.controller
        self._commands, self._stops = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._command = self._stop = self._progress = settled(True, "")
        self._goal: str | None = None
        self._doing = ""
        self._newest_stamp = 0
        self._warned_at = -np.inf

    def report(self) -> Report:
        ended = self._progress.done()
        report = Report(self._goal or "", confirmed=self._robot.confirmed and self._stop.done())
        try:
            self._controller.healthy()
            if not self._command.done():
                message = self._doing
            elif report.confirmed:
                message = "The arm is ready."
            else:
                message = f"{CONFIRMATION} Then call the confirm service."
            report = replace(report, message=message)
        except Refusal as fault:
            report = replace(report, message=str(fault), fault=True)
        if self._goal is None:
            return report
        if not ended:
            return replace(report, state="moving")
        arrived, refusal = self._progress.result()
        if arrived:
            return replace(report, state="arrived")
        return replace(report, state="failed", message=refusal)

    def follow(
        self, goal: str, stamp: int, names: Sequence[str], points: Sequence[Waypoint], touch: bool
    ) -> None:
        """An empty trajectory stops the arm, whatever its stamp, and arrives once it is still."""
        self._goal = goal
        if not points:
            self._progress = self.stop()
        elif not self._command.done():
            self._progress = self._halt(
                "A trajectory came while the arm was busy, so the arm was stopped. Confirm again, "
                "and wait for each goal to end."
            )
        else:
            try:
                self._require_fresh(stamp)
                targets, times = _targets(names, points), [point.seconds for point in points]
                if touch and not self._robot.arm.guard.knows_joint_zeros:
                    raise Refusal(
                        "The driver does not know the joint zeros, so nothing may go near the "
                        "table. Restart it with calibration:=FILE."
                    )
                self._progress = self._start(
                    "The arm is moving.", lambda: self._go(targets, times, touch)
                )
            except Refusal as refusal:
                log.warning("%s", refusal)
                self._progress = settled(False, str(refusal))

    def confirm(self) -> Future[Outcome]:
        """It queues behind a stop, which would otherwise end it at once."""

        def confirm() -> str:
            self._robot.confirm()
            return f"Confirmed. {CONFIRMATION}"

        return self._stops.submit(_outcome, confirm)

    def stop(self) -> Future[Outcome]:
        return self._halt()

    def home(self) -> Future[Outcome]:
        """The first request is answered with the warning. The second is the confirmation."""
        warned, self._warned_at = time.monotonic() - self._warned_at < HOMING_OFFER_S, -np.inf
        try:
            self._require_idle()
            self._controller.require_homeable()
            if not warned:
                self._warned_at = time.monotonic()
                raise Refusal(f"{HOMING_WARNING} Then call again within {HOMING_OFFER_S:.0f} s.")
            self._robot.confirm()
            return self._start("The arm is homing.", self._home)
        except Refusal as refusal:
            return settled(False, str(refusal))

    def grip(self, opening: float) -> Future[Outcome]:
        def grip() -> str:
            return grip_report(self._robot.arm.grip(opening))

        try:
            return self._start("The gripper is moving.", grip)
        except Refusal as refusal:
            return settled(False, str(refusal))

    def close(self) -> None:
        try:
            self._robot.close()
        finally:
            self._commands.shutdown()
            self._stops.shutdown(cancel_futures=True)

    def _require_idle(self) -> None:
        if not (self._command.done() and self._stop.done()):
            raise Refusal("The arm is busy, or still stopping. Wait until it is still.")

    def _require_fresh(self, stamp: int) -> None:
        """A bag keeps the stamps of the day it was recorded."""
        if abs(time.time_ns() - stamp) > MAX_AGE_S * SECOND or stamp <= self._newest_stamp:
            raise Refusal(
                "The trajectory's header.stamp is missing, repeated or not the present, so it may "
                "be a replay. Stamp each one with the system's time as you send it."
            )
        self._newest_stamp = stamp

    def _start(self, doing: str, command: Callable[[], str]) -> Future[Outcome]:
        self._require_idle()
        self._controller.permitted(homed=False)
        self._doing, self._warned_at = doing, -np.inf
        self._command = self._commands.submit(_outcome, command)
        return self._command

    def _halt(self, refusal: str = "") -> Future[Outcome]:
        self._controller.revoke()
        self._warned_at, command = -np.inf, self._command
        homing = not command.done() and self._controller.homing

        def halt() -> str:
            self._robot.arm.stop()
            wait([command])
            self._controller.reading()  # Without a status, nothing shows that the arm is still.
            if refusal:
                raise Refusal(refusal)
            return "The arm is still. Confirm before it moves again."

        self._stop = self._stops.submit(_outcome, halt)
        return settled(False, HOMING_GOES_ON) if homing else self._stop

    def _home(self) -> str:
        self._robot.home()
        return "The arm is homed. Mount what belongs on it, and confirm."

    def _go(self, targets: Array, times: Sequence[float], touch: bool) -> str:
        arm = self._robot.arm
        legs = list(pairwise([self._controller.permitted().status.q, *targets]))
        for number, (start, end) in enumerate(legs, 1):
            self._controller.permitted()
            if objection := arm.guard.objection(start, end, touch):
                raise Unsafe(
                    f"The arm did not move, because on the way to point {number} {objection}. "
                    "Choose another way, or correct the cell's file."
                )
        for (start, end), allowed in zip(legs, np.diff([0, *times]), strict=True):
            needed = travel_time(start, end, self._robot.speed)
            arm.move(end, max(needed / allowed, _SLOWEST) if allowed > needed else 1.0, touch)
        return "The arm has arrived."


def _targets(names: Sequence[str], points: Sequence[Waypoint]) -> Array:
    if sorted(names) != list(JOINTS):
        raise Refusal(f"A trajectory must name each of {', '.join(JOINTS)} once. Correct it.")
    if len(points) > MAX_POINTS or any(len(point.positions) != len(JOINTS) for point in points):
        raise Refusal(f"A trajectory takes up to {MAX_POINTS} points of six positions. Correct it.")
    order = [list(names).index(joint) for joint in JOINTS]
    return np.array([point.positions for point in points], float)[:, order]


def _outcome(work: Callable[[], str]) -> Outcome:
    """Any other error stays in the future, and ends the node that asks for the result."""
    try:
        return True, work()
    except Refusal as refusal:
        log.warning("%s", refusal)
        return False, str(refusal)
