"""The teleoperation node's parameters, and what follows from them."""

from typing import Annotated

from pydantic import Field

from parol6_core.cell import Cell
from parol6_core.errors import Refusal
from parol6_core.results import HandEyeResult, Mode
from parol6_tasks.pick.settings import RobotSettings
from parol6_tasks.teleop.assistance import RADIUS_M, WEIGHT


class Settings(RobotSettings):
    hold: bool | None = None
    orientation: bool = True
    assist: bool = True
    detector: str = "color"
    radius_mm: Annotated[float, Field(ge=5, le=200)] = 1000 * RADIUS_M
    weight: Annotated[float, Field(ge=0, le=0.9)] = WEIGHT

    @property
    def needs_hold(self) -> bool:
        return self.robot != "sim" or bool(self.hold)

    @property
    def assists(self) -> bool:
        return self.assist and bool(self.calibration)

    def given(self) -> tuple[HandEyeResult | None, Mode, Cell]:
        if self.robot != "sim" and self.hold is False:
            raise Refusal("The physical arm moves only while a control is held. Leave out hold.")
        calibration = HandEyeResult.read(self.calibration) if self.calibration else None
        return calibration, *self.bench_and_cell(calibration)
