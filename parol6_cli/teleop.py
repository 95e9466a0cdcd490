"""`parol6 teleop`"""

from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from parol6_cli.rig import CameraOption, CellOption, SeedOption, SpeedOption, open_rig
from parol6_core.errors import Refusal

if TYPE_CHECKING:
    from parol6_core.devices import Photo
    from parol6_tasks.teleop.pilot import State

_SIM_SPEED = 0.7
_RECORD_HZ, _LOOK_HZ = 15, 2


def teleop(
    arm: Annotated[
        str, Option(metavar="sim|HOST:PORT", help="The simulated bench, or a parol6-server.")
    ] = "sim",
    leader: Annotated[
        str,
        Option(
            metavar="web|PORT|CSV", help="A page, a leader arm's serial port, or a file of t,x,y,z."
        ),
    ] = "web",
    assist: Annotated[
        bool, Option(help="Draw the tool towards objects that the camera finds.")
    ] = True,
    log: Annotated[Path | None, Option(metavar="CSV", help="Write what the arm did.")] = None,
    record: Annotated[
        Path | None, Option(metavar="DIR", help="Record a demonstration: a dataset and a bag.")
    ] = None,
    cell: CellOption = None,
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="A hand-eye result. The assistance needs one.")
    ] = None,
    camera: CameraOption = None,
    detector: Annotated[
        str,
        Option(metavar="color|depth", help="How objects are found. Depth needs a depth camera."),
    ] = "color",
    classes: Annotated[
        str | None, Option(metavar="NAMES", help='Find only these, by a model: "red box,cup".')
    ] = None,
    radius_mm: Annotated[
        float, Option(metavar="MM", min=5, max=200, help="Of the assistance.")
    ] = 70,
    weight: Annotated[float, Option(metavar="W", min=0, max=0.9, help="Of the assistance.")] = 0.7,
    exoskeleton: Annotated[
        Path | None, Option(metavar="FILE", help="The serial leader. [default: the published one]")
    ] = None,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="Of the page, on 127.0.0.1.")
    ] = 8080,
    objects: Annotated[int, Option(metavar="N", min=0, max=10, help="On the simulated table.")] = 3,
    seed: SeedOption = 0,
    speed: SpeedOption = None,
) -> None:
    """Move the arm by hand, with help from the camera. Ctrl-C ends it."""
    import time

    from parol6_capture.calibration import Calibration, HandEyeFile
    from parol6_cli.rig import Rig
    from parol6_core.cell import read_cell
    from parol6_core.guard import Guard, GuardedArm
    from parol6_driver.arm import DEFAULT_SPEED
    from parol6_tasks.teleop import running
    from parol6_tasks.teleop.assistance import Assistance
    from parol6_tasks.teleop.leader import Leader
    from parol6_tasks.teleop.log import Log
    from parol6_tasks.teleop.path_leader import PathLeader, read_path
    from parol6_tasks.teleop.pilot import Pilot
    from parol6_tasks.teleop.simulation import SimulatedRig
    from parol6_tasks.teleop.spotting import Spotter, spotting_detector

    simulated, source = arm.lower() == "sim", Path(leader).expanduser()
    is_serial = leader.startswith("/dev/") or source.is_char_device()
    rows = None if leader.lower() == "web" or is_serial else read_path(source)
    results = Calibration().replaced([calibration] if calibration else [], None)
    result = results.cameras[0].result if results.cameras else None
    finder = spotting_detector(detector, classes) if assist else None
    if not simulated and assist and not (result and camera):
        raise Refusal("The assistance needs --camera and --calibration. Give both, or --no-assist.")
    with ExitStack() as stack:
        sim = None
        if simulated:
            sim = SimulatedRig(seed, objects, read_cell(cell) if cell else None, result)
            result, world = sim.calibration, sim.bench.sim
            results = results or Calibration(
                cameras=[HandEyeFile(file="truth.yaml", result=result)]
            )
            rig = Rig(GuardedArm(sim, Guard(world.body, world.cell, result)), sim, lambda: None)
        else:
            lens = result.intrinsics.camera if result and result.intrinsics else None
            sees = assist or record is not None
            opened = open_rig(
                arm,
                cell=cell,
                camera=camera,
                needs_camera=sees,
                lens=lens,
                calibration=result,
                speed=speed,
            )
            rig = stack.enter_context(opened)
        guard, watchers = rig.arm.guard, list[running.Watcher]([_Notes()])
        share = speed or (_SIM_SPEED if simulated else DEFAULT_SPEED)
        if not 0.01 <= share <= 1:
            raise Refusal(f"The speed {share} is not a share of the top speed. Give 0.01 to 1.")
        rig.confirm()
        hand: Leader
        if rows is not None:
            from parol6_tasks.teleop.hold_key import HoldKey

            key = None if simulated else stack.enter_context(HoldKey())
            held = key.held if key else lambda: True
            hand = PathLeader(rows, lambda: pilot.state().T_base_tcp[:3, 3], held)
        elif is_serial:
            from parol6_tasks.teleop.serial_leader import SerialLeader

            hand = stack.enter_context(SerialLeader(str(source), exoskeleton))
        else:
            from parol6_tasks.teleop.page import Page

            hand = page = stack.enter_context(Page(guard, port, sim.bench.things if sim else None))
            watchers.append(page.show)
            print(f"Open {page.url} in a browser.", flush=True)
        assistance = Assistance(radius_mm / 1000, weight) if assist else None
        pilot = Pilot(rig.arm, hand, share * guard.body.description.speeds, assistance, rig.confirm)
        eyes = None
        if rig.imager and (assist or record):
            spotter = Spotter(guard, result, finder) if assist and result else None
            eyes = running.Eyes(
                rig.imager, spotter, _RECORD_HZ if record else _LOOK_HZ, not simulated
            )
        if log:
            clocked = hand if isinstance(hand, PathLeader) else None
            written = Log(log, lambda state: clocked.time if clocked else state.time)
            watchers.append(stack.enter_context(closing(written)))
        if record:
            from parol6_tasks.teleop.demonstration import Demonstration

            demonstration = Demonstration(
                record, guard, results, sim.epoch if sim else time.time_ns()
            )
            stack.callback(lambda: print(demonstration.close()))
            watchers.append(demonstration)
        # Ctrl-C is the usual end of all but a file.
        with suppress(*[KeyboardInterrupt] * (rows is None)):
            real_time = not simulated or rows is None
            running.run(pilot, eyes, watchers, sim.advance if sim else None, real_time)


class _Notes:
    """Prints the pilot's note when it changes, but not more than twice a second."""

    def __init__(self) -> None:
        self._last, self._due = "", 0.1

    def __call__(self, state: "State", photo: "Photo | None") -> None:
        if state.note != self._last and state.time >= self._due:
            self._last, self._due = state.note, state.time + 0.5
            print(state.note, flush=True)
