"""A chain of revolute joints, from a table of standard Denavit-Hartenberg parameters."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, Field, model_validator

from parol6_core.files import StrPath, read_yaml
from parol6_core.poses import Array, axis_rotation, pose
from parol6_core.schema import Schema, checked

Length = Annotated[float, Field(ge=-100_000, le=100_000)]
Angle = Annotated[float, Field(ge=-720, le=720)]


class Link(Schema):
    """Rz(theta + the joint's angle) Tz(d) Tx(a) Rx(alpha)."""

    a_mm: Length
    d_mm: Length
    alpha_deg: Angle
    theta_deg: Angle = 0.0
    fixed: bool = False
    limits_deg: tuple[Angle, Angle] | None = None

    @model_validator(mode="after")
    def _usable_limits(self) -> "Link":
        if self.limits_deg and self.fixed:
            raise ValueError("a fixed joint has no limits. Remove limits_deg or fixed.")
        if self.limits_deg and self.limits_deg[0] >= self.limits_deg[1]:
            raise ValueError("limits_deg leaves no room. Give the lower limit, then the upper.")
        return self


def _moves(links: list[Link]) -> list[Link]:
    first = next((index for index, link in enumerate(links) if not link.fixed), len(links))
    if not any(link.a_mm or link.d_mm for link in links[first:]):
        raise ValueError("the tip cannot move. Give a joint that is not fixed, and a length.")
    return links


class LinkTable(Schema):
    links: Annotated[list[Link], Field(max_length=32), AfterValidator(_moves)]


class Chain:
    """Angles `q` (..., joints) are radians, without the fixed joints. Lengths are metres."""

    def __init__(self, links: Sequence[Link]) -> None:
        self.links = list(links)
        self._moving = np.flatnonzero([not link.fixed for link in links])
        self.joints = len(self._moving)
        limits = [link.limits_deg or (-np.inf, np.inf) for link in links if not link.fixed]
        self.lower, self.upper = np.radians(limits).T
        rows = [(link.a_mm, 0.0, link.d_mm) for link in links]
        twists = np.radians([link.alpha_deg for link in links])
        after_turn = pose(axis_rotation(np.array([1.0, 0, 0]), twists), np.divide(rows, 1000))
        self._theta = np.radians([link.theta_deg for link in links])
        # Rz(theta) @ after_turn, split into the factors of cos(theta), sin(theta) and 1.
        self._cosine = np.diag([1.0, 1, 0, 0]) @ after_turn
        self._sine = self._cosine[:, [1, 0, 2, 3]] * np.array([-1.0, 1, 0, 0])[:, None]
        self._constant = after_turn - self._cosine

    @classmethod
    def load(cls, path: StrPath) -> "Chain":
        return cls(checked(LinkTable, read_yaml(Path(path)), path).links)

    def frames(self, q: ArrayLike) -> Array:
        """The base, then each link, in the base: (..., links + 1, 4, 4)."""
        q = np.asarray(q, float)
        theta = np.zeros((*q.shape[:-1], len(self.links)))
        theta[..., self._moving] = q
        theta = (theta + self._theta)[..., None, None]
        steps = np.cos(theta) * self._cosine + np.sin(theta) * self._sine + self._constant
        T = np.empty((*q.shape[:-1], len(self.links) + 1, 4, 4))
        T[..., 0, :, :] = np.eye(4)
        for link in range(len(self.links)):
            np.matmul(T[..., link, :, :], steps[..., link, :, :], out=T[..., link + 1, :, :])
        return T

    def position(self, q: ArrayLike) -> Array:
        """Of the tip, (..., 3)."""
        return self.frames(q)[..., -1, :3, 3]

    def position_and_jacobian(self, q: ArrayLike) -> tuple[Array, Array]:
        """The tip (..., 3) and its derivative by the angles (..., 3, joints)."""
        T = self.frames(q)
        tip, joints = T[..., -1, :3, 3], T[..., self._moving, :3, :]
        columns = np.cross(joints[..., 2], tip[..., None, :] - joints[..., 3])
        return tip, np.swapaxes(columns, -1, -2)

    def first_joint(self) -> Array:
        """The frame, in the base, about whose z axis the first joint turns."""
        return self.frames(np.zeros(self.joints))[self._moving[0]]

    def ranges(self) -> tuple[Array, Array]:
        """The limits, with half a turn each way for a joint that has none."""
        return np.nan_to_num(self.lower, neginf=-np.pi), np.nan_to_num(self.upper, posinf=np.pi)
