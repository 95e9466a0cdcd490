"""Move the arm by single keys: one joint, or the tip along and about the base's axes."""

from contextlib import suppress

import numpy as np

from parol6_calib.live.notebook import Notebook
from parol6_calib.tcp import calibrate_tcp
from parol6_core.errors import Refusal
from parol6_core.guard import Guard, GuardedArm, Unsafe
from parol6_core.poses import Array, change, nudged, pose, skew
from parol6_core.results import HandEyeResult

STEPS = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
"""Millimetres or degrees."""
KEYS = """\
  x y z   move the tip along the base's axes; X Y Z move it back
  r p w   turn about the tip, around the base's x, y and z; R P W turn back
  1 .. 6  choose a joint, then + and - turn it
  [ ]     smaller and larger steps, from 0.1 to 10 mm or degrees"""
_AXES = "xyzrpw"
_SPEED = 0.5
_MAX_JUMP_RAD = np.radians(35)
_WEIGHTS = np.repeat([1000.0, 1.0], 3)
_STRAIGHT, _DAMPING = 0.35, 0.2
_ADRIFT_RAD = np.radians(0.1)


def moves(key: str) -> bool:
    """Whether a key may move the arm. Enter does, to take up the backlash."""
    return key.lower() in (*_AXES, "+", "=", "-", "\r", "\n")


class Jog:
    """The tip alone may touch things. Each step is checked, and waits for its end."""

    def __init__(self, arm: GuardedArm) -> None:
        self._arm, self._guard = arm, arm.guard
        self.tip = _nominal_tip(arm.guard)
        """In tool0."""
        self._level, self._joint, self._wanted = STEPS.index(2.0), 0, arm.joints()

    def __str__(self) -> str:
        x, y, z = 1000 * self._tip_pose(self._arm.joints())[:3, 3]
        return (
            f"Tip ({x:.1f}, {y:.1f}, {z:.1f}) mm, J{self._joint + 1}, step {STEPS[self._level]:g}"
        )

    def press(self, key: str) -> None:
        """Other keys do nothing."""
        if key in ("[", "]"):
            self._level = min(max(self._level + (1 if key == "]" else -1), 0), len(STEPS) - 1)
        elif key in tuple("123456"):
            self._joint = int(key) - 1
        elif key in ("+", "=", "-"):
            turn = np.radians(STEPS[self._level]) * (-1 if key == "-" else 1)
            self._go(self._start() + turn * np.eye(6)[self._joint])
        elif key.lower() in tuple(_AXES):
            axis = _AXES.index(key.lower())
            size = STEPS[self._level] * (0.001 if axis < 3 else np.pi / 180)
            self._go(
                self._solve(self._start(), np.eye(6)[axis] * (size if key.islower() else -size))
            )

    def learn_tip(self, touches: Notebook, calibration: HandEyeResult | None) -> None:
        """Turn about the tip that the touches give, as soon as they give one."""
        with suppress(Refusal):
            found = calibrate_tcp(touches.robot, calibration, tolerance=0.003)
            self.tip = np.array(found.result.tcp.xyz)

    def _start(self) -> Array:
        """The last target, since steps that each began at whole motor steps would drift."""
        q = self._arm.joints()
        return self._wanted if np.abs(q - self._wanted).max() < _ADRIFT_RAD else q

    def _go(self, q: Array) -> None:
        self._arm.move(q, _SPEED, touch=True)
        self._wanted = q

    def _tip_pose(self, q: Array) -> Array:
        return self._guard.chain.forward(q + self._guard.offsets, "tool0") @ pose(
            np.eye(3), self.tip
        )

    def _solve(self, start: Array, step: Array) -> Array:
        """Where the wrist is nearly straight, the tool's direction gives way, but never the tip."""
        wanted, q = nudged(self._tip_pose(start), step), start
        straightness = max(0.0, 1 - (np.sin(start[4] + self._guard.offsets[4]) / _STRAIGHT) ** 2)
        damping = _DAMPING * straightness * np.eye(6)
        for _ in range(8):
            T = self._tip_pose(q)
            J = self._guard.chain.jacobian(q + self._guard.offsets, "tool0")
            J[:3] -= skew(T[:3, :3] @ self.tip) @ J[3:]
            misses = np.concatenate([_WEIGHTS * change(T, wanted), damping @ (start - q)])
            q = q + np.linalg.lstsq(np.vstack([_WEIGHTS[:, None] * J, damping]), misses, None)[0]
        off = np.linalg.norm(change(self._tip_pose(q), wanted)[:3])
        if off > 2e-5 or np.abs(q - start).max() > _MAX_JUMP_RAD:
            raise Unsafe(
                "The arm did not move: that is out of reach, or would swing a joint far. Take a "
                "smaller step, or turn single joints."
            )
        return q


def _nominal_tip(guard: Guard) -> Array:
    """The end of the cell's pointer that is furthest from the flange, or else the tool's TCP."""
    if (box := guard.cell.tip) is None:
        return (np.linalg.inv(guard.chain.T_L6_tool0) @ guard.chain.T_L6_tcp)[:3, 3]
    half = box.T[:3, np.argmax(box.size_m)] * max(box.size_m) / 2
    return max(box.xyz_m + half, box.xyz_m - half, key=lambda end: float(end @ end))
