"""Random numbers that depend on nothing but the seed, the sample and what they are for."""

import colorsys
import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from parol6_core.poses import Array
from parol6_sim.sampling import stream, uniform

Item = TypeVar("Item")
_BLOCK = 64


class Dice:
    """Each part has its own, so switching one off changes no other."""

    def __init__(self, seed: int, sample: int, purpose: int) -> None:
        self.bits = stream(seed, sample, purpose)
        self._left: list[float] = []

    def array(self, *shape: int) -> Array:
        """Evenly in 0..1."""
        return uniform(self.bits, math.prod(shape)).reshape(shape)

    def between(self, low: float = 0.0, high: float = 1.0) -> float:
        if not self._left:
            self._left = uniform(self.bits, _BLOCK).tolist()
        return low + (high - low) * self._left.pop()

    def count(self, low: int, high: int) -> int:
        """Both ends are included."""
        return min(low + int(self.between(0, high - low + 1)), high)

    def chance(self, share: float) -> bool:
        return self.between() < share

    def pick(self, items: Sequence[Item]) -> Item:
        return items[self.count(0, len(items) - 1)]

    def color(
        self, saturation: tuple[float, float], brightness: tuple[float, float]
    ) -> tuple[float, float, float]:
        """Of any hue. Dull ones are the more likely, as in a room."""
        low, high = saturation
        hue, strength = self.between(), low + (high - low) * self.between() ** 2
        return colorsys.hsv_to_rgb(hue, strength, self.between(*brightness))

    def direction(
        self, azimuth_deg: tuple[float, float], elevation_deg: tuple[float, float]
    ) -> Array:
        """A unit vector, evenly over that part of the sphere."""
        azimuth = math.radians(self.between(*azimuth_deg))
        z = self.between(*(math.sin(math.radians(angle)) for angle in elevation_deg))
        across = (1 - z * z) ** 0.5
        return np.array([across * math.cos(azimuth), across * math.sin(azimuth), z])
