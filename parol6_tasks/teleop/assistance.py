"""Draw the target's x and y towards a nearby object, with no jump in space or in time."""

import numpy as np

from parol6_core.poses import Array

RADIUS_M, WEIGHT = 0.07, 0.7
"""Those of Sánchez Tamayo (2016). There the whole weight holds out to the radius, and then ends."""
_FULL = 0.4  # Of the radius: out to here, the whole weight holds.
_FADE_S = 0.4
_SAME_M = 0.015
_CLOSE_M = 0.005


def pull(xy: Array, objects: Array, strengths: Array, radius: float, weight: float) -> Array:
    """What to add to a position (2,), for objects (N, 2) that are present with strengths 0..1."""
    ways = objects - xy
    distances = np.hypot(ways[:, 0], ways[:, 1])
    t = ((radius - distances) / ((1 - _FULL) * radius)).clip(0, 1)
    grips = strengths * t * t * (3 - 2 * t)
    # Between two objects, the nearer has the say. The say passes over gradually.
    says = grips / (distances**2 + _CLOSE_M**2)
    return np.asarray(weight * (says * grips) @ ways / max(says.sum(), 1e-12))


class Assistance:
    """Objects fade in when they are seen, and out when they are gone."""

    def __init__(self, radius: float = RADIUS_M, weight: float = WEIGHT) -> None:
        self.radius, self._weight = radius, weight
        self._places, self._seen = np.empty((0, 3)), np.empty((0, 3))
        self._strengths, self._present = np.empty(0), np.empty(0, bool)

    @property
    def objects(self) -> Array:
        """(N, 3), in base_link."""
        return self._places[self._present]

    def see(self, objects: Array, covered: Array | None = None) -> None:
        """`covered` says, for each of `self.objects`, that the arm hides it, so that it stays."""
        kept = np.zeros(len(self._present), bool)
        kept[self._present] = False if covered is None else covered
        new = []
        for place in objects:
            apart = np.linalg.norm(self._seen[:, :2] - place[:2], axis=1)
            if len(apart) and apart.min() < _SAME_M:
                self._seen[apart.argmin()], kept[apart.argmin()] = place, True
            else:
                new.append(place)
        live = kept | (self._strengths > 0)
        self._places = np.concatenate([self._places[live], np.reshape(new, (-1, 3))])
        self._seen = np.concatenate([self._seen[live], np.reshape(new, (-1, 3))])
        self._strengths = np.append(self._strengths[live], np.zeros(len(new)))
        self._present = np.append(kept[live], np.ones(len(new), bool))

    def target(self, wanted: Array, dt: float, active: bool = True) -> Array:
        """While it is not `active`, as with something in the jaws, the pull fades away."""
        share = min(dt / _FADE_S, 1.0)
        self._places += share * (self._seen - self._places)
        self._strengths = (self._strengths + np.where(self._present & active, share, -share)).clip(
            0, 1
        )
        x, y = pull(wanted[:2], self._places[:, :2], self._strengths, self.radius, self._weight)
        return wanted + np.array([x, y, 0.0])
