"""What is wrong with a simulated cell. One seed is the same arm in every mode."""

from dataclasses import dataclass

import numpy as np

from parol6_core.camera import Camera
from parol6_core.poses import Array, from_xyz_rpy

HOMING_ERROR_RAD = np.radians(12.2)
"""On J5, from a firmware constant that owners of the SSG-48 forget. Every fourth seed has it."""
REPEATABILITY_RAD = np.radians(0.005)


@dataclass(frozen=True, eq=False)
class Faults:
    offsets: Array
    """True = reported + offset, for a joint that last turned upwards."""
    backlash: Array
    """How far a joint lags once it turns downwards."""
    camera: Array
    """(4, 4): the camera in the place that was meant for it."""
    board: Array
    scale: float
    lens: Array
    """Shares by which fx, fy, cx and cy are not as stated."""
    tip: Array

    @classmethod
    def draw(cls, seed: int) -> "Faults":
        rng = np.random.default_rng([seed, 0xCE11])
        offsets = np.radians(rng.normal(0, 0.5, 6))
        offsets[4] += HOMING_ERROR_RAD * (seed % 4 == 3)
        return cls(
            offsets,
            np.radians(rng.uniform(0.02, 0.08, 6)),
            from_xyz_rpy(rng.uniform(-0.006, 0.006, 3), np.radians(rng.uniform(-2, 2, 3))),
            from_xyz_rpy(
                rng.uniform(-1, 1, 3) * (0.005, 0.005, 0), (0, 0, rng.uniform(-0.05, 0.05))
            ),
            float(rng.uniform(0.96, 1.01)),
            rng.normal(0, 0.003) * np.array([1, 1, 0, 0]) + rng.normal(0, 0.003, 4) * (0, 0, 1, 1),
            rng.uniform(-0.004, 0.004, 3),
        )

    def true_lens(self, stated: Camera) -> Camera:
        lens = stated.lens
        lens[:4] *= 1 + self.lens
        return stated.with_lens(lens)


class Joints:
    """The true angles behind the reported ones."""

    def __init__(self, faults: Faults, reported: Array) -> None:
        self.reported, self._faults = reported, faults
        self.lost = np.zeros(6)
        """Steps that the motors have skipped, as angles."""
        self.jitter, self._slack = np.zeros(6), np.zeros(6)

    def turn_to(self, reported: Array) -> None:
        self._slack = np.clip(self._slack - (reported - self.reported), 0, self._faults.backlash)
        self.reported = reported

    @property
    def true(self) -> Array:
        return np.asarray(
            self.reported + self._faults.offsets + self._slack + self.lost + self.jitter
        )
