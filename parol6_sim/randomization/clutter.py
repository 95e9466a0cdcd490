"""Things that are not the arm: distractors on the table, and occluders in a camera's way."""

import math

import numpy as np

from parol6_capture.annotation import FIRST_OBJECT_LABEL
from parol6_core.poses import Array
from parol6_sim.randomization import settings
from parol6_sim.randomization.dice import Dice
from parol6_sim.randomization.materials import material
from parol6_sim.render.scene import Thing
from parol6_sim.solids import PROPORTIONS, solid

SPACING_M = 0.025
"""Of the points that stand for the arm. Things keep further than that from them."""
EYE_ROOM_M = 0.15
_AROUND_M = 0.65
_TRIES = 6
_KINDS = ("box", "box", *PROPORTIONS)
_STANDING = ("bottle", "can", "box")
_TALLEST_M = 0.55


class Clutter:
    """Adds things that touch neither the arm, a camera nor each other. Each has its own label."""

    def __init__(self, arm: Array, eyes: Array, table: Thing | None, seed: int) -> None:
        self.things: list[Thing] = []
        self._arm, self._table, self._seed = arm, table, seed
        # A column for each upright cylinder: x, y, the middle's z, radius, half the height.
        room = np.repeat([1.4 * SPACING_M, EYE_ROOM_M], [len(arm), len(eyes)])
        self._taken = np.vstack([np.hstack([arm.T, eyes.T]), room, room])

    def add_distractors(self, ranges: settings.Distractors, dice: Dice) -> None:
        for _ in range(dice.count(*ranges.count)):
            kind = dice.pick(_KINDS)
            size = _size(kind, dice.between(*ranges.size_m), dice)
            for _ in range(_TRIES):
                x, y = dice.between(-_AROUND_M, _AROUND_M), dice.between(-_AROUND_M, _AROUND_M)
                if self._is_on_table(x, y, size) and self._add(
                    kind, size, (x, y, size[2] / 2), dice
                ):
                    break

    def add_occluder(self, eye: Array, ranges: settings.Occluders, dice: Dice) -> None:
        """It stands on the table if it can reach the line of sight from there, and else floats."""
        for _ in range(_TRIES * dice.chance(ranges.share)):
            hidden, side = (
                self._arm[dice.count(0, len(self._arm) - 1)],
                dice.between(*ranges.size_m),
            )
            x, y, z = (hidden + dice.between(0.15, 0.5) * (eye - hidden)).tolist()
            kind, size = dice.pick(_STANDING), (side, side, z + dice.between(0, 0.1))
            if 0 < z < _TALLEST_M and self._is_on_table(x, y, size):
                z = size[2] / 2
            else:
                kind = dice.pick(_KINDS)
                size = _size(kind, side, dice)
            if self._add(kind, size, (x, y, max(z, size[2] / 2)), dice):
                return

    def _is_on_table(self, x: float, y: float, size: tuple[float, float, float]) -> bool:
        if self._table is None:
            return True
        T = self._table.T_base_thing
        inside = np.abs((x - T[0, 3], y - T[1, 3]) @ T[:2, :2]) + size[0] / 2
        return bool(2 * inside[0] < self._table.scale[0] and 2 * inside[1] < self._table.scale[1])

    def _add(
        self,
        kind: str,
        size: tuple[float, float, float],
        centre: tuple[float, float, float],
        dice: Dice,
    ) -> bool:
        radius = (math.hypot(*size[:2]) if kind == "box" else size[0]) / 2
        xs, ys, zs, radii, halves = self._taken
        near = (xs - centre[0]) ** 2 + (ys - centre[1]) ** 2 <= (radii + radius) ** 2
        if (near & (np.abs(zs - centre[2]) <= halves + size[2] / 2)).any():
            return False
        self._taken = np.column_stack([self._taken, (*centre, radius, size[2] / 2)])
        look, label = material("thing", self._seed, dice), FIRST_OBJECT_LABEL + len(self.things)
        self.things.append(solid(kind, size, centre, dice.between(0, np.pi), look, label))
        return True


def _size(kind: str, longest: float, dice: Dice) -> tuple[float, float, float]:
    ratio = dice.between(*PROPORTIONS[kind])
    width, height = longest * min(ratio, 1), longest / max(ratio, 1)
    return width, width * (dice.between(0.4, 1) if kind == "box" else 1), height
