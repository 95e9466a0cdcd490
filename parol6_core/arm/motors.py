"""The stepper motors: 6,400 steps to a turn, through each joint's gears."""

import numpy as np

from parol6_core.poses import Array

STEP_RAD = 2 * np.pi / 6400 / np.array([6.4, 20, 20 * 38 / 42, 4, 4, 10])
"""The angle of one motor step, for each joint."""


def whole_steps(q: Array) -> Array:
    return np.asarray(np.rint(q / STEP_RAD) * STEP_RAD)
