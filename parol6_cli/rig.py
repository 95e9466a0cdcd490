"""The arm and the camera that --arm and --camera name, for every command that moves one."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, confirm

from parol6_core.errors import Refusal

if TYPE_CHECKING:
    from parol6_calib.targets import Target
    from parol6_core.camera import Camera
    from parol6_core.devices import Imager
    from parol6_core.guard import GuardedArm
    from parol6_core.results import HandEyeResult
    from parol6_sim.cell import SimCell

ArmOption = Annotated[
    str, Option(metavar="sim|HOST:PORT", help="The simulated cell, or a parol6-server.")
]
CameraOption = Annotated[
    str | None, Option(metavar="DEVICE", help="A USB camera: 0, or /dev/video0.")
]
CellOption = Annotated[
    Path | None, Option(metavar="FILE", help="What is on and around the arm; see docs/driver.md.")
]
SeedOption = Annotated[int, Option(metavar="S", min=0, help="Draws the simulated cell's faults.")]
SpeedOption = Annotated[
    float | None,
    Option(metavar="SHARE", help="Of a physical arm's top speed. [default: 0.15]"),
]


@dataclass(frozen=True, eq=False)
class Rig:
    arm: "GuardedArm"
    imager: "Imager | None"
    confirm: Callable[[], None]
    """Ask the operator, unless a confirmation still holds. A physical arm moves only after it."""
    sim: "SimCell | None" = None


@contextmanager
def open_rig(
    arm: str,
    *,
    cell: Path | None,
    camera: str | None = None,
    needs_camera: bool = True,
    lens: "Camera | None" = None,
    size: tuple[int, int] | None = None,
    calibration: "HandEyeResult | None" = None,
    speed: float | None = None,
    mode: str = "eye_to_hand",
    seed: int = 0,
    target: "Target | None" = None,
) -> Iterator[Rig]:
    """`mode`, `seed` and `target` make the simulated cell. Leaving the block stops the arm."""
    from parol6_core.arm.body import load_body
    from parol6_core.cell import example_cell, read_cell
    from parol6_core.guard import Guard, GuardedArm

    described = None if cell is None else read_cell(cell)
    if arm.lower() == "sim":
        from parol6_sim.cell import SimArm, SimCell, SimImager

        if camera is not None:
            raise Refusal("The simulated cell has its own camera. Leave out --camera.")
        sim = SimCell(mode, seed, target, described)
        guarded = GuardedArm(SimArm(sim), Guard(sim.body, sim.cell, calibration))
        yield Rig(guarded, SimImager(sim), lambda: None, sim)
        return

    from parol6_driver.arm import CONFIRMATION, DEFAULT_SPEED, connect
    from parol6_driver.usb import UsbCamera

    if described is None:
        raise Refusal(
            f"A physical arm needs --cell FILE, which says what it must keep clear of. Copy "
            f"{example_cell(mode)}, and enter your own cell's sizes."
        )
    if needs_camera and camera is None:
        raise Refusal("A physical arm needs --camera DEVICE, such as 0 or /dev/video0.")
    guard = Guard(load_body(), described, calibration)
    with ExitStack() as stack:
        imager = (
            stack.enter_context(UsbCamera(camera, lens, size)) if camera and needs_camera else None
        )
        robot = stack.enter_context(
            connect(arm, guard, speed=DEFAULT_SPEED if speed is None else speed)
        )

        def ask() -> None:
            if not robot.confirmed:
                if not confirm(f"{CONFIRMATION} Move it?"):
                    raise Refusal("You did not confirm, so the arm has not moved.")
                robot.confirm()

        yield Rig(robot.arm, imager, ask)
