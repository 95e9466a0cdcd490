"""The pick node's parameters, and what follows from them."""

import logging
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from parol6_core import topics
from parol6_core.cell import Cell, example_cell, read_cell
from parol6_core.errors import Refusal
from parol6_core.results import HandEyeResult, Mode
from parol6_core.schema import Schema, Topic
from parol6_driver.arm import DEFAULT_SPEED
from parol6_tasks.pick.demonstration import CALIBRATING, bench_mode, simulated_calibration

_SIM_SPEED = 0.4


class RobotSettings(Schema):
    """What the nodes of all tasks share."""

    robot: Annotated[Literal["sim", "parol6"], BeforeValidator(lambda t: str(t).lower())] = "sim"
    calibration: str | None = None
    cell: str | None = None
    mode: str | None = None
    classes: str | None = None
    speed: Annotated[float, Field(ge=0.01, le=1)] | None = None
    image: Topic = topics.image_topic("cam1")
    depth: Topic = topics.image_topic("cam1", "depth")

    @property
    def trajectory_topic(self) -> str:
        return topics.SIM_TRAJECTORY if self.robot == "sim" else topics.DRIVER_TRAJECTORY

    @property
    def speed_share(self) -> float:
        """Of the top speed. The last stretch to a grasp takes a share of this."""
        return self.speed or (_SIM_SPEED if self.robot == "sim" else DEFAULT_SPEED)

    def bench_and_cell(self, calibration: HandEyeResult | None) -> tuple[Mode, Cell]:
        mode = bench_mode(self.mode, calibration)
        example = example_cell(f"pick_{mode}")
        if self.robot != "sim" and not self.cell:
            raise Refusal(
                f"The physical arm needs cell:=FILE. Copy {example}, and enter your own cell's "
                "sizes."
            )
        return mode, read_cell(self.cell or example)


class Settings(RobotSettings):
    tcp: str | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    method: str = "cloud"
    model: str | None = None

    def given(self) -> tuple[HandEyeResult | None, Mode, Cell]:
        """Only the simulation can do without a calibration or a cell."""
        if self.robot != "sim" and not self.calibration:
            raise Refusal(
                "The physical arm needs calibration:=FILE. To get one: parol6 calibrate session"
            )
        calibration = HandEyeResult.read(self.calibration) if self.calibration else None
        return calibration, *self.bench_and_cell(calibration)

    def calibrated_cell(self) -> tuple[HandEyeResult, Cell]:
        calibration, mode, cell = self.given()
        if calibration is None:
            logging.getLogger("parol6").info(CALIBRATING)
        return calibration or simulated_calibration(mode, self.seed), cell
