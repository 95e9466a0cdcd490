"""The physical PAROL6. It moves only through a guard, and only once the operator has confirmed.

with connect("127.0.0.1:5001", Guard(load_body(), read_cell("cell.yaml"))) as robot:
    if input(f"{CONFIRMATION} [y/N] ") == "y":
        robot.confirm()
        robot.arm.move(q)
"""

import threading

import numpy as np

from parol6_core.arm.tools import Tool
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, GuardedArm
from parol6_core.poses import Array
from parol6_driver.controller import Controller, same_pose
from parol6_driver.gripper import grip
from parol6_driver.move import move

DEFAULT_SPEED = 0.15
"""As a share of the top speed: 20°/s on J1."""
CONFIRMATION = (
    "The physical arm is about to move. Check that the cell's file matches what is on and around "
    "the arm, keep everyone out of its reach, and hold the e-stop."
)
HOMING_WARNING = (
    "Homing sweeps every joint to its switch with no collision check, and only the e-stop will "
    "halt it. Take off whatever is mounted on the arm, clear its whole reach, and hold the e-stop."
)


class Parol6:
    """A connection. `arm` is the `Arm`; leaving a `with` block stops it."""

    def __init__(self, controller: Controller, guard: Guard, speed: float) -> None:
        self.controller, self.speed = controller, speed
        self.arm = GuardedArm(_Motion(controller, guard.cell.tool, speed), guard)

    @property
    def confirmed(self) -> bool:
        """It lapses after a stop, a fault, homing, or a minute without a command."""
        return self.controller.confirmed

    def confirm(self) -> None:
        """Call it only when the operator has agreed to CONFIRMATION, or to HOMING_WARNING."""
        self.controller.confirm()

    def home(self) -> None:
        """Seek the switches, and wait. It takes a confirmation, and uses it up."""
        self.controller.home()

    def close(self) -> None:
        self.controller.close()

    def __enter__(self) -> "Parol6":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(
    address: str,
    guard: Guard,
    *,
    speed: float = DEFAULT_SPEED,
    simulator: bool = False,
    status_port: int | None = None,
) -> Parol6:
    """Connect to parol6-server at HOST:PORT, with read-only requests.

    `simulator` asks for the maker's simulator in place of a board. The status port is by default
    PAROL6_MCAST_PORT, or else 50510. Signals stop the arm if this is called on the main thread.
    """
    require_speed(speed)
    return Parol6(Controller(address, simulator, status_port), guard, speed)


def require_speed(speed: float) -> None:
    if not 0.01 <= speed <= 1:
        raise Refusal(f"The speed {speed} is not a share of the top speed. Give 0.01 to 1.")


class _Motion:
    """The arm behind the guard. A move starts only from the angles that the guard was given."""

    def __init__(self, controller: Controller, tool: Tool, speed: float) -> None:
        self._controller, self._tool, self._speed = controller, tool, speed
        self._seen = threading.local()
        self._follower: threading.Thread | None = None
        self._failure: Exception | None = None

    def joints(self) -> Array:
        self._seen.q = q = self._controller.reading().status.q
        return q.copy()

    def move(self, q: Array, speed: float = 1.0) -> None:
        if not speed > 0:
            raise Refusal(f"A move cannot have the speed {speed}. Give a share above 0, up to 1.")
        move(self._controller, self._seen.q, np.array(q, float), self._speed * min(speed, 1))

    def follow(self, q: Array) -> bool:
        """One move after another. If one fails, the next call raises its refusal."""
        if self._follower and self._follower.is_alive():
            return False
        failure, self._failure = self._failure, None
        if failure and not self._controller.confirmed:
            raise failure
        if not same_pose(self._controller.permitted().status.q, self._seen.q):
            return False
        way = (self._seen.q, np.array(q, float))
        self._follower = threading.Thread(target=self._follow, args=way, daemon=True)
        self._follower.start()
        return True

    def grip(self, opening: float) -> float:
        if self._follower:
            self._follower.join()
        return grip(self._controller, self._tool, opening)

    def stop(self) -> None:
        self._controller.stop()
        if self._follower and self._follower.is_alive():
            self._follower.join()

    def _follow(self, start: Array, end: Array) -> None:
        try:
            move(self._controller, start, end, self._speed)
        except Exception as failure:
            self._failure = failure
