"""The simulated cell's arm and camera. Moves take no time."""

import time

import numpy as np

from parol6_core.arm.motors import whole_steps
from parol6_core.devices import Photo
from parol6_core.poses import Array
from parol6_sim.cell.faults import REPEATABILITY_RAD
from parol6_sim.cell.world import SimCell

_CONTACT_STEP_RAD = np.radians(1.5)


class SimArm:
    """Like the controller, it goes where it is told. `contacts` lists what it ran into."""

    def __init__(self, cell: SimCell) -> None:
        self._cell, self.contacts = cell, list[tuple[str, str]]()

    def joints(self) -> Array:
        return self._cell.joints.reported.copy()

    def move(self, q: Array, speed: float = 1.0) -> None:
        joints = self._cell.joints
        start = joints.true
        joints.turn_to(whole_steps(q))
        steps = int(np.abs(joints.true - start).max() / _CONTACT_STEP_RAD) + 2
        touched = map(self._cell.solids.contact, np.linspace(start, joints.true, steps)[1:])
        self.contacts += {contact for contact in touched if contact}
        joints.jitter = self._cell.rng.normal(0, REPEATABILITY_RAD, 6)

    def follow(self, q: Array) -> bool:
        self.move(q)
        return True

    def grip(self, opening: float) -> float:
        return opening

    def stop(self) -> None:
        """It is never under way."""


class SimImager:
    def __init__(self, cell: SimCell) -> None:
        self._cell = cell

    def grab(self) -> Photo:
        frame = self._cell.render(self._cell.joints.true)
        return Photo(frame.color, time.time_ns(), self._cell.stated_lens)
