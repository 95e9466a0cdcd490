"""One straight move, watched by its angles, since "completed" does not mean arrived."""

import time

import numpy as np

from parol6_core.arm.motors import STEP_RAD
from parol6_core.errors import Refusal
from parol6_core.poses import Array
from parol6_driver import protocol
from parol6_driver.brake import STILL_S
from parol6_driver.controller import Controller, same_pose
from parol6_driver.stream import Reading

_STRAY = np.radians(1.0)
_LAG_S = 1.0  # Longer than the server repeats a silent board's last angles.
_STALL_S = 3.0
_SPARE_S = 10.0


def travel_time(start: Array, end: Array, speed: float) -> float:
    """Seconds at a share of the top speed, without the ramps."""
    return float((np.abs(end - start) / protocol.TOP_SPEEDS).max() / speed)


def move(controller: Controller, start: Array, end: Array, speed: float) -> None:
    """Make a move that was checked from `start`."""
    with controller.turn() as status:
        if not same_pose(status.q, start):
            raise Refusal(
                "The arm moved after its way was checked. Wait until it is still, and confirm."
            )
        if (np.abs(end - status.q) <= STEP_RAD / 2).all():
            return
        way, sent = end - status.q, time.monotonic()
        deadline = sent + 2 * travel_time(start, end, speed) + _SPARE_S
        running_at = sent

        def arrived(reading: Reading, completed: bool) -> bool:
            nonlocal running_at
            q, now = reading.status.q, reading.arrived
            share = np.clip((q - status.q) @ way / (way @ way), 0, 1)
            if np.abs(status.q + share * way - q).max() > _STRAY:
                raise Refusal(
                    "The arm left the way that was checked, and was stopped. Close other programs "
                    "that command it, and confirm again."
                )
            running_at = running_at if completed else now
            if completed and same_pose(q, end):
                return reading.still_s >= STILL_S
            short = f"{np.degrees(np.abs(end - q).max()):.2f}° short of its target"
            if now > max(running_at, reading.moved) + _LAG_S:
                raise Refusal(
                    f"The controller calls the move complete, but the arm is {short}. After an "
                    "e-stop the board stays disabled: power-cycle it, and home the arm."
                )
            if now > min(deadline, max(sent, reading.moved) + _STALL_S):
                raise Refusal(
                    f"The move did not complete, and the arm is {short}. Check whether another "
                    "program stopped it, and confirm again."
                )
            return False

        controller.run(protocol.move(end, speed), arrived)
