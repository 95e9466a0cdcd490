"""The description of a leader arm: its links, its potentiometers and its workspace."""

from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from parol6_core.files import StrPath, packaged, read_yaml
from parol6_core.poses import Array
from parol6_core.schema import Schema, Vector, checked
from parol6_tasks.teleop.chain import LinkTable
from parol6_tasks.teleop.leader import Workspace

RAIL_FRACTION = 0.003


class Potentiometer(Schema):
    """The joint's angle = deg_per_count * count + deg_at_zero."""

    deg_per_count: float
    deg_at_zero: float

    @model_validator(mode="after")
    def _has_a_slope(self) -> "Potentiometer":
        if not self.deg_per_count:
            raise ValueError("deg_per_count is 0. Find the line with `parol6 leader fit`.")
        return self


class WorkspaceSettings(Schema):
    scale: Annotated[float, Field(gt=0, le=10)] = 1.0
    offset_mm: Vector = (0.0, 0.0, 0.0)
    smoothing_s: Annotated[float, Field(ge=0, le=2)] = 0.05
    clutch: bool = True

    def in_metres(self) -> Workspace:
        x, y, z = (value / 1000 for value in self.offset_mm)
        return Workspace(self.scale, (x, y, z), self.smoothing_s, self.clutch)


class Exoskeleton(LinkTable):
    potentiometers: list[Potentiometer]
    baud: Annotated[int, Field(ge=9600, le=12_000_000)] = 115200
    max_count: Annotated[int, Field(ge=255, le=65535)] = 1023
    workspace: WorkspaceSettings = WorkspaceSettings()

    @model_validator(mode="after")
    def _one_for_each_joint(self) -> "Exoskeleton":
        joints = sum(not link.fixed for link in self.links)
        if joints != len(self.potentiometers):
            raise ValueError(
                f"{joints} joints move, but {len(self.potentiometers)} potentiometers are listed. "
                "List one for each link that is not fixed."
            )
        return self

    def angles(self, counts: ArrayLike) -> Array:
        """Of the joints that move, in radians."""
        slope, zero = np.array([(p.deg_per_count, p.deg_at_zero) for p in self.potentiometers]).T
        return np.radians(slope * np.asarray(counts) + zero)

    def at_rail(self, counts: ArrayLike) -> Array:
        """Which counts are those of the supply or of ground, as a broken wire gives."""
        fraction = np.divide(counts, self.max_count)
        return (fraction < RAIL_FRACTION) | (fraction > 1 - RAIL_FRACTION)


def load_exoskeleton(path: StrPath | None = None) -> Exoskeleton:
    """With None, the published exoskeleton."""
    file = packaged("config/exoskeleton.yaml") if path is None else Path(path)
    return checked(Exoskeleton, read_yaml(file), file)
