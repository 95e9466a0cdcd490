"""`parol6 teleop`"""

from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from parol6_cli.rig import CameraOption, CellOption, Rig, SeedOption, open_rig
from parol6_core.errors import Refusal

if TYPE_CHECKING:
    from parol6_core.results import HandEyeResult
    from parol6_tasks.teleop.simulation import SimulatedRig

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
        Option(metavar="color|depth", help="How objects are found. Depth is for the bench."),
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
    speed: Annotated[
        float | None,
        Option(metavar="SHARE", help="Of the top speed. [default: 0.7 simulated, 0.15 physical]"),
    ] = None,
) -> None:
    """Move the arm by hand, with help from the camera. Ctrl-C ends it."""
    import time

    from parol6_capture.calibration import Calibration, HandEyeFile
    from parol6_driver.arm import DEFAULT_SPEED, require_speed
    from parol6_tasks.teleop import commentary, running
    from parol6_tasks.teleop.assistance import Assistance
    from parol6_tasks.teleop.hold_key import HoldKey
    from parol6_tasks.teleop.leader import Leader
    from parol6_tasks.teleop.log import Log
    from parol6_tasks.teleop.path_leader import PathLeader, read_path
    from parol6_tasks.teleop.pilot import Pilot
    from parol6_tasks.teleop.spotting import Spotter, spotting_detector

    simulated, source = arm.lower() == "sim", Path(leader).expanduser()
    is_serial = leader.startswith("/dev/") or source.is_char_device()
    share = (_SIM_SPEED if simulated else DEFAULT_SPEED) if speed is None else speed
    require_speed(share)
    if exoskeleton and not is_serial:
        raise Refusal("--exoskeleton describes a leader on a serial port. Add --leader PORT.")
    if simulated and camera:
        raise Refusal("The simulated cell has its own camera. Leave out --camera.")
    if not simulated and assist and (classes or detector.lower() == "depth"):
        raise Refusal(
            "--detector depth and --classes need depth, which a USB camera does not give. Leave "
            "them out, or use teleop.launch.py with a depth camera's topics."
        )
    if not simulated and assist and not (calibration and camera):
        raise Refusal("The assistance needs --camera and --calibration. Give both, or --no-assist.")
    rows = None if leader.lower() == "web" or is_serial else read_path(source)
    results = Calibration().replaced([calibration] if calibration else [], None)
    result = results.cameras[0].result if results.cameras else None
    finder = spotting_detector(detector, classes) if assist else None
    say = partial(print, flush=True)
    with ExitStack() as stack:
        sim = key = page = path = None
        if simulated:
            rig, sim = _bench(seed, objects, cell, result)
            result = sim.calibration
            results = results or Calibration(
                cameras=[HandEyeFile(file="truth.yaml", result=result)]
            )
        else:
            opened = open_rig(
                arm,
                cell=cell,
                camera=camera,
                needs_camera=assist or record is not None,
                lens=result.lens if result else None,
                calibration=result,
                speed=share,
            )
            rig = stack.enter_context(opened)
        guard, watchers = rig.arm.guard, list[running.Watcher]([commentary.Notes(say)])
        hand: Leader
        if rows is not None:
            key = None if simulated else HoldKey()
            held = key.held if key else lambda: True
            hand = path = PathLeader(rows, lambda: pilot.state().T_base_tcp[:3, 3], held)
            watchers.append(deviation := commentary.Deviation(path))
        elif is_serial:
            from parol6_tasks.teleop.serial_leader import SerialLeader

            hand = stack.enter_context(SerialLeader(str(source), exoskeleton))
        else:
            from parol6_tasks.teleop.page import Page

            hand = page = stack.enter_context(Page(guard, port, sim.bench.things if sim else None))
            watchers.append(page.show)
        assistance = Assistance(radius_mm / 1000, weight) if assist else None
        speeds = share * guard.body.description.speeds
        pilot = Pilot(rig.arm, hand, speeds, assistance, rig.confirm, let_go_first=is_serial)
        eyes = None
        if rig.imager and (assist or record):
            spotter = Spotter(guard, result, finder) if assist and result else None
            eyes = running.Eyes(
                rig.imager, spotter, _RECORD_HZ if record else _LOOK_HZ, not simulated
            )
        if log:
            written = Log(log, lambda state: path.time if path else state.time)
            watchers.append(stack.enter_context(closing(written)))
        if record:
            from parol6_tasks.teleop.demonstration import Demonstration

            demonstration = Demonstration(record, guard, results, (sim or time).time_ns)
            stack.callback(lambda: say(demonstration.close()))
            watchers.append(demonstration)
        rig.confirm()
        if key:
            stack.enter_context(key)
            say("The control is the space bar.")
        if page:
            say(f"Open {page.url} in a browser.")
        # Ctrl-C is the usual end of all but a file.
        with suppress(*[KeyboardInterrupt] * (path is None)):
            real_time = not (sim and path)
            running.run(pilot, eyes, watchers, sim.advance if sim else None, real_time)
    if path:
        say(deviation.verdict(simulated, assist))
        if sim and (disturbed := sim.disturbed()):
            raise Refusal(
                f"The arm ran into {', '.join(disturbed)}. Raise the path, or give --objects 0."
            )


def _bench(
    seed: int, objects: int, cell: Path | None, calibration: "HandEyeResult | None"
) -> tuple[Rig, "SimulatedRig"]:
    from parol6_core.cell import read_cell
    from parol6_core.guard import Guard, GuardedArm
    from parol6_tasks.teleop.simulation import SimulatedRig

    sim = SimulatedRig(seed, objects, read_cell(cell) if cell else None, calibration)
    guard = Guard(sim.bench.sim.body, sim.bench.sim.cell, sim.calibration)
    return Rig(GuardedArm(sim, guard), sim, lambda: None), sim
