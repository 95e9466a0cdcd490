"""What calibration, picking and teleoperation see of an arm and a camera.

The simulated cell, ROS topics and the physical devices each implement these. Every fault is a
Refusal that names its cause, and leaves the arm still.
"""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from parol6_core.camera import Camera
from parol6_core.errors import Refusal
from parol6_core.poses import Array

Outcome = tuple[bool, str]
"""Whether a request was met, and a sentence."""


def settled(success: bool, message: str) -> Future[Outcome]:
    future: Future[Outcome] = Future()
    future.set_result((success, message))
    return future


def grip_report(opening: float) -> str:
    """What a gripper's services answer. `RosArm` reads the share from it."""
    return f"The gripper is {opening:.0%} open."


class Stopped(Refusal):
    """A move was cut short by `stop`."""


class Arm(Protocol):
    """Angles are radians as the controller reports them, with no calibration applied."""

    def joints(self) -> Array:
        """The angles (6,) now. Stale ones are refused."""

    def move(self, q: Array, speed: float = 1.0) -> None:
        """Go straight in joint space, at a share of the arm's set speed, and wait until there."""

    def follow(self, q: Array) -> bool:
        """Head for `q` without waiting. False if the arm is still busy, and ignored it."""

    def grip(self, opening: float) -> float:
        """Move the jaws towards 0 (closed) to 1 (open), wait, and give the opening reached."""

    def stop(self) -> None:
        """Wait until the arm is still. From another thread, it makes `move` raise Stopped."""


@dataclass(frozen=True, eq=False)
class Photo:
    color: Array
    """(H, W, 3) uint8, RGB."""
    stamp: int
    """Nanoseconds since 1970."""
    camera: Camera | None = None
    """The lens as the device or its camera file states it, if at all."""
    depth: Array | None = None
    """(H, W) uint16, z in millimetres; 0 is no return."""


class Imager(Protocol):
    def grab(self) -> Photo:
        """A picture that was exposed after this call."""
