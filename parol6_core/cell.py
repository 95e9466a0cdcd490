"""cell.yaml: what stands around the arm and rides on it, so that moves can be checked."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from parol6_core.arm.kinematics import JOINT_COLUMNS
from parol6_core.arm.tools import ToolName
from parol6_core.errors import Refusal, choices
from parol6_core.files import StrPath, packaged, read_yaml
from parol6_core.poses import Array, from_xyz_rpy, inverse, transform
from parol6_core.schema import Schema, Vector, checked, lower_keys

MAX_BOXES = 50


def _in_metres(values: Vector) -> Vector:
    if max(map(abs, values)) > 5:
        raise ValueError("that is over 5 m. Give metres, such as 0.15 for 150 mm.")
    return values


def _positive(values: Vector) -> Vector:
    if min(values) <= 0:
        raise ValueError("each side needs a length above 0.")
    return values


def _ranges(values: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    for joint, (lower, upper) in values.items():
        if joint not in JOINT_COLUMNS:
            raise ValueError(f"unknown joint '{joint}'. {choices(joint, JOINT_COLUMNS)}")
        if lower >= upper:
            raise ValueError(f"{joint} needs its lower limit first, and below the upper.")
    return values


def _listed(values: Any) -> Any:
    return [] if values is None else values


Place = Annotated[Vector, AfterValidator(_in_metres)]


class Box(Schema):
    name: str
    size_m: Annotated[Place, AfterValidator(_positive)]
    xyz_m: Place
    """Its centre."""
    rpy_deg: Vector = (0.0, 0.0, 0.0)

    @property
    def T(self) -> Array:
        return from_xyz_rpy(self.xyz_m, np.radians(self.rpy_deg))

    def outside(self, points: Array) -> Array:
        """How far points (..., 3) are beyond it along each of its axes; 0 within."""
        return (np.abs(transform(inverse(self.T), points)) - np.divide(self.size_m, 2)).clip(0)


Boxes = Annotated[list[Box], Field(max_length=MAX_BOXES), BeforeValidator(_listed)]


class Cell(Schema):
    """Nothing that a safe move depends on has a default, except that a list may be left out."""

    table_z_m: Annotated[float, Field(ge=-2, le=0.05)]
    """The height of the table's top in base_link."""
    tool: ToolName
    tip: Box | None = None
    """In tool0: a pointer. It and the parallel gripper's jaws alone may be let touch things."""
    mounted: Boxes = Field(default_factory=list)
    """In tool0: a board, a camera."""
    obstacles: Boxes = Field(default_factory=list)
    """In base_link."""
    limits_deg: Annotated[
        dict[str, tuple[float, float]],
        BeforeValidator(lambda v: lower_keys(v) if isinstance(v, dict) else v or {}),
        AfterValidator(_ranges),
    ] = Field(default_factory=dict)
    """In our angles, as /joint_states has them, and not the controller's."""
    clearance_m: Annotated[float, Field(ge=0.005, le=0.2)] = 0.015
    """Once the joint zeros are calibrated."""
    place_m: Place | None = None
    """In base_link: where the underside of a picked object is let go."""

    @property
    def bin(self) -> Box | None:
        """The obstacle under `place_m`, if there is one."""
        if self.place_m is None:
            return None
        place = np.array(self.place_m)
        return next((box for box in self.obstacles if not box.outside(place)[:2].any()), None)

    def limits(self, of_arm: Array) -> Array:
        """(6, 2): the arm's own limits, narrowed."""
        limits = of_arm.copy()
        for joint, bounds in self.limits_deg.items():
            row = JOINT_COLUMNS.index(joint)
            limits[row] = np.radians(bounds).clip(*of_arm[row])
            if limits[row, 0] == limits[row, 1]:
                lower, upper = np.degrees(of_arm[row])
                raise Refusal(
                    f"The cell's limits_deg leave {joint} no room: it turns from {lower:.0f} to "
                    f"{upper:.0f}°. Give our angles, not the controller's."
                )
        return limits


def example_cell(name: str) -> Path:
    """One of config/cell_*.yaml."""
    return packaged(f"config/cell_{name}.yaml")


def read_cell(path: StrPath) -> Cell:
    return checked(Cell, read_yaml(Path(path).expanduser()), path)
