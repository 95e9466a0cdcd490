"""From the leader's workspace to the arm's: scale, offset, clutch and smoothing."""

import math

import numpy as np

from parol6_core.poses import Array
from parol6_tasks.teleop.leader import Workspace


class Mapping:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._offset = workspace, np.array(workspace.offset_m)
        self._smoothed: Array | None = None

    def engage(self, hand: Array, arm: Array) -> None:
        """The operator has taken the control, with the arm at that position."""
        if self._workspace.clutch and self._smoothed is not None:
            self._offset = arm - self._workspace.scale * hand
        self._smoothed = arm

    def wanted(self, hand: Array, dt: float) -> Array:
        assert self._smoothed is not None
        mapped, lag = self._workspace.scale * hand + self._offset, self._workspace.smoothing_s
        self._smoothed = mapped + (self._smoothed - mapped) * (math.exp(-dt / lag) if lag else 0.0)
        return self._smoothed
