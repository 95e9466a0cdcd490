"""The bench as an arm that follows in time, under a camera that looks straight down."""

import time
from dataclasses import replace
from itertools import compress

import numpy as np

from parol6_core.arm.tools import STROKE_M
from parol6_core.camera import Camera
from parol6_core.cell import Cell
from parol6_core.devices import Photo
from parol6_core.poses import Array, look_at
from parol6_core.results import HandEyeResult
from parol6_core.topics import SECOND
from parol6_sim.cell.bench import Bench
from parol6_sim.dynamics import RATE_HZ

OPEN_TABLE = Cell(table_z_m=0.0, tool="ssg48")
_OVERHEAD = look_at((0.24, 0.0, 0.75), (0.24, 0.0, 0.0), (-1, 0, 0))
_MOVED_M = 0.005
_LENS = Camera(640, 480, 600.0, 600.0, 319.5, 239.5, (0.08, -0.12, 0.0, 0.0, 0.0))


class SimulatedRig:
    """An `Arm` and an `Imager` whose time passes in `advance` alone.

    With a `calibration`, the camera stands as in that seed's session. Without, it is overhead, and
    the calibration is the truth.
    """

    def __init__(
        self,
        seed: int,
        objects: int,
        cell: Cell | None = None,
        calibration: HandEyeResult | None = None,
    ) -> None:
        self.bench = Bench(
            calibration.mode if calibration else "eye_to_hand", seed, cell or OPEN_TABLE
        )
        sim = self.bench.sim
        if calibration is None:
            sim.X, sim.stated_lens = _OVERHEAD @ sim.faults.camera, _LENS
            sim.lens = sim.faults.true_lens(_LENS)
        self.calibration = calibration or HandEyeResult.model_validate(sim.truth())
        self.bench.scatter(seed, objects)
        self._epoch, self._places = time.time_ns(), self._positions()
        self._target, self._steps = self.bench.joints(), 0
        self._stride = sim.body.description.speeds / RATE_HZ

    def advance(self, now: float) -> None:
        for _ in range(self._steps, round(now * RATE_HZ)):
            q = self.bench.joints()
            self.bench.step(q + np.clip(self._target - q, -self._stride, self._stride))
            self._steps += 1
        self.bench.note_contacts()

    def joints(self) -> Array:
        return self.bench.joints()

    def move(self, q: Array, speed: float = 1.0) -> None:
        self.bench.move(q, speed)
        self.stop()

    def follow(self, q: Array) -> bool:
        self._target = q
        return True

    def grip(self, opening: float) -> float:
        """The jaws move as time passes."""
        self.bench.physics.aim_jaws(opening * STROKE_M)
        return opening

    def stop(self) -> None:
        self._target = self.bench.joints()

    def grab(self) -> Photo:
        return replace(self.bench.grab(), stamp=self.time_ns())

    def time_ns(self) -> int:
        return self._epoch + self._steps * SECOND // RATE_HZ

    def disturbed(self) -> list[str]:
        """The fixed things that the arm has touched, and the objects that it has moved."""
        moved = np.linalg.norm(self._positions() - self._places, axis=1) > _MOVED_M
        items = compress(self.bench.items.values(), moved)
        return [*sorted(self.bench.contacts), *(f"the {item.name}" for item in items)]

    def _positions(self) -> Array:
        poses = [self.bench.physics.pose_of(body) for body in self.bench.items]
        return np.reshape(poses, (-1, 4, 4))[:, :3, 3]
