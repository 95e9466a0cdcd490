"""The calibration node's parameters, and the folders and the guard that follow from them."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from parol6_calib.live.guided import MAX_POSES
from parol6_calib.live.notebook import Album, Notebook
from parol6_calib.targets import Target
from parol6_core import topics
from parol6_core.arm.body import Body
from parol6_core.arm.kinematics import JOINTS, Chain
from parol6_core.cell import example_cell, read_cell
from parol6_core.errors import Refusal
from parol6_core.guard import Guard
from parol6_core.modes import SessionMode, spelled
from parol6_core.schema import Schema, Topic

_TRAJECTORIES = {"sim": topics.SIM_TRAJECTORY, "parol6": topics.DRIVER_TRAJECTORY}
_SIM_SPEED = 0.3


def _six_names(names: Any) -> list[str]:
    names = [
        str(name).strip() for name in (names if isinstance(names, list) else str(names).split(","))
    ]
    if len(names) != len(JOINTS) or len(set(names)) != len(JOINTS):
        raise ValueError("it needs six different names. Give those of J1 to J6, with commas.")
    return names


class Settings(Schema):
    robot: Annotated[Literal["sim", "parol6", "external"], BeforeValidator(spelled)] = "sim"
    mode: Annotated[SessionMode, BeforeValidator(spelled)] = "eye_to_hand"
    out: str | None = None
    target: str | None = None
    cell: str | None = None
    calibration: str | None = None
    speed: Annotated[float, Field(ge=0.01, le=1)] | None = None
    max_poses: Annotated[int, Field(ge=10, le=200)] = MAX_POSES
    image: Topic = topics.image_topic("cam1")
    joint_topic: Topic = topics.JOINT_STATES
    joints: Annotated[tuple[str, ...], BeforeValidator(_six_names)] = tuple(JOINTS)
    marker_rate: Annotated[float, Field(gt=0, le=60)] = 5.0

    @property
    def folder(self) -> Path:
        return Path(self.out or f"session_{self.robot}_{self.mode}").expanduser().resolve()

    @property
    def trajectory_topic(self) -> str | None:
        return _TRAJECTORIES.get(self.robot)

    @property
    def speed_share(self) -> float:
        """Of the top speed. Unless it is set, the driver's own limit decides."""
        return self.speed or (_SIM_SPEED if self.robot == "sim" else 1.0)

    def books(self, chain: Chain, target: Target) -> tuple[Album | None, Notebook]:
        """Beside a hand-eye session, the touches get a folder of their own."""
        if self.mode == "tcp":
            return None, Notebook(self.folder, chain)
        return Album(self.folder, chain, self.mode, target), Notebook(f"{self.folder}_tcp", chain)

    def guard(self, body: Body) -> Guard | None:
        """It trusts no earlier calibration, and so keeps the wide clearance."""
        if self.robot == "external":
            return None
        if self.robot == "parol6" and not self.cell:
            raise Refusal(
                f"The physical arm needs cell:=FILE. Copy {example_cell(self.mode)}, and enter "
                "your own cell's sizes."
            )
        return Guard(body, read_cell(self.cell or example_cell(self.mode)))
