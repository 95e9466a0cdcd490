"""Decide which groups of parameters the data have cause to change, and how sure the rest is.

All of it is linear algebra on each view's share of the normal equations, so leaving a view out or
fixing a group needs no new fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from parol6_core.camera import Camera
from parol6_core.poses import Array

_CAUSE = 2e-4
"""A group is freed when a change as large as its own would arise this rarely by chance."""
_HINT = 0.05
_JACKKNIFE_EXCESS = 1.7  # With few views for each parameter, it overstates by about this much.


@dataclass(frozen=True, eq=False)
class Group:
    """Parameters that are freed together. Sizes are about the values that the user gave."""

    name: str
    columns: Array
    wide: Array | float = np.inf
    """A prior's standard deviation, so wide that it only keeps the undetermined finite."""
    usual: Array | float = 0.0
    """How far the given values commonly are off."""
    negligible: Array | float = 0.0
    required: bool = False


def lens_groups(camera: Camera, start: int, known: bool, owner: str = "") -> list[Group]:
    """For the lens vector at column `start`. The coefficients of other models stay as given."""
    f = camera.fx
    groups = [
        Group(
            f"focal length and centre{owner}",
            start + np.arange(4),
            0.5 * f,
            0.005 * f,
            2e-4 * f,
            not known,
        ),
        Group(f"radial distortion{owner}", start + np.arange(4, 6), 0.5, 0.02, 1e-3),
    ]
    if camera.model != "equidistant":
        groups.append(
            Group(f"tangential distortion{owner}", start + np.arange(6, 8), 0.01, 1e-3, 1e-4)
        )
    if camera.model == "plumb_bob" and len(camera.coefficients) == 5:
        groups.append(Group(f"third radial term{owner}", start + np.array([8]), 0.5, 0.0, 1e-3))
    return groups


@dataclass(frozen=True, eq=False)
class System:
    """Each view's normal equations at the current estimate."""

    information: Array
    """(V, P, P)"""
    pull: Array
    """(V, P)"""
    departure: Array
    """(P,): the current estimate, less the given values."""

    def _totals(self, free: Sequence[Group]) -> tuple[Array, Array, Array, Array]:
        """The free columns, the step that resets the others, and the free ones' equations."""
        columns = np.concatenate([group.columns for group in free])
        prior = np.concatenate([np.ones(len(g.columns)) / np.square(g.wide) for g in free])
        reset = -self.departure
        reset[columns] = 0
        total = self.information.sum(axis=0)
        pull = (self.pull.sum(axis=0) - total @ reset)[columns] - prior * self.departure[columns]
        return columns, reset, total[np.ix_(columns, columns)] + np.diag(prior), pull

    def solve(self, free: Sequence[Group]) -> tuple[Array, Array]:
        """The step (P,) to the best estimate with only these groups free, and its covariance."""
        columns, step, information, pull = self._totals(free)
        covariance = np.zeros((len(step), len(step)))
        covariance[np.ix_(columns, columns)] = inverse = _inverse(information)
        step[columns] = inverse @ pull
        return step, covariance

    def without_each(self, free: Sequence[Group]) -> Array:
        """The step (V, P) that `solve` would give if each view in turn were absent."""
        columns, reset, information, pull = self._totals(free)
        own = self.information[:, columns]
        own_pull = self.pull[:, columns] - own @ reset
        steps = np.tile(reset, (len(own), 1))
        steps[:, columns] = (
            _inverse(information - own[..., columns]) @ (pull - own_pull)[..., None]
        )[..., 0]
        return steps

    def held_out_cost(self, free: Sequence[Group]) -> float:
        """The views' squared errors in units of their noise, each left out, up to a constant."""
        steps = self.without_each(free)
        return float(
            (steps * ((self.information @ steps[..., None])[..., 0] - 2 * self.pull)).sum()
        )

    def chance(self, group: Group, free: Sequence[Group]) -> float:
        """How often noise alone would move a free group so far from its given values."""
        step, covariance = self.solve(free)
        moved = (self.departure + step)[group.columns]
        floor = np.diag(np.square(group.negligible) * np.ones(len(moved)))
        spread = covariance[np.ix_(group.columns, group.columns)] + floor
        return float(chdtrc(len(moved), moved @ _inverse(spread) @ moved))

    def choose(self, groups: Sequence[Group]) -> list[Group]:
        """Fix groups, the least needed first, until each that is left has cause to be free."""
        free = list(groups)
        while optional := [group for group in free if not group.required]:
            chances = {group: self.chance(group, free) for group in optional}
            cost = self.held_out_cost(free)
            for group in sorted(optional, key=chances.__getitem__, reverse=True):
                others = [other for other in free if other is not group]
                if chances[group] > _CAUSE or self.held_out_cost(others) <= cost:
                    free = others
                    break
            else:
                break
        return free

    def uncertainty(self, free: Sequence[Group], groups: Sequence[Group]) -> Array:
        """The covariance, with the likely effect of the groups that stayed fixed."""
        step, covariance = self.solve(free)
        # Formal covariance trusts the model. Resampling does not, and takes over where it is wider.
        steps = self.without_each(free)
        used = self.information.any(axis=(1, 2))
        resampled = ((steps[used] - step) ** 2).sum(axis=0) / _JACKKNIFE_EXCESS
        stretch = np.sqrt(np.maximum(resampled / np.maximum(np.diag(covariance), 1e-300), 1))
        total = covariance * np.outer(stretch, stretch)
        for group in (group for group in groups if group not in free):
            wider, own = [*free, group], np.ix_(group.columns, group.columns)
            shifted, spread = self.solve(wider)
            if self.chance(group, wider) < _HINT:
                total += np.outer(shifted - step, shifted - step) + spread - covariance
            elif (np.sqrt(np.diag(spread[own])) > group.usual).all() and np.all(group.usual):
                # The data could not have shown a usual error in it, so allow for one.
                effect = spread[:, group.columns] @ _inverse(spread[own]) * group.usual
                total += effect @ effect.T
        return total


def _inverse(matrix: Array) -> Array:
    """Of symmetric matrices whose parameters have very different units."""
    scale = 1 / np.sqrt(np.maximum(np.diagonal(matrix, axis1=-2, axis2=-1), 1e-30))
    outer = scale[..., None] * scale[..., None, :]
    return np.linalg.inv(matrix * outer + 1e-12 * np.eye(matrix.shape[-1])) * outer
